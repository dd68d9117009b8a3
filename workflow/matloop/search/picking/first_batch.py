"""Picks for when there is nothing yet to learn from."""

import numpy as np

from matloop.search.algebra import squared_distances
from matloop.search.learning.inputs import Inputs
from matloop.search.surrogates.layout import Layout

SAMPLE = 1500  # candidates considered
AXES = 8  # of a Latin hypercube or Sobol sequence; more features are reduced to this many
STABILITY = ("energy_above_hull", "formation_energy", "instability")


def unit_design(kind: str, skip: int, count: int, axes: int, seed: int) -> np.ndarray:
    """Points of a Sobol sequence or Latin hypercube. Later calls continue where `skip` says."""
    from scipy.stats import qmc

    if kind == "sobol":
        exponent = int(np.ceil(np.log2(skip + count)))
        return qmc.Sobol(axes, rng=seed).random_base2(exponent)[skip : skip + count]
    return qmc.LatinHypercube(axes, rng=np.random.default_rng([seed, skip])).random(count)


def spread_out(
    kind: str,
    inputs: Inputs,
    layout: Layout,
    rows: np.ndarray,
    tried: np.ndarray,
    count: int,
    seed: int,
) -> np.ndarray:
    """Up to `count` of `rows`, spread out among themselves and away from those `tried`."""
    rng, count = np.random.default_rng([seed, len(tried)]), min(count, len(rows))
    if kind == "auto":
        rows, kind = _stable_sample(inputs, rows, 8 * count, rng), "space_filling"
    # Half of a small library, so that the seed matters there too.
    rows = rng.permutation(rows)[: max(min(SAMPLE, len(rows) // 2), 4 * count)]
    if kind == "random":
        return rows[:count]
    scaled = _balanced(layout, inputs.matrix(np.concatenate([rows, tried])))
    pool, done = scaled[: len(rows)], scaled[len(rows) :]
    if kind == "space_filling":
        return rows[_medoids(pool, done, count)]
    if pool.shape[1] > AXES:
        pool = np.linalg.svd(pool - pool.mean(0), full_matrices=False)[0][:, :AXES]
    quantiles = np.column_stack([_quantiles(axis) for axis in pool.T])
    design = unit_design(kind, len(tried), count, pool.shape[1], seed)
    picks: list[int] = []
    for distances in squared_distances(design, quantiles):
        distances[picks] = np.inf
        picks.append(distances.argmin())
    return rows[picks]


def _stable_sample(
    inputs: Inputs, rows: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Whatever the goal, a compound that the screen finds stable is the better bet. The odds fall
    with the rank, but the surrogate still gets to see what some of the others are like."""
    columns = [column for (name, _), column in inputs.tamed.items() if name in STABILITY]
    columns += [block[:, 0] for name, block in inputs.blocks.items() if name in STABILITY]
    if not columns or len(rows) <= size:
        return rows
    ordered = rows[np.argsort(sum(_quantiles(column[rows]) for column in columns), kind="stable")]
    odds = (np.arange(len(rows)) + size / 4) ** -2.0
    return rng.choice(ordered, size, replace=False, p=odds / odds.sum())


def _balanced(layout: Layout, raw: np.ndarray) -> np.ndarray:
    """Scaled so that each block counts alike."""
    scaled = layout.scale(raw)
    for name in np.unique(layout.block):
        block = layout.block == name
        scaled[:, block] /= np.sqrt(scaled[:, block].var(0).sum()) or 1.0
    return scaled


def _medoids(pool: np.ndarray, done: np.ndarray, count: int) -> list[int]:
    """Each pick brings the pool as close as it can to some pick. Unlike picking the farthest
    candidate, this passes over lone outliers."""
    distances = squared_distances(pool, pool)
    nearest = squared_distances(pool, done).min(axis=1, initial=distances.max())
    picks: list[int] = []
    for _ in range(count):
        left = np.minimum(distances, nearest).sum(axis=1)
        left[picks] = np.inf
        picks.append(int(left.argmin()))
        nearest = np.minimum(nearest, distances[picks[-1]])
    return picks


def _quantiles(axis: np.ndarray) -> np.ndarray:
    ordered = np.sort(axis)
    return (ordered.searchsorted(axis) + ordered.searchsorted(axis, "right")) / (2 * len(axis))
