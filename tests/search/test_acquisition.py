import numpy as np
import pytest
import torch
from botorch.acquisition.analytic import _log_ei_helper
from botorch.utils.multi_objective.hypervolume import Hypervolume
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from search.campaigns import Oracle, batch_of, bowl, problem_of, run, top

from matloop.config.goals import Objective
from matloop.search.normal import Normal, log_ramp
from matloop.search.picking.acquisition import improvement
from matloop.search.picking.incumbents import Incumbents
from matloop.search.problem import Goal
from matloop.search.ranking import fronts

POINTS, LABELS = bowl()


def goal(rule, name="y"):
    return Goal(name, 0, Objective.model_validate(rule))


def volume(scores, reference):
    scores = scores[(scores > reference).all(axis=1)]
    return Hypervolume(torch.tensor(reference)).compute(torch.tensor(scores[fronts(scores) == 0]))


def test_log_expected_improvement_equals_botorch():
    z = np.array([-1e5, -300, -8, -1.0001, -1, 0, 2, 50])
    assert log_ramp(z) == pytest.approx(_log_ei_helper(torch.tensor(z)).numpy())


@pytest.mark.parametrize("rule", ["minimize", "maximize", {"target": 1.4}])
def test_improvement_equals_sampling(rule):
    incumbents = Incumbents.of((goal(rule),), [np.array([0.9, 2.0])])
    draws = np.random.default_rng(0).normal(1.1, 0.7, 400_000)
    expected = np.maximum(goal(rule).score(draws) - incumbents.level, 0).mean()
    found = improvement([Normal(np.array([1.1]), np.array([0.7]))], incumbents)
    assert np.exp(found) == pytest.approx(expected, rel=0.02)


def test_hypervolume_improvement_equals_sampling():
    goals, known = (goal("maximize"), goal("minimize", "z")), np.array([[1, 1], [2, 2], [3, 4.0]])
    incumbents = Incumbents.of(goals, list(known.T))
    draws = np.random.default_rng(0).normal([2.2, 2.0], [0.6, 0.9], (1500, 2)) * [1, -1]
    before = volume(incumbents.scores, incumbents.worst)
    gains = [volume(np.vstack([incumbents.scores, d]), incumbents.worst) - before for d in draws]
    normals = [Normal(np.array([m]), np.array([s])) for m, s in ((2.2, 0.6), (2.0, 0.9))]
    assert np.exp(improvement(normals, incumbents)) == pytest.approx(np.mean(gains), rel=0.08)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=8), st.booleans())
def test_the_boxes_tile_what_no_result_dominates(results, third):
    scores = np.array([(x, y, 1)[: 2 + third] for x, y in results], float).reshape(-1, 2 + third)
    worst = np.array([1.0, 1.0, 0.0])[: 2 + third]
    lower, upper = Incumbents((), scores, worst, worst).boxes
    for x, y in np.ndindex(7, 7):
        point = np.array([x, y, 0])[: 2 + third] + 0.5
        free = (point > worst).all() and not (scores > point).all(axis=1).any()
        assert ((lower < point) & (point < upper)).all(axis=1).sum() == free


def test_a_censored_forecast_equals_sampling():
    normal = Normal(np.array([-0.5]), np.array([1.0]), floor=0.0)
    draws = np.maximum(np.random.default_rng(0).normal(-0.5, 1, 400_000), 0)
    assert np.ravel(normal.moments()) == pytest.approx([draws.mean(), draws.std()], rel=0.01)
    assert np.exp(normal.log_between(0, 0.3)) == pytest.approx(np.mean(draws <= 0.3), rel=0.01)
    expected = np.quantile(draws[draws > 0], [0.05, 0.95])
    assert np.ravel(normal.interval()) == pytest.approx(expected, rel=0.03)
    assert normal.mean_excess() == pytest.approx(draws[draws > 0].mean(), rel=0.01)


@pytest.mark.parametrize(
    "acquisition",
    ["auto", "ei", "ucb", "thompson", "kg"]
    + [{"kind": "ei", "batch": batch} for batch in ("greedy", "believer", "liar", "qei")],
    ids=str,
)
@pytest.mark.parametrize("sign", [1, -1])
def test_finds_the_optimum(acquisition, sign):
    objectives = {"y": "max" if sign > 0 else "min"}
    (oracle,) = run(
        POINTS, [Oracle({"y": sign * LABELS})], objectives, budget=36, acquisition=acquisition
    )
    assert top(LABELS, 0.01)[oracle.rows].sum() >= 2  # random: 0.36


@pytest.mark.parametrize("acquisition", ["auto", "ucb", "thompson"])
@pytest.mark.parametrize("rule", [{"target": 1.4}, {"between": [1.25, 1.55]}], ids=str)
def test_finds_gaps_among_metals(rule, acquisition):
    gap = np.maximum(6 * POINTS[:, 0] + 2 * POINTS[:, 1] - 5, 0)
    (oracle,) = run(
        POINTS, [Oracle({"gap": gap})], {"gap": rule}, budget=32, acquisition=acquisition
    )
    assert (np.abs(gap[oracle.rows] - 1.4) < 0.15).sum() >= 7  # random: 1.3


@pytest.mark.parametrize("acquisition", ["auto", "ucb", "thompson", "kg"])
def test_respects_a_constraint_that_excludes_the_peak(acquisition):
    price = POINTS[:, 0] + POINTS[:, 1]
    oracles, limit = [Oracle({"y": LABELS, "price": price})], {"price": {"min": 1.2}}
    (oracle,) = run(POINTS, oracles, {"y": "max"}, limit, budget=32, acquisition=acquisition)
    later = np.array(oracle.rows[8:])
    assert np.mean(price[later] >= 1.2) > 0.6  # random: 0.32; without the constraint: 0
    assert LABELS[later][price[later] >= 1.2].max() >= np.sort(LABELS[price >= 1.2])[-2]


def test_covers_the_pareto_front():
    scores = np.column_stack([LABELS, -((POINTS - 0.8) ** 2).sum(axis=1)])
    oracles = [Oracle({"a": scores[:, 0], "b": -scores[:, 1]})]
    (oracle,) = run(POINTS, oracles, {"a": "max", "b": "min"}, budget=40)
    on_front, reference = fronts(scores) == 0, np.array([-1.2, -1.2])
    assert on_front[oracle.rows].sum() >= on_front.sum() / 2  # random: a tenth
    assert volume(scores[oracle.rows], reference) > 0.97 * volume(scores, reference)


def twins(**search):
    """A batch from a library with five copies of everything."""
    points = np.repeat(POINTS[:100], 5, axis=0) + np.random.default_rng(0).normal(0, 1e-3, (500, 4))
    oracle = Oracle(
        {"y": np.repeat(LABELS[:100], 5)}, rows=list(range(0, 30, 5)), **search.pop("oracle", {})
    )
    return [c.row for c in batch_of(problem_of(points, [oracle], {"y": "max"}), **search)], points


@pytest.mark.parametrize("batch", ["believer", "liar", "qei"])
def test_a_batch_avoids_copies_of_its_own_and_of_pending_picks(batch):
    options = {"acquisition": {"kind": "ei", "batch": batch}, "surrogate": "gp"}
    first, _ = twins(**options)
    assert len({row // 5 for row in first}) == 4
    second, _ = twins(count=2, oracle={"pending": first[:2]}, **options)
    assert not {row // 5 for row in second} & {row // 5 for row in first[:2]}


def test_diversity_spreads_a_batch():
    plain, points = twins(acquisition={"kind": "ucb", "beta": 0.1})
    spread, _ = twins(acquisition={"kind": "ucb", "beta": 0.1, "diversity": 3})
    assert pdist(points[spread]).min() > 0.1 > pdist(points[plain]).min()
