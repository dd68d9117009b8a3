"""How well a surrogate predicts results that it has not seen, and the cures for its errors."""

from typing import Any

import numpy as np

from matloop.search.normal import Normal

LEVEL = 0.9
AIM = 0.93  # held-out errors flatter a little, since the kernel was tuned on those results too
FEWEST = 8  # held-out results that can show intervals to be off
ENOUGH = 15  # values above a floor that let the surrogate find their size by itself
STRETCHES = np.geomspace(1 / 8, 8, 85)


def coverage(forecast: Normal, truth: np.ndarray) -> float:
    """The share of values above the floor that lie within the 90% interval."""
    low, high = forecast.interval(LEVEL)
    return float(((low <= truth) & (truth <= high))[truth > forecast.floor].mean())


def calibrate(held_out: Normal, truth: np.ndarray) -> tuple[float, dict[str, Any]]:
    """The factor on the deviations that makes the intervals honest, and the figures to report."""
    if len(truth) < 3:
        return 1.0, {}
    misses = np.maximum(held_out.mean, held_out.floor) - truth
    figures = {
        "held_out": len(truth),
        "rmse": float(np.sqrt(np.mean(misses**2))),
        "mae": float(np.abs(misses).mean()),
        "r2": float(1 - np.mean(misses**2) / truth.var()) if truth.var() > 0 else None,
    }
    count, stretch = int((truth > held_out.floor).sum()), 1.0
    if count:
        figures["coverage"] = coverage(held_out, truth)
    if count >= FEWEST:
        # Among n + 1 exchangeable errors, the new one is the largest once in n + 1 times.
        wanted = np.clip(LEVEL * (count + 1) / count, AIM, 1.0)
        short = [
            max(wanted - coverage(held_out.stretched(factor), truth), 0) for factor in STRETCHES
        ]
        best = STRETCHES[np.argmin(short)]
        stretch = float(best ** (count / (count + FEWEST / 2)))
    return stretch, figures | {"stretch": stretch}


def enlargement(held_out: Normal, truth: np.ndarray) -> float:
    """How many times larger the few values above a floor are than they were expected to be.

    A surrogate takes its scale from all labels. If most are zeros, it foresees how often a value
    is not zero, but expects far too small a one.
    """
    above = truth > held_out.floor
    if held_out.floor == -np.inf or not 0 < above.sum() < ENOUGH:
        return 1.0
    expected = held_out.at(above).mean_excess().sum()
    return max(float((truth[above] - held_out.floor).sum() / expected), 1.0)
