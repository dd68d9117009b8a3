"""What the search is told, and what it answers: arrays, with one row for each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matloop.config.goals import Constraint, Objective
from matloop.config.parameters import ParameterSpace

Key = tuple[str, int]
"""A property, and the oracle that gives it."""
EXACT = -1
"""In place of an oracle, for a property that needs no calculation."""


@dataclass(frozen=True)
class Goal:
    name: str
    """The property."""
    oracle: int
    """Whose value counts: an index into `Problem.evidence`."""
    rule: Objective | Constraint

    @property
    def is_constraint(self) -> bool:
        return isinstance(self.rule, Constraint)

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The range of a window or constraint. The other goals rank candidates."""
        if isinstance(self.rule, Objective):
            return self.rule.between
        low, high = self.rule.min, self.rule.max
        return -np.inf if low is None else low, np.inf if high is None else high

    @property
    def target(self) -> float | None:
        """The value to come close to, if the goal has one."""
        if isinstance(self.rule, Constraint):
            return None
        return sum(self.rule.between) / 2 if self.rule.between else self.rule.target

    @property
    def sign(self) -> float:
        return -1.0 if isinstance(self.rule, Objective) and self.rule.goal == "minimize" else 1.0

    def score(self, values: Any) -> Any:
        """An objective's values, turned so that higher is better."""
        return self.sign * values if self.target is None else -np.abs(values - self.target)

    def value(self, score: float) -> float:
        """A value that has this score."""
        return self.sign * score if self.target is None else self.target + score


def ranked_scores(goals: Sequence[Goal], values: Sequence[np.ndarray]) -> np.ndarray:
    """A row for each candidate, and a column for each goal that is no window or constraint."""
    columns = [goal.score(v) for goal, v in zip(goals, values, strict=True) if not goal.bounds]
    return np.reshape(columns, (len(columns), len(values[0]))).T


@dataclass(frozen=True)
class Evidence:
    """What one oracle has said so far. All arrays up to `costs` run along `rows`."""

    rows: np.ndarray
    """The candidates that have an answer, in the order of the answers. Repeats may recur."""
    values: dict[str, np.ndarray]
    """By property, and not only the goals'. NaN where there is none."""
    errors: dict[str, np.ndarray]
    """Standard errors of the properties for which someone gave any, else NaN."""
    failed: np.ndarray
    costs: np.ndarray
    """What each answer cost. Zero for an import."""
    pending: np.ndarray
    """The candidates that were picked and have no answer yet."""
    nominal_cost: float
    """The cost of a call, as far as it is known before any is paid for. NaN if it is not."""
    screened: bool = False
    """It has covered the whole library, so it is never picked."""
    selectable: bool = True
    """False for results that only inform, such as imports with other settings."""
    imported: tuple[int, ...] = ()
    """The candidates whose answer the search did not ask for."""

    def measured(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sorted rows that have a value, the mean of their repeats, and its standard error."""
        missing = np.full(len(self.rows), np.nan)
        values = np.asarray(self.values.get(name, missing), float)
        has = np.isfinite(values)
        rows, group, repeats = np.unique(self.rows[has], return_inverse=True, return_counts=True)
        mean = np.bincount(group, values[has], len(rows)) / repeats
        stated = np.nan_to_num(np.asarray(self.errors.get(name, missing), float)[has])
        scatter = np.bincount(group, (values[has] - mean[group]) ** 2, len(rows))
        variance = np.maximum(
            np.bincount(group, stated**2, len(rows)) / repeats, scatter / np.maximum(repeats - 1, 1)
        )
        return rows.astype(int), mean, np.sqrt(variance / repeats)


@dataclass(frozen=True)
class Problem:
    features: dict[str, np.ndarray]
    """Finite 2-D blocks, by the name of the featuriser. `morgan` holds fingerprints."""
    goals: tuple[Goal, ...]
    evidence: tuple[Evidence, ...]
    """Cheapest first. The budget counts calls of the last."""
    available: np.ndarray
    """True for the candidates that may be picked at all."""
    exact: dict[str, np.ndarray] = field(default_factory=dict)
    """Properties known for every candidate without a calculation. They are never modelled."""
    space: ParameterSpace | None = None
    """If given, the search may invent candidates, and `features` is not read."""
    points: tuple[dict[str, Any], ...] = ()
    """In a space: the parameters of each row."""

    @property
    def size(self) -> int:
        return len(self.available)

    @property
    def last(self) -> int:
        return len(self.evidence) - 1

    def column(self, name: str, oracle: int) -> np.ndarray:
        """A property's value for every candidate, or NaN."""
        if name in self.exact:
            return np.asarray(self.exact[name], float)
        rows, values, _ = self.evidence[oracle].measured(name)
        column = np.full(self.size, np.nan)
        column[rows] = values
        return column

    def key_of(self, goal: Goal) -> Key:
        return goal.name, EXACT if goal.name in self.exact else goal.oracle

    def results(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The rows that the last oracle has answered, in order, and their values for each goal."""
        rows = np.array(list(dict.fromkeys(self.evidence[-1].rows)), int)
        return rows, [self.column(goal.name, goal.oracle)[rows] for goal in self.goals]

    def open_for(self, oracle: int) -> np.ndarray:
        """True for the candidates that may still be sent to this oracle."""
        mask = np.array(self.available, bool)
        for evidence in self.evidence[oracle:]:
            if evidence.selectable or evidence is self.evidence[oracle]:
                mask[evidence.rows.astype(int)] = mask[evidence.pending.astype(int)] = False
        return mask

    def eligible(self, oracle: int) -> np.ndarray:
        """As `open_for`, less the candidates that are already known to break a constraint."""
        mask = self.open_for(oracle)
        for goal in self.goals:
            if goal.bounds and goal.is_constraint:
                values = self.column(goal.name, goal.oracle)
                mask &= ~((values < goal.bounds[0]) | (values > goal.bounds[1]))
        return mask


@dataclass(frozen=True)
class Choice:
    oracle: int
    row: int | None = None
    point: dict[str, Any] | None = None
    """In place of `row`, in a continuous space: the parameters of a new candidate."""
    why: dict[str, Any] = field(default_factory=dict)
    """Plain JSON: `by` (text), and where known `mean` and `std` by property, and `feasibility`."""
