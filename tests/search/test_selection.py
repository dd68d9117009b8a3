import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from search.campaigns import Oracle, batch_of, bowl, problem_of, run, top

from matloop.config.search import SearchConfig
from matloop.search import fit, select, stop_reason

POINTS, LABELS = bowl()
RULES = ["min", "max", {"target": 1.0}, {"between": [0.5, 1.5]}]
LABEL = st.sampled_from([0.0, 0.0, 1.0, -2.5, 3.0, 1e6, np.nan])


@given(st.data())
@pytest.mark.filterwarnings("error")
def test_any_state_gives_a_full_batch_of_new_picks(data):
    size = data.draw(st.integers(1, 14))
    column = st.lists(LABEL, min_size=size, max_size=size).map(np.array)
    oracles = []
    for cost in (1.0, 20.0)[data.draw(st.integers(0, 1)) :]:
        rows = data.draw(st.lists(st.integers(0, size - 1), unique=True))
        cut = data.draw(st.integers(0, len(rows)))
        labels = {"y": data.draw(column), "c": data.draw(column)}
        screened = cost == 1 and data.draw(st.booleans())
        oracles.append(Oracle(labels, cost, screened, rows[:cut], [] if screened else rows[cut:]))
    features = np.nan_to_num(np.column_stack([data.draw(column), data.draw(column)]))
    problem = problem_of(
        features, oracles, {"y": data.draw(st.sampled_from(RULES))}, {"c": {"max": 2}}
    )
    kind = data.draw(st.sampled_from(["auto", "ei", "ucb", "thompson", "random"]))
    config, count = SearchConfig(acquisition=kind), data.draw(st.integers(1, 5))
    beliefs = pickle.loads(pickle.dumps(fit(problem, config)))
    choices = select(problem, beliefs, config, count, None)

    json.dumps([beliefs.diagnostics, [choice.why for choice in choices]], allow_nan=False)
    assert len({choice.row for choice in choices}) == len(choices) <= count
    for choice in choices:
        oracle = oracles[choice.oracle]
        assert not oracle.screened and choice.row not in oracle.rows + oracle.pending
    left = set(range(size)) - {*oracles[-1].rows, *oracles[-1].pending, *oracles[0].pending}
    assert len(choices) == min(count, len(left)) if len(oracles) == 1 else choices or not left


@pytest.mark.parametrize("surrogate", ["auto", "gp", "mlp"])
def test_labels_of_rows_never_picked_change_no_pick(surrogate):
    search = {"budget": 18, "batch": 6, "surrogate": surrogate}
    (first,) = run(POINTS, [Oracle({"y": LABELS})], {"y": "max"}, **search)
    changed = np.where(np.isin(np.arange(400), first.rows), LABELS, 100 - LABELS)
    assert run(POINTS, [Oracle({"y": changed})], {"y": "max"}, **search)[0].rows == first.rows


def test_units_change_no_pick():
    picks = [
        run(POINTS * scale, [Oracle({"y": LABELS * scale + scale})], {"y": "max"}, budget=12)[
            0
        ].rows
        for scale in (1, 2.0**-40, 2.0**30)
    ]
    assert picks[0] == picks[1] == picks[2]


@pytest.mark.parametrize("kind", ["auto", "lhs", "sobol", "space_filling"])
def test_a_first_batch_covers_the_library_better_than_random(kind):
    problem = problem_of(POINTS[:, :2], [Oracle({"y": LABELS})], {"y": "max"})

    def gap(kind, seed):
        rows = [choice.row for choice in batch_of(problem, 8, first_batch=kind, seed=seed)]
        return cdist(POINTS[:, :2], POINTS[rows, :2]).min(axis=1).mean()

    ours, random = ([gap(which, seed) for seed in range(8)] for which in (kind, "random"))
    assert np.mean(ours) < 0.95 * np.mean(random)
    assert len(set(ours)) > 4


def test_earlier_results_replace_the_first_batch():
    problem = problem_of(POINTS, [Oracle({"y": LABELS}, rows=[0, 1])], {"y": "max"})
    assert "first batch" in batch_of(problem)[0].why["by"]
    assert batch_of(problem, first_batch="none")[0].why["by"] == "auto"


def test_a_screen_leads_the_first_batch_though_it_has_gaps():
    rough = LABELS + np.random.default_rng(0).normal(0, 0.02, 400)
    rough[::7] = np.nan
    problem = problem_of(
        POINTS, [Oracle({"y": rough}, screened=True), Oracle({"y": LABELS})], {"y": "max"}
    )
    assert top(LABELS, 0.1)[[choice.row for choice in batch_of(problem, 8)]].sum() >= 5


def test_a_screen_of_another_property_is_learned_from():
    hidden = np.random.default_rng(1).normal(size=400)
    oracles = [Oracle({"energy": hidden}, screened=True), Oracle({"y": LABELS / 5 - hidden})]
    rows = run(POINTS, oracles, {"y": "max"}, budget=20)[1].rows
    assert top(oracles[1].labels["y"])[rows].sum() >= 10  # random: 1


def test_what_is_known_to_break_a_constraint_is_never_picked():
    exact = {"mass": np.arange(400.0)}
    problem = problem_of(
        POINTS, [Oracle({"y": LABELS})], {"y": "max"}, {"mass": {"max": 2}}, exact=exact
    )
    assert {choice.row for choice in batch_of(problem)} == {0, 1, 2}


def test_old_beliefs_serve_a_library_that_has_grown():
    config, rows = SearchConfig(), list(np.argsort(LABELS[:200])[::5])
    small = problem_of(POINTS[:200], [Oracle({"y": LABELS[:200]}, rows=rows)], {"y": "max"})
    grown = problem_of(POINTS, [Oracle({"y": LABELS}, rows=[*rows, 300])], {"y": "max"})
    picks = [choice.row for choice in select(grown, fit(small, config), config, 8, None)]
    assert max(picks) >= 200 and 300 not in picks and top(LABELS, 0.1)[picks].sum() >= 6


def test_old_beliefs_give_way_when_an_import_adds_an_oracle():
    config = SearchConfig(stop={"uncertainty": {"y": 1e-6}})
    dear = Oracle({"y": LABELS}, rows=[*range(12)])
    old = fit(problem_of(POINTS, [dear], {"y": "max"}), config)
    problem = problem_of(POINTS, [Oracle({"y": LABELS + 1}, rows=[20, 21]), dear], {"y": "max"})
    assert stop_reason(problem, old, config) is None
    assert select(problem, old, config, 4, None) == batch_of(problem)


def test_picks_fit_the_cost_that_is_left():
    problem = problem_of(
        POINTS, [Oracle({"y": LABELS}, np.full(400, 3.0), rows=[*range(9)])], {"y": "max"}
    )
    assert [len(batch_of(problem, cost_left=left)) for left in (2.9, 3, 8.9, 100)] == [0, 1, 2, 4]


def test_failures_steer_the_search_away():
    labels = np.where(POINTS[:, 0] + POINTS[:, 1] < 0.9, np.nan, LABELS)  # the peak fails

    def wasted(learn):
        oracles = [Oracle({"y": labels})]
        runs = [
            run(POINTS, oracles, {"y": "max"}, budget=32, seed=s, learn_failures=learn)
            for s in range(3)
        ]
        return sum(np.isnan(labels[oracle.rows[8:]]).sum() for (oracle,) in runs)

    assert wasted(True) <= 0.7 * wasted(False)


def test_repeats_are_averaged():
    problem = problem_of(POINTS, [Oracle({"y": LABELS}, rows=[3, 5, 3])], {"y": "max"})
    evidence = replace(problem.evidence[0], values={"y": np.array([1.0, 7.0, 3.0])})
    rows, values, errors = evidence.measured("y")
    assert (list(rows), list(values), list(errors)) == ([3, 5], [2, 7], [1, 0])


def test_ranking_needs_no_scipy_and_the_default_search_no_torch():
    code = (
        "import sys, matloop.search.ranking; assert 'scipy' not in sys.modules;"
        "from campaigns import *; x, y = bowl(); oracle = Oracle({'y': y, 'z': x[:, 0]});"
        "run(x, [oracle], {'y': 'max', 'z': 'max'}, budget=16); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parent)
