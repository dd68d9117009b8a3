"""New candidates in a space of parameters. They join the known ones as a pool to pick from."""

from collections.abc import Callable

import numpy as np

from matloop.config.parameters import ParameterSpace
from matloop.errors import InputError, require
from matloop.search.algebra import squared_distances
from matloop.search.picking.first_batch import unit_design
from matloop.search.problem import Problem
from matloop.search.space import encode, is_discrete, repair, to_unit, values_of

CLOUD, STARTS, STEPS = 1024, 12, 25
CLOSEST, BATCH_APART = 1e-3, 0.02  # distances between candidates in the unit cube

Worth = Callable[[np.ndarray], np.ndarray]


def designed(problem: Problem, kind: str, count: int, seed: int) -> np.ndarray:
    """Values for a first batch."""
    assert problem.space
    space, axes = problem.space, len(problem.space.parameters)
    rng = np.random.default_rng([seed, problem.size])
    unit = rng.random((count + CLOUD, axes))  # the spare ones replace repeats and misfits
    if kind not in ("random", "space_filling"):
        unit[:count] = unit_design(
            "lhs" if kind == "lhs" else "sobol", problem.size, count, axes, seed
        )
    values = _allowed(problem, unit)
    if kind == "space_filling":
        values = _farthest_first(problem, space, values, count)
    return _apart(problem, space, values, CLOSEST, count)


def optimised(
    problem: Problem,
    worth: Worth,
    optimiser: str,
    count: int,
    apart: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Local maxima of `worth`, points on the way to them, and a cloud over the whole space,
    all `apart` from each other and from the known points if there is room."""
    assert problem.space
    space, axes = problem.space, len(problem.space.parameters)
    known = to_unit(space, values_of(space, problem.points))
    cloud = rng.random((CLOUD + count, axes))
    if len(known):
        near = known[rng.integers(len(known), size=CLOUD // 2)]
        cloud = np.vstack([cloud, near + rng.normal(0, 0.1, near.shape)])
    visited = [_allowed(problem, cloud)]
    scores = [worth(visited[0])]

    def score(unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, met = repair(space, unit)
        value = np.where(met, worth(values), -np.inf)
        visited.append(values[met])
        scores.append(value[met])
        return to_unit(space, values), value

    starts = to_unit(space, visited[0][np.argsort(-scores[0])[:STARTS]])
    {"gradient": _ascend, "cmaes": _evolve}[optimiser](score, starts, is_discrete(space), rng)
    values = np.vstack(visited)[np.argsort(-np.concatenate(scores), kind="stable")]
    for gap in (max(apart, CLOSEST), CLOSEST):
        # The first pick may lie close to a known point; the rest of the batch keep wider apart.
        pool = _apart(problem, space, values, gap, 1)
        pool = _apart(problem, space, values, max(gap, BATCH_APART), 300 + 4 * count, pool)
        if len(pool) >= count:
            return pool
    return _apart(problem, space, values, CLOSEST, 4 * count)


def _ascend(
    score: Callable, starts: np.ndarray, discrete: np.ndarray, rng: np.random.Generator
) -> None:
    """Gradient ascent from all starts at once. Differences are taken over the current step, so
    that the steps of a forest or an integer do not hide the slope."""
    here, value = score(starts)
    step, axes = np.full((len(here), 1), 0.1), here.shape[1]
    for _ in range(STEPS):
        reach = np.where(discrete, rng.random(here.shape), step / 4) * rng.choice(
            [-1, 1], here.shape
        )
        reach[np.abs(here + reach - 0.5) > 0.5] *= -1
        probes, found = score((here[:, None] + reach[:, None] * np.eye(axes)).reshape(-1, axes))
        probes, found = probes.reshape(len(here), axes, axes), found.reshape(here.shape)
        slope = np.where(np.isfinite(found) & ~discrete, (found - value[:, None]) / reach, 0)
        slope[(here <= 0) & (slope < 0) | (here >= 1) & (slope > 0)] = 0
        moved, gained = score(
            here + step * slope / (np.linalg.norm(slope, axis=1)[:, None] + 1e-300)
        )
        step *= np.where(gained > value, 1.3, 0.5)[:, None]
        options = np.concatenate([here[:, None], moved[:, None], probes], axis=1)
        values = np.column_stack([value, gained, found])
        here, value = options[np.arange(len(here)), values.argmax(1)], values.max(1)


def _evolve(
    score: Callable, starts: np.ndarray, discrete: np.ndarray, rng: np.random.Generator
) -> None:
    """CMA-ES from the best starts, side by side."""
    cmaes = require("cmaes", "cmaes")
    axes = starts.shape[1]
    means = np.pad(starts[:3], [(0, 0), (0, axes == 1)])  # it needs two dimensions
    runs = [
        cmaes.CMA(mean, 0.2, seed=int(rng.integers(2**31)), population_size=16) for mean in means
    ]
    for _ in range(STEPS):
        asked = np.array([[run.ask() for _ in range(16)] for run in runs])
        flat = asked.reshape(-1, asked.shape[-1])[:, :axes]
        outside = ((flat - flat.clip(0, 1)) ** 2).sum(1)
        losses = np.nan_to_num(10 * outside - score(flat)[1], posinf=1e30).reshape(len(runs), -1)
        for run, points, loss in zip(runs, asked, losses, strict=True):
            run.tell(list(zip(points, loss, strict=True)))


def _allowed(problem: Problem, unit: np.ndarray) -> np.ndarray:
    assert problem.space
    values, met = repair(problem.space, unit)
    if not met.any():
        raise InputError("library.linear: no point meets all of these constraints; loosen one")
    return values[met]


def _apart(
    problem: Problem,
    space: ParameterSpace,
    values: np.ndarray,
    gap: float,
    count: int,
    kept: np.ndarray | None = None,
) -> np.ndarray:
    """`kept`, then the first `count` values that lie `gap` from known points and each other."""
    kept = values[:0] if kept is None else kept
    points = encode(space, values)
    before = encode(space, np.vstack([values_of(space, problem.points), kept]))
    left = np.flatnonzero(squared_distances(points, before).min(1, initial=np.inf) > gap**2)
    picks: list[int] = []
    while len(left) and len(picks) < count:
        picks.append(left[0])
        left = left[((points[left] - points[left[0]]) ** 2).sum(1) > gap**2]
    return np.vstack([kept, values[picks]])


def _farthest_first(
    problem: Problem, space: ParameterSpace, values: np.ndarray, count: int
) -> np.ndarray:
    points = encode(space, values)
    known = encode(space, values_of(space, problem.points))
    nearest, picks = squared_distances(points, known).min(1, initial=np.inf), []
    for _ in range(count):
        picks.append(nearest.argmax())
        nearest = np.minimum(nearest, ((points - points[picks[-1]]) ** 2).sum(1))
    return values[picks]
