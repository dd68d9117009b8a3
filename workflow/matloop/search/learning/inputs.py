"""What the surrogates see of each candidate."""

from dataclasses import dataclass

import numpy as np

from matloop.search.problem import EXACT, Key, Problem
from matloop.search.surrogates.layout import Layout

SAMPLE, RIDGE = 2000, 10.0  # for the regression that fills a screen's gaps


@dataclass(frozen=True)
class Inputs:
    blocks: dict[str, np.ndarray]
    """The features, and as the block `screen` all that is known of every candidate."""
    known: dict[Key, np.ndarray]
    """Exact and screened properties. NaN where there is none."""
    tamed: dict[Key, np.ndarray]
    """The same, fit for a model to lean on."""

    @classmethod
    def of(cls, problem: Problem) -> "Inputs":
        keys = [(name, EXACT) for name in sorted(problem.exact)] + [
            (name, oracle)
            for oracle, evidence in enumerate(problem.evidence[:-1])
            if evidence.screened
            for name in sorted(evidence.values)
        ]
        known = {key: problem.column(*key) for key in keys}
        blocks = {name: block for name, block in problem.features.items() if block.shape[1]}
        tamed = {key: _tame(column, blocks) for key, column in known.items()}
        if tamed:
            blocks["screen"] = np.column_stack(list(tamed.values()))
        return cls(blocks or {"nothing": np.zeros((problem.size, 1))}, known, tamed)

    def matrix(self, rows: np.ndarray) -> np.ndarray:
        return _gather(self.blocks, rows)


def _tame(column: np.ndarray, blocks: dict[str, np.ndarray]) -> np.ndarray:
    """Wild values, which an MLIP gives far from its training data, are brought in so that they
    cannot set the scale. A missing value is no bad sign, so it is estimated from the features."""
    has = np.isfinite(column)
    low, middle, high = np.quantile(column[has] if has.any() else 0.0, [0.02, 0.5, 0.98])
    tamed = np.where(has, column, middle)
    if high == low:
        return tamed
    tamed = np.clip(tamed, 2 * low - high, 2 * high - low)
    if blocks and not has.all():
        rows = np.flatnonzero(has)[:: has.sum() // SAMPLE + 1]
        layout = Layout.of({name: block[rows] for name, block in blocks.items()})
        given = layout.scale(_gather(blocks, rows))
        gram = given.T @ given + RIDGE * np.eye(given.shape[1])
        slopes = np.linalg.solve(gram, given.T @ (tamed[rows] - tamed[rows].mean()))
        for gaps in np.array_split(np.flatnonzero(~has), (~has).sum() // SAMPLE + 1):
            estimate = tamed[rows].mean() + layout.scale(_gather(blocks, gaps)) @ slopes
            tamed[gaps] = np.clip(estimate, low, high)
    return tamed


def _gather(blocks: dict[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
    return np.hstack([block[rows] for block in blocks.values()])
