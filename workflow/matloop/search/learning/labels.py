"""What a surrogate has to learn about one property at one oracle."""

from dataclasses import dataclass

import numpy as np

from matloop.search.learning.chain import Belief, Known, trend
from matloop.search.learning.inputs import Inputs
from matloop.search.learning.link import DOUBT, Link, link
from matloop.search.problem import Key, Problem


@dataclass(frozen=True)
class Labels:
    key: Key
    rows: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    floor: float
    below: Belief | Known | None
    link: Link
    residuals: np.ndarray
    """What the cheaper fidelity leaves unexplained."""
    guess: tuple[float, float]
    """The residuals' centre and spread, for as long as they cannot show their own."""
    goal: int | None
    """The property's place among the goals."""

    @classmethod
    def of(
        cls, problem: Problem, inputs: Inputs, key: Key, below: Belief | Known | None
    ) -> "Labels":
        name, oracle = key
        rows, values, errors = problem.evidence[oracle].measured(name)
        # Values that pile up at zero, with none below, are metals' gaps or non-magnets' moments.
        floor = 0.0 if (values == 0).sum() >= 2 and values.min() == 0 else -np.inf
        guess, found = _guess(problem, name, values), Link()
        cheap, variances = trend(below, inputs, rows)
        if below:
            seen = (
                below.values
                if isinstance(below, Belief)
                else inputs.tamed[below.name, below.oracle]
            )
            pairs = (sum(variances.values(), 0 * cheap) == 0) & (values > floor)
            found = link(cheap[pairs], values[pairs], seen.std())
            guess = 0.0, DOUBT * seen.std() or guess[1]
        names = list(dict.fromkeys(goal.name for goal in problem.goals))
        goal = names.index(name) if name in names else None
        residuals = values - found.slope * cheap
        return cls(key, rows, values, errors, floor, below, found, residuals, guess, goal)


def _guess(problem: Problem, name: str, values: np.ndarray) -> tuple[float, float]:
    """The goals' own numbers tell the size of a property."""
    marks = [
        mark
        for goal in problem.goals
        if goal.name == name
        for mark in goal.bounds or [goal.target]
        if mark is not None and np.isfinite(mark)
    ]
    numbers = np.append(values, marks) if len(values) or marks else np.zeros(1)
    return numbers.mean(), np.ptp(numbers) or np.abs(numbers).max() / 2 or 1.0
