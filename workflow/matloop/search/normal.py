"""Chances and expected gains under a normal forecast, in logarithms so that tails still rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erfcx, log_ndtr, logsumexp, ndtr, ndtri

from matloop.search.problem import Goal

NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
CERTAIN = 1e-9  # the deviation of a known value, relative to its size


@dataclass(frozen=True)
class Normal:
    mean: np.ndarray
    std: np.ndarray
    floor: float = -np.inf
    """The oracle reports any lower value as this one: a metal's gap."""

    @property
    def width(self) -> np.ndarray:
        return np.maximum(self.std, CERTAIN * np.abs(self.mean) + 1e-30)

    def at(self, index: np.ndarray) -> "Normal":
        return Normal(self.mean[index], self.std[index], self.floor)

    def stretched(self, factor: float) -> "Normal":
        return replace(self, std=self.std * factor)

    def enlarged(self, factor: float, largest: float) -> "Normal":
        """Where a value above the floor would be a surprise, it is `factor` times as far above,
        though no further on average than `largest`. The chance of such a value stays as it is."""
        above = self.mean - self.floor
        most = np.clip((largest - self.floor) / self.mean_excess(), 1, factor)
        scale = 1 + (most - 1) * ndtr(-above / self.width)
        return Normal(self.floor + scale * above, scale * self.std, self.floor)

    def log_between(self, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        """The chance of a value in this range, ends included."""
        slack = 10 * self.width * (self.std == 0)
        a = (np.where(low <= self.floor, -np.inf, low) - slack - self.mean) / self.width
        b = (high + slack - self.mean) / self.width
        a, b = np.where(a > 0, -b, a), np.where(a > 0, -a, b)
        return log_difference(log_ndtr(b), log_ndtr(a)) - 1e6 * (high < self.floor)

    def log_excess(self, goal: Goal, level: np.ndarray | float) -> np.ndarray:
        """The expected amount by which the goal's score passes `level`."""
        if goal.target is None:
            return log_ramp((goal.score(self.mean) - level) / self.width) + np.log(self.width)
        # The integral, over distances up to the level's, of the chance of being that close.
        reach = np.maximum(-np.asarray(level), 1e-6 * self.width)
        distances = np.multiply.outer((NODES + 1) / 2, reach)
        chances = self.log_between(goal.target - distances, goal.target + distances)
        return logsumexp(np.moveaxis(chances, 0, -1), b=WEIGHTS / 2, axis=-1) + np.log(reach)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of the value as reported."""
        if self.floor == -np.inf:
            return self.mean, self.std
        above, z = self.mean - self.floor, (self.mean - self.floor) / self.width
        first = self.width * np.exp(log_ramp(z))
        second = above * first + self.std**2 * ndtr(z)
        return self.floor + first, np.sqrt(np.maximum(second - first**2, 0))

    def mean_excess(self) -> np.ndarray:
        """How far the value lies above the floor, given that it does."""
        z = np.maximum(
            (self.mean - self.floor) / self.width, -1e3
        )  # beyond, the tails cancel badly
        return self.width * np.exp(log_ramp(z) - log_ndtr(z))

    def interval(self, share: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The central interval, given that the value is above the floor."""
        above = np.maximum(ndtr((self.mean - self.floor) / self.width), 1e-300)
        low, high = (self.mean - self.std * ndtri(above * (1 + s * share) / 2) for s in (1, -1))
        return np.maximum(low, self.floor), np.maximum(high, self.floor)


def in_bounds(normals: Sequence[Normal], goals: Sequence[Goal], windows: bool = True) -> np.ndarray:
    """The chance of meeting the constraints, and the windows."""
    return sum(
        (
            normal.log_between(*goal.bounds)
            for goal, normal in zip(goals, normals, strict=True)
            if goal.bounds and (windows or goal.is_constraint)
        ),
        np.zeros_like(normals[0].mean),
    )


def log_ramp(z: np.ndarray) -> np.ndarray:
    """log E[max(z + N(0, 1), 0)]: log expected improvement (Ament et al., NeurIPS 2023)."""
    z = np.asarray(z, float)
    near, tail = np.maximum(z, -1), np.maximum(-z, 1)
    body = np.log(np.exp(-(near**2) / 2) / np.sqrt(2 * np.pi) + near * ndtr(near))
    mills = np.where(tail < 1e3, 1 - tail * erfcx(tail / 2**0.5) * (np.pi / 2) ** 0.5, tail**-2)
    return np.where(z > -1, body, np.log(mills) - tail**2 / 2 - np.log(2 * np.pi) / 2)


def log_difference(larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
    return larger + np.log(-np.expm1(np.minimum(smaller - larger, -1e-12)))
