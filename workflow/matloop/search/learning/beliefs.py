"""Everything that one round learns from the results so far."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from matloop.config.search import SearchConfig
from matloop.search.learning.chain import Belief, Known
from matloop.search.learning.failures import learn_failures, log_success
from matloop.search.learning.inputs import Inputs
from matloop.search.learning.training import learn
from matloop.search.normal import Normal
from matloop.search.problem import Key, Problem
from matloop.search.space import as_pool, reference_layout
from matloop.search.surrogates.censored import CensoredGP
from matloop.search.surrogates.layout import Layout

CHUNK = 16_384  # rows whose features are gathered at a time
DESPITE_FAILURE = np.log(0.05)  # the chance that a dearer oracle succeeds where a cheaper failed


@dataclass(frozen=True)
class Beliefs:
    goals: tuple[Belief | Known, ...]
    """In the order of the problem's goals."""
    classifier: CensoredGP | None
    """Above zero where a calculation is likely to succeed."""
    layout: Layout
    shape: tuple
    seen: tuple[int, ...]
    """How many answers each oracle had given."""
    diagnostics: dict[str, Any]

    def fitting(self, problem: Problem, config: SearchConfig) -> "Beliefs":
        """These beliefs, or new ones if the features or oracles have changed since the fit."""
        return self if _shape(as_pool(problem)) == self.shape else fit(problem, config)

    def forecast(self, inputs: Inputs, rows: np.ndarray) -> list[Normal]:
        """One for each goal."""
        made: dict[Key, Normal] = {}
        for belief in self.goals:
            if (belief.name, belief.oracle) not in made:
                chunks = [belief.predict(inputs, chunk) for chunk in _chunks(rows)]
                mean = np.concatenate([mean for mean, _ in chunks])
                variance = np.concatenate([sum(parts.values(), 0 * mean) for mean, parts in chunks])
                made[belief.name, belief.oracle] = Normal(mean, np.sqrt(variance), belief.floor)
        return [made[belief.name, belief.oracle] for belief in self.goals]

    def log_success(self, problem: Problem, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """The chance that the calculations give an answer."""
        fell = [evidence.rows[evidence.failed] for evidence in problem.evidence]
        doubtful = np.isin(rows, np.concatenate(fell))
        for belief in self.goals:
            if isinstance(belief, Known):
                doubtful |= np.isnan(inputs.known[belief.name, belief.oracle][rows])
        chance = DESPITE_FAILURE * doubtful
        if self.classifier:
            chunks = (self.classifier.predict(inputs.matrix(c), True) for c in _chunks(rows))
            chance += np.concatenate([log_success(*chunk) for chunk in chunks])
        return chance


def fit(problem: Problem, config: SearchConfig) -> Beliefs:
    """Learn from the results so far, if there are any."""
    problem = as_pool(problem)
    inputs = Inputs.of(problem)
    layout = reference_layout(problem.space) if problem.space else Layout.of(inputs.blocks)
    learned = learn(problem, inputs, layout, config)
    diagnostics: dict[str, Any] = {
        "properties": [
            {"property": belief.name, "oracle": belief.oracle, **belief.diagnostics}
            for belief in learned.values()
            if isinstance(belief, Belief)
        ]
    }
    classifier = None
    if config.learn_failures:
        classifier, figures = learn_failures(problem, inputs, layout, config.seed)
        diagnostics |= figures
    return Beliefs(
        tuple(learned[problem.key_of(goal)] for goal in problem.goals),
        classifier,
        layout,
        _shape(problem),
        tuple(len(evidence.rows) for evidence in problem.evidence),
        diagnostics,
    )


def _shape(problem: Problem) -> tuple:
    """All that decides the surrogates' columns and the oracles' numbers."""
    widths = [(name, block.shape[1]) for name, block in problem.features.items()]
    screens = [sorted(e.values) if e.screened else None for e in problem.evidence]
    return widths, sorted(problem.exact), screens


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + CHUNK] for start in range(0, max(len(rows), 1), CHUNK)]
