"""Which computed candidates are best, by the goals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from matloop.search.problem import Goal


@dataclass(frozen=True)
class Ranking:
    order: np.ndarray
    """Indices, best first."""
    feasible: np.ndarray
    """Has a value for every goal, and meets the constraints."""
    hit: np.ndarray
    """Feasible, and inside every window."""
    front: np.ndarray
    """0 for the Pareto front, 1 for the next; -1 if infeasible. The fronts of hits come first."""


def rank(goals: Sequence[Goal], values: Sequence[np.ndarray]) -> Ranking:
    """Rank by one array of values for each goal.

    Hits come first, by Pareto front, then the other feasible candidates, by how far they miss the
    windows. Then come the rest, by how far they miss the constraints, and last those that lack
    a value.
    """
    pairs = [(goal, np.asarray(column, float)) for goal, column in zip(goals, values, strict=True)]
    complete = np.all([np.isfinite(column) for _, column in pairs], axis=0)
    zero = np.zeros(len(complete))
    violation = sum((_miss(*p) for p in pairs if p[0].is_constraint), zero)
    outside = sum((_miss(*p) for p in pairs if not p[0].is_constraint), zero)
    feasible = complete & (violation == 0)
    hit = feasible & (outside == 0)

    objectives = [pair for pair in pairs if not pair[0].is_constraint]
    # Inside a window all values are equal, unless there is nothing else to rank by.
    ranked = [pair for pair in objectives if not pair[0].bounds] or objectives
    scores = np.column_stack([goal.score(column) for goal, column in ranked] or [zero])
    front = np.full(len(complete), -1)
    front[hit] = fronts(scores[hit])
    front[feasible & ~hit] = fronts(scores[feasible & ~hit]) + front.max(initial=-1) + 1
    order = np.lexsort((-scores[:, 0], front, outside, violation, ~complete))
    return Ranking(order, feasible, hit, front)


def fronts(scores: np.ndarray) -> np.ndarray:
    """The number of each row's Pareto front, where higher scores are better."""
    unique, back = np.unique(-scores, axis=0, return_inverse=True)
    if scores.shape[1] == 1:
        return back.ravel()
    front = np.zeros(len(unique), int)
    for i, row in enumerate(unique):  # sorted, so only earlier rows can dominate it
        front[i] = front[:i][(unique[:i] <= row).all(axis=1)].max(initial=-1) + 1
    return front[back.ravel()]


def _miss(goal: Goal, values: np.ndarray) -> np.ndarray:
    """The distance from the goal's range, in units of the values' spread."""
    low, high = goal.bounds or (-np.inf, np.inf)
    known = values[np.isfinite(values)]
    spread = (known.std() if len(known) else 0.0) or 1.0
    return np.nan_to_num(np.abs(values - np.clip(values, low, high))) / spread
