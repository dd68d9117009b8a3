"""The kernel of the default Gaussian process, with priors that suit tens of results.

It is a sum: Matérn 5/2 and linear terms on the numeric columns, a Tanimoto term on the
fingerprints, a constant and noise. A column's weight is its block's weight times its own
relevance, and the prior keeps relevances near 1 until the results say otherwise. Plain NumPy
with analytic gradients fits it in less time than torch takes to import.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from matloop.search.algebra import squared_distances
from matloop.search.surrogates.layout import Layout

# Priors on logarithms, as mean and deviation, for labels of variance 1. Ablations found a wide
# plateau around each.
MATERN, TANIMOTO, NOISE = (0.0, 1.0), (-1.0, 1.0), (-3.5, 1.5)
DISTANCE, SLOPE, RELEVANCE = (-0.5, 1.0), (-1.5, 1.5), (0.0, 1.0)
SCREEN_SLOPE = 1.0, 1.5  # a DFT value is often close to linear in the screen's
NOISE_FLOOR = 1e-6


def tanimoto(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = a @ b.T
    either = (a * a).sum(1)[:, None] + (b * b).sum(1) - shared
    return (shared + 1e-9) / (either + 1e-9)


@dataclass(frozen=True)
class Weights:
    matern: float
    tanimoto: float
    noise: float
    distance: np.ndarray
    """Inverse squared length scales, by column."""
    slope: np.ndarray
    """Variances of the linear term, by column."""


class Kernel:
    """Its parameters are logarithms in one vector, with independent normal priors."""

    def __init__(self, layout: Layout) -> None:
        self.numeric, self.fingerprints = layout.numeric, layout.fingerprints
        names, self.block, sizes = np.unique(
            layout.block[self.numeric], return_inverse=True, return_counts=True
        )
        self.blocks = len(names)
        self.share = 1 / (sizes[self.block] * max(self.blocks, 1))
        priors = [
            *(MATERN, TANIMOTO, NOISE),
            *[DISTANCE] * self.blocks,
            *[SCREEN_SLOPE if name == "screen" else SLOPE for name in names],
            *[RELEVANCE] * len(self.numeric),
        ]
        self.prior_mean, self.prior_std = np.transpose(priors)

    def weights(self, parameters: np.ndarray) -> Weights:
        (matern, bits, noise), distance, slope, relevance = np.split(
            np.exp(parameters), [3, 3 + self.blocks, 3 + 2 * self.blocks]
        )
        relevance = relevance * self.share
        return Weights(
            matern * (self.blocks > 0),
            bits,
            noise + NOISE_FLOOR,
            distance[self.block] * relevance,
            slope[self.block] * relevance,
        )

    def similarity(self, a: np.ndarray, b: np.ndarray) -> np.ndarray | float:
        """Tanimoto similarity, averaged over the components of a formulation."""
        blocks = self.fingerprints
        return sum(tanimoto(a[:, bits], b[:, bits]) / len(blocks) for bits in blocks)

    def between(self, weights: Weights, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Covariances without the noise."""
        smooth, _, linear = self._terms(weights, a[:, self.numeric], b[:, self.numeric])
        return smooth + linear + (weights.tanimoto * self.similarity(a, b) + 1)

    def variance(self, weights: Weights, a: np.ndarray) -> np.ndarray:
        fixed = weights.matern + weights.tanimoto * bool(self.fingerprints) + 1 + weights.noise
        return a[:, self.numeric] ** 2 @ weights.slope + fixed

    def with_gradient(
        self, parameters: np.ndarray, z: np.ndarray, similarity: np.ndarray | float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The covariance of the numeric columns `z`, and a function that turns the gradient
        with respect to it into that with respect to the parameters."""
        w = self.weights(parameters)
        smooth, decay, linear = self._terms(w, z, z, gradient=True)
        bits = w.tanimoto * similarity
        matrix = smooth + linear + (bits + 1)
        matrix[np.diag_indices(len(z))] += w.noise

        def pull_back(outer: np.ndarray) -> np.ndarray:
            m = outer * decay
            distance = 2 * w.distance * (m.sum(1) @ z**2 - ((m @ z) * z).sum(0))
            slope = w.slope * ((outer @ z) * z).sum(0)
            noise = (w.noise - NOISE_FLOOR) * np.trace(outer)
            return np.concatenate(
                [
                    [(outer * smooth).sum(), (outer * bits).sum(), noise],
                    np.bincount(self.block, distance, self.blocks),
                    np.bincount(self.block, slope, self.blocks),
                    distance + slope,
                ]
            )

        return matrix, pull_back

    @staticmethod
    def _terms(w: Weights, a: np.ndarray, b: np.ndarray, gradient: bool = False) -> tuple:
        """The Matérn term, its derivative by the squared distance, and the linear term."""
        root = np.sqrt(5 * w.distance)
        squares = squared_distances(a * root, b * root)
        r = np.sqrt(squares)
        fall = w.matern * np.exp(-r)
        r += 1
        decay = -5 / 6 * r * fall if gradient else None
        return (r + squares / 3) * fall, decay, a @ (b * w.slope).T
