"""What every surrogate offers."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from matloop.search.surrogates.layout import Layout

CHUNK = 2048  # rows predicted at a time


class Surrogate(ABC):
    """Predicts what an oracle would answer, its noise included.

    Subclasses see scaled features and labels of mean 0 and variance 1.
    """

    def __init__(self, options: Any, layout: Layout | None = None, seed: int = 0) -> None:
        self.options, self.given_layout, self.seed = options, layout, seed
        self.report: dict[str, Any] = {}
        """Plain JSON about the training."""

    @property
    def knows_beforehand(self) -> bool:
        """Whether it predicts something before it has seen any label."""
        return False

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        errors: np.ndarray | None = None,
        sides: np.ndarray | None = None,
        guess: tuple[float, float] = (0.0, 1.0),
    ) -> Self:
        """Learn from labels and their standard errors.

        Where `sides` is -1 or 1, the label is only known to lie below or above `y`. `guess`
        is the labels' mean and deviation, for as long as they cannot show their own.
        """
        X, y = np.asarray(X, float), np.asarray(y, float)
        self.layout = self.given_layout or Layout.of({"columns": X})
        self.centre: Any = np.nanmean(y, axis=0) if len(y) else guess[0]
        shown = np.nanstd(y, axis=0) if len(y) > 2 else 0.0
        self.spread = np.where(shown > 1e-9 * np.abs(self.centre), shown, guess[1])
        noise = np.zeros_like(y) if errors is None else (errors / self.spread) ** 2
        self.sides = np.zeros(len(y)) if sides is None else sides
        mean, variance = self._fit(self.layout.scale(X), (y - self.centre) / self.spread, noise)
        self.held_out = self.centre + self.spread * mean, self.spread * np.sqrt(variance)
        """Mean and deviation of each label, predicted without it. NaN if it was never left out."""
        return self

    def predict(self, X: np.ndarray, return_std: bool = False) -> Any:
        """The means, or with `return_std` the means and standard deviations."""
        if not len(X):
            return (np.zeros(0), np.zeros(0)) if return_std else np.zeros(0)
        chunks = [
            self._predict(self.layout.scale(X[start : start + CHUNK]))
            for start in range(0, len(X), CHUNK)
        ]
        mean = self.centre + self.spread * np.concatenate([mean for mean, _ in chunks])
        variance = np.concatenate([variance for _, variance in chunks])
        return (mean, self.spread * np.sqrt(np.maximum(variance, 1e-12))) if return_std else mean

    def covariance(self, X: np.ndarray) -> np.ndarray:
        """The joint uncertainty of a shortlist."""
        return self.spread**2 * self._covariance(self.layout.scale(X))

    @abstractmethod
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Train, and return the held-out means and variances."""

    @abstractmethod
    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances."""

    @abstractmethod
    def _covariance(self, Z: np.ndarray) -> np.ndarray: ...


def label_weights(noise: np.ndarray) -> np.ndarray:
    """For models with no notion of noise: a label with a wide error bar counts for less."""
    return 1 / (1 + 10 * noise)
