from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.campaigns import Oracle, bowl, problem_of

from matloop.config.goals import Constraint, Objective
from matloop.config.search import SearchConfig
from matloop.search import fit, stop_reason
from matloop.search.problem import Goal
from matloop.search.ranking import fronts, rank


def reason(values, rule, other=None, **stop):
    labels = {"y": np.array([*values, 0.0]), "c": np.array([*(other or [0] * len(values)), 0.0])}
    oracle = Oracle(labels, rows=[*range(len(values))])
    problem = problem_of(
        np.arange(len(values) + 1.0)[:, None], [oracle], {"y": rule}, {"c": {"max": 1}}
    )
    config = SearchConfig(stop=stop)
    return stop_reason(problem, fit(problem, config), config)


@pytest.mark.parametrize(
    ("values", "rule", "other", "stop", "expected"),
    [
        ([1, 5], "max", None, {"target": {"y": 5}}, "target"),
        ([1, 5], "max", [0, 2], {"target": {"y": 5}}, None),
        ([1, 5], "min", None, {"target": {"y": 0.9}}, None),
        ([1, 5], "min", None, {"target": {"y": 1.1}}, "target"),
        ([1, 5], {"target": 1.4}, None, {"target": {"y": 0.3}}, None),
        ([1, 5], {"target": 1.4}, None, {"target": {"y": 0.5}}, "target"),
        ([1, 2, 9], {"between": [1, 2]}, None, {"hits": 2}, "enough hits"),
        ([1, np.nan, 9], {"between": [1, 2]}, None, {"hits": 2}, None),
        ([1, 6, 7], "max", None, {"hits": 3, "target": {"y": 5}}, None),
        ([1, 5, 4, 5], "max", None, {"plateau": 2}, "plateau"),
        ([1, 5, 4, 5], "max", None, {"plateau": 3}, None),
        ([1, 9, 1.5, 9], {"between": [1, 2]}, None, {"plateau": 2}, None),
        ([], "max", None, {"plateau": 1, "hits": 1, "uncertainty": {"y": 1e9}}, None),
    ],
)
def test_stop_rules(values, rule, other, stop, expected):
    found = reason(values, rule, other, **stop)
    assert found.startswith(expected) if expected else found is None


@pytest.mark.parametrize(
    ("values", "imported", "stops"),
    [
        ([9, 1, 2, 3], (0, 1, 2, 3), False),
        ([9, 1, 2, 3], (0, 1, 2), False),
        ([9, 1, 2, 3], (0, 1), True),
        ([1, 2, 3, 9], (3,), True),
    ],
)
def test_imports_set_the_bar_but_make_no_plateau(values, imported, stops):
    oracle = Oracle({"y": np.array([*values, 0.0])}, rows=[0, 1, 2, 3])
    problem = problem_of(np.arange(5.0)[:, None], [oracle], {"y": "max"})
    problem = replace(problem, evidence=(replace(problem.evidence[0], imported=imported),))
    config = SearchConfig(stop={"plateau": 2})
    assert bool(stop_reason(problem, fit(problem, config), config)) == stops


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_failures_and_zeros_make_no_surrogate_sure(value):
    """Nothing in them says whether the other candidates' moduli are 1 GPa or 300."""
    assert reason([value] * 12, "max", uncertainty={"y": 20}) is None


def test_stops_once_the_surrogate_is_sure():
    points, labels = bowl(axes=2)
    config = SearchConfig(stop={"uncertainty": {"y": 0.03}})
    for results, sure in (8, False), (150, True):
        problem = problem_of(points, [Oracle({"y": labels}, rows=[*range(results)])], {"y": "max"})
        assert bool(stop_reason(problem, fit(problem, config), config)) == sure


def test_ranks_hits_then_near_misses_then_the_infeasible_then_the_failed():
    goals = [
        Goal("gap", 0, Objective(between=(1, 2))),
        Goal("mass", 0, Objective(goal="minimize")),
        Goal("hull", 0, Constraint(max=0.1)),
    ]
    rows = [
        (1.5, 1, np.nan),
        (1.5, 1, 0.9),
        (1.5, 1, 0.2),
        (9, 0, 0),
        (2.1, 5, 0),
        (1.5, 3, 0),
        (1, 2, 0.1),
    ]
    ranking = rank(goals, np.transpose(rows))
    assert list(ranking.order) == [6, 5, 4, 3, 2, 1, 0]
    assert (ranking.feasible.sum(), ranking.hit.sum()) == (4, 2)


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=20).map(np.array))
def test_a_front_is_one_more_than_the_worst_that_dominates_it(scores):
    found = fronts(scores)
    for row, front in zip(scores, found, strict=True):
        dominating = (scores >= row).all(axis=1) & (scores > row).any(axis=1)
        assert front == found[dominating].max(initial=-1) + 1
