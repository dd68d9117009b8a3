import numpy as np
import pytest
from search.campaigns import Oracle, bowl, run, top

from matloop.search.learning.link import link

POINTS, SMOOTH = bowl(300)
RNG = np.random.default_rng(0)
# The rough part shows in the cheap value, but no surrogate can learn it.
LABELS = SMOOTH + RNG.normal(0, 0.2, 300)
BIASED = 0.9 * LABELS + 1 + RNG.normal(0, 0.02, 300)


def campaign(cheap, rule="max", **search):
    oracles = [] if cheap is None else [Oracle({"y": cheap}, 1.0)]
    return run(POINTS, [*oracles, Oracle({"y": LABELS}, 20.0)], {"y": rule}, **search)


def hits(cheap, **search):
    return np.mean(
        [top(LABELS)[campaign(cheap, seed=s, **search)[-1].rows].sum() for s in range(2)]
    )


@pytest.mark.parametrize("search", [{}, {"fidelity": "gate"}, {"acquisition": "kg"}], ids=str)
def test_two_fidelities_beat_one_at_equal_cost(search):
    assert hits(BIASED, max_cost=300, **search) >= hits(None, max_cost=300) + 1.5
    assert sum(oracle.spent for oracle in campaign(BIASED, max_cost=300, **search)) <= 300


@pytest.mark.parametrize("cheap", [RNG.permutation(LABELS), -LABELS, BIASED, POINTS[:, 0]])
def test_no_cheap_oracle_adds_more_than_15_percent_to_a_budget_of_calls(cheap):
    low, high = campaign(cheap, budget=12)
    assert len(high.rows) == 12 and low.spent <= 0.15 * high.spent


def test_a_cheap_oracle_that_points_the_wrong_way_is_found_out():
    misleading = 0.4 * POINTS.sum(axis=1)
    oracles = [Oracle({"y": misleading}, 1.0), Oracle({"y": SMOOTH}, 20.0)]
    _, high = run(POINTS, oracles, {"y": "max"}, budget=28)
    assert top(SMOOTH)[high.rows].sum() >= 6  # random: 1.4


def test_a_window_is_judged_by_the_predicted_final_value():
    _, high = campaign(BIASED, {"between": [-0.2, -0.1]}, max_cost=400)
    assert np.mean(np.abs(LABELS[high.rows] + 0.15) <= 0.05) > 0.45  # random: 0.08


def test_a_gate_passes_only_what_the_cheap_oracle_has_seen_and_liked():
    low, high = campaign(BIASED, budget=12, fidelity="gate")
    assert set(high.rows) < set(low.rows)
    assert np.median(BIASED[high.rows]) > np.quantile(BIASED[low.rows], 0.75)


def test_a_free_oracle_does_not_go_on_for_ever():
    oracles = [Oracle({"y": BIASED}, 0.0), Oracle({"y": LABELS}, 1.0)]
    low, high = run(POINTS, oracles, {"y": "max"}, budget=4, fidelity={"cheap_calls": 3})
    assert len(high.rows) == 4 and 0 < len(low.rows) <= 3 * 8


def test_a_constraint_that_a_cheap_oracle_settles_is_checked_there_first():
    allowed = np.random.default_rng(1).normal(size=300)
    oracles = [Oracle({"c": allowed}, 0.01), Oracle({"y": SMOOTH}, 1.0)]
    low, high = run(POINTS, oracles, {"y": "max"}, {"c": {"min": 0.5}}, budget=12)
    assert np.mean(allowed[high.rows] >= 0.5) > 0.8  # random: 0.3
    assert low.spent < 0.15 * high.spent


def test_single_uses_only_the_last_oracle():
    assert not campaign(BIASED, budget=8, fidelity="single")[0].rows


def test_link_recovers_other_units_and_signs():
    cheap = np.linspace(-2, 2, 9)
    found = link(cheap, -96.5 * cheap + np.random.default_rng(1).normal(0, 5, 9), 1.0)
    assert found.proven and found.slope == pytest.approx(-96.5, rel=0.05)
    assert link(cheap, np.array([1, -1, 2, 0, -2, 1, -1, 0, 1.0]), 1.0).slope == 0
