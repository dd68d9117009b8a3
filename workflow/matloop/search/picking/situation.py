"""Where a campaign stands when it is about to pick."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matloop.config.search import SearchConfig
from matloop.search.learning.beliefs import Beliefs
from matloop.search.learning.chain import Known
from matloop.search.learning.inputs import Inputs
from matloop.search.normal import Normal
from matloop.search.picking.acquisition import improvement, optimism
from matloop.search.picking.incumbents import Incumbents
from matloop.search.problem import EXACT, Problem

SAMPLE = 2000  # rows of a screen that set the bar
PLACES = 20  # the most results that count as the best, when looking for many


@dataclass(frozen=True)
class Situation:
    problem: Problem
    """A pool of candidates: in a space, the known points and those proposed."""
    beliefs: Beliefs
    config: SearchConfig

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs.of(self.problem)

    @cached_property
    def informants(self) -> set[int]:
        """The oracles whose values the beliefs rest on."""
        return {link.oracle for belief in self.beliefs.goals for link in belief.chain}

    @cached_property
    def design(self) -> str | None:
        """The kind of first batch, for as long as there is too little to learn from."""
        config, first = self.config, self.config.first_batch
        if config.acquisition.kind == "random":
            return "random"
        foreseen = getattr(config.surrogate, "model", None) or any(
            isinstance(belief.chain[-1], Known) and not goal.is_constraint
            for goal, belief in zip(self.problem.goals, self.beliefs.goals, strict=True)
        )
        evidence, seen = self.problem.evidence, self.beliefs.seen
        learned = [k for k in self.informants if k != EXACT and not evidence[k].screened]
        answers = max(seen[k] for k in [self.problem.last, *learned])
        if first.kind in ("auto", "none") and foreseen:
            return None
        if first.kind == "none":
            return None if answers else "auto"
        return first.kind if answers < (first.size or max(config.batch, 3)) else None

    @property
    def collects(self) -> bool:
        """Whether the aim is many good candidates, and not only the single best."""
        return self.config.acquisition.kind == "auto" and not self.problem.space

    @cached_property
    def incumbents(self) -> Incumbents:
        problem = self.problem
        places = min(2 * self.config.batch - 1, PLACES) if self.collects else 1
        rows, values = problem.results()
        if not np.isfinite(values).all(axis=0).any():
            # With no final result yet, the cheaper oracles' best set the bar.
            rows = np.unique(np.concatenate([evidence.rows for evidence in problem.evidence]))
            values = [normal.mean for normal in self.forecast(rows[:: len(rows) // SAMPLE + 1])]
            return Incumbents.of(problem.goals, values, places).as_level()
        return Incumbents.of(problem.goals, values, min(places, len(rows) // 2 + 1))

    def forecast(self, rows: np.ndarray) -> list[Normal]:
        return self.beliefs.forecast(self.inputs, rows)

    def log_success(self, rows: np.ndarray) -> np.ndarray:
        return self.beliefs.log_success(self.problem, self.inputs, rows)

    def promise(self, normals: list[Normal], incumbents: Incumbents) -> np.ndarray:
        """The value of candidates one by one, which decides who is on the shortlist."""
        if self.config.acquisition.kind in ("ucb", "thompson", "kg"):
            return optimism(normals, incumbents, self.config.acquisition.beta)
        return improvement(normals, incumbents)

    def worth(self, rows: np.ndarray, incumbents: Incumbents | None = None) -> np.ndarray:
        """Their promise, times their chance of giving an answer."""
        promise = self.promise(self.forecast(rows), incumbents or self.incumbents)
        return promise + self.log_success(rows)
