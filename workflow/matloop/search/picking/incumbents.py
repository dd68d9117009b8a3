"""The results that a new candidate has to beat."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matloop.search.problem import Goal, ranked_scores
from matloop.search.ranking import fronts, rank


@dataclass(frozen=True)
class Incumbents:
    goals: tuple[Goal, ...]
    scores: np.ndarray
    """A row for each result that meets all windows and constraints, a column per ranked goal."""
    worst: np.ndarray
    """By ranked goal: the score below which a result is worth nothing."""
    spread: np.ndarray
    """By ranked goal: the deviation of all results' scores."""
    places: int = 1
    """A result counts if it gets among this many best."""

    @classmethod
    def of(cls, goals: tuple[Goal, ...], values: list[np.ndarray], places: int = 1) -> "Incumbents":
        scores = ranked_scores(goals, values)
        hits, scores = scores[rank(goals, values).hit], scores[np.isfinite(scores).all(1)]
        if not len(scores):
            scores = -np.ones((1, scores.shape[1]))
        spread = np.where(np.ptp(scores, axis=0) > 0, scores.std(0), np.abs(scores[0]) + 1e-9)
        return cls(goals, hits, scores.min(0) - 0.1 * spread, spread, places)

    @property
    def ranked(self) -> list[int]:
        """The numbers of the goals that are no window or constraint."""
        return [number for number, goal in enumerate(self.goals) if not goal.bounds]

    @property
    def level(self) -> float:
        """The score to beat, if there is one ranked goal."""
        best = np.sort(self.scores[:, 0])[::-1][: self.places]
        return float(best[-1] if len(best) else self.worst[0])

    @cached_property
    def boxes(self) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper corners of boxes that tile the scores which no result dominates."""
        front = self.scores[fronts(self.scores) == 0]
        if len(self.worst) == 2:  # a staircase, which is not worth seconds of importing BoTorch
            x, y = np.unique(front[(front > self.worst).all(axis=1)], axis=0).T
            lower = np.column_stack([[self.worst[0], *x], [*y, self.worst[1]]])
            return lower, np.column_stack([[*x, np.inf], np.full(len(lower), np.inf)])

        import torch
        from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning

        tiling = FastNondominatedPartitioning(torch.tensor(self.worst), torch.tensor(front))
        lower, upper = tiling.get_hypercell_bounds().numpy()
        return lower, upper

    def as_level(self) -> "Incumbents":
        """For predictions that set the level, but are no results."""
        worst = np.array([self.level]) if len(self.ranked) == 1 else self.worst
        return replace(self, scores=self.scores[:0], worst=worst)

    def including(self, values: list[np.ndarray]) -> "Incumbents":
        """As if these were results too."""
        more = Incumbents.of(self.goals, values).scores
        return replace(self, scores=np.vstack([self.scores, more]))
