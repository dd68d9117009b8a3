"""Reasons to stop before the budget is spent."""

from dataclasses import replace

import numpy as np

from matloop.config.search import SearchConfig
from matloop.search.learning.beliefs import Beliefs
from matloop.search.learning.calibration import FEWEST
from matloop.search.learning.chain import Belief
from matloop.search.learning.prediction import predict
from matloop.search.problem import Problem, ranked_scores
from matloop.search.ranking import rank
from matloop.search.space import as_pool, point_of, repair

PROBES = 2000  # points that stand for the rest of a continuous space


def stop_reason(problem: Problem, beliefs: Beliefs, config: SearchConfig) -> str | None:
    stop, (rows, values) = config.stop, problem.results()
    hit = rank(problem.goals, values).hit
    reached = hit.copy()
    for goal, column in zip(problem.goals, values, strict=True):
        if not goal.bounds and (wanted := stop.target.get(goal.name)) is not None:
            reached &= goal.score(column) >= (
                goal.score(wanted) if goal.target is None else -wanted
            )
    if stop.hits and reached.sum() >= stop.hits:
        return f"enough hits: {reached.sum()} candidates meet the goals"
    if stop.target and not stop.hits and reached.any():
        return "target reached"
    picked = ~np.isin(rows, problem.evidence[-1].imported)
    if stop.plateau and _flat(ranked_scores(problem.goals, values), hit, picked, stop.plateau):
        return f"plateau: no progress in the last {stop.plateau} results"
    if stop.uncertainty and _certain(problem, beliefs.fitting(problem, config), stop.uncertainty):
        return "uncertainty below the threshold"
    left = problem.open_for(problem.last)
    if not problem.space and left.any() and not problem.eligible(problem.last).any():
        return "library exhausted: every remaining candidate is known to break a constraint"
    return None


def _flat(scores: np.ndarray, hit: np.ndarray, picked: np.ndarray, length: int) -> bool:
    """Whether each of the latest picks missed, or only matched an older hit in every ranked goal.
    Imports set the bar, but their order says nothing of the search's progress."""
    latest = np.flatnonzero(picked)[-length:]
    for index in latest[hit[latest]]:
        older = hit & (~picked | (np.arange(len(hit)) < index))
        if not scores.shape[1] or not (scores[older] >= scores[index]).all(axis=1).any():
            return False
    return len(latest) == length


def _certain(problem: Problem, beliefs: Beliefs, limits: dict[str, float]) -> bool:
    """A surrogate's word counts once there are values to check it by. Failures are none, and
    zeros do not show how large the other values are."""
    counts = [
        (belief.values > belief.floor).sum()
        for belief in beliefs.goals
        if isinstance(belief, Belief) and belief.name in limits
    ]
    if min([beliefs.seen[-1], *counts]) < FEWEST:
        return False
    if space := problem.space:
        values, met = repair(
            space, np.random.default_rng(0).random((PROBES, len(space.parameters)))
        )
        points = (*problem.points, *(point_of(space, row) for row in values[met]))
        problem = replace(as_pool(problem, values[met]), points=points)
    rows = np.flatnonzero(problem.eligible(problem.last))
    std = predict(problem, beliefs, rows).std
    return bool(len(rows)) and all(std[name].max() <= limit for name, limit in limits.items())
