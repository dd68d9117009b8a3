"""What is believed about one property at one oracle.

Fidelities are chained (Kennedy and O'Hagan, Biometrika 87, 1): each is a multiple of the one
below plus a surrogate of the difference. Variances are kept apart by the oracle that would
resolve them, which tells what a cheap call is worth.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from matloop.search.learning.inputs import Inputs
from matloop.search.learning.link import Link
from matloop.search.surrogates.base import Surrogate

ByOracle = dict[int, np.ndarray]


@dataclass(frozen=True)
class Known:
    """An exact or screened property."""

    name: str
    oracle: int
    floor = -np.inf
    founded = True

    def predict(self, inputs: Inputs, rows: np.ndarray) -> tuple[np.ndarray, ByOracle]:
        values = inputs.known[self.name, self.oracle][rows]
        return np.where(np.isfinite(values), values, trend(self, inputs, rows)[0]), {}

    def covariance(self, inputs: Inputs, rows: np.ndarray) -> ByOracle:
        return {}

    @property
    def chain(self) -> list["Belief | Known"]:
        return [self]

    def trusted(self) -> set[int]:
        return {self.oracle}


@dataclass(frozen=True)
class Belief:
    name: str
    oracle: int
    surrogate: Surrogate
    rows: np.ndarray
    """Sorted. Their `values` are results, and are not predicted."""
    values: np.ndarray
    floor: float
    below: "Belief | Known | None"
    """The cheaper value that it leans on."""
    link: Link
    stretch: float
    """The recalibration of the surrogate's deviations."""
    enlargement: float
    """That of values above the floor. It corrects what is reported, and moves no pick."""
    diagnostics: dict[str, Any]

    def predict(self, inputs: Inputs, rows: np.ndarray) -> tuple[np.ndarray, ByOracle]:
        """Means, and variances by oracle."""
        mean, std = self.surrogate.predict(inputs.matrix(rows), return_std=True)
        cheap, parts = trend(self.below, inputs, rows)
        mean = mean + self.link.slope * cheap
        parts = {oracle: self.link.slope**2 * part for oracle, part in parts.items()}
        parts[self.oracle] = (self.stretch * std) ** 2
        done = np.isin(rows, self.rows)
        results = self.values[np.searchsorted(self.rows, rows[done])]
        mean[done] = np.where(results > self.floor, results, np.minimum(mean[done], self.floor))
        return mean, {oracle: part * ~done for oracle, part in parts.items()}

    def covariance(self, inputs: Inputs, rows: np.ndarray) -> ByOracle:
        parts = self.below.covariance(inputs, rows) if self.below else {}
        parts = {oracle: self.link.slope**2 * part for oracle, part in parts.items()}
        parts[self.oracle] = self.stretch**2 * self.surrogate.covariance(inputs.matrix(rows))
        unknown = ~np.isin(rows, self.rows)
        return {oracle: part * np.outer(unknown, unknown) for oracle, part in parts.items()}

    @property
    def chain(self) -> list["Belief | Known"]:
        """This belief, and the cheaper ones that bear on it."""
        return [self, *(self.below.chain if self.below and self.link.slope else ())]

    @property
    def founded(self) -> bool:
        """Whether a value, a cheaper oracle or a pretrained model shows the property's size."""
        leans = any(belief.founded for belief in self.chain[1:])
        return bool(self.values.any()) or leans or self.surrogate.knows_beforehand

    def trusted(self) -> set[int]:
        """The oracles whose results are known to bear on this property."""
        return {self.oracle} | (self.below.trusted() if self.below and self.link.proven else set())


def trend(
    below: Belief | Known | None, inputs: Inputs, rows: np.ndarray
) -> tuple[np.ndarray, ByOracle]:
    """The next cheaper fidelity's forecast."""
    if isinstance(below, Known):
        return inputs.tamed[below.name, below.oracle][rows], {}
    return below.predict(inputs, rows) if below else (np.zeros(len(rows)), {})
