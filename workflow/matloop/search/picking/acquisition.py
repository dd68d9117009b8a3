"""What a candidate is worth, taken alone. All values are logarithms."""

import numpy as np
from scipy.special import erfcx

from matloop.search.normal import Normal, in_bounds, log_difference, log_ramp
from matloop.search.picking.incumbents import Incumbents


def improvement(normals: list[Normal], incumbents: Incumbents) -> np.ndarray:
    """Expected improvement, in hypervolume for several objectives, times the chance of being in
    bounds. With windows alone, each hit is an improvement of one."""
    ranked = [(incumbents.goals[number], normals[number]) for number in incumbents.ranked]
    gain: np.ndarray | float = 0.0
    if len(ranked) == 1:
        gain = ranked[0][1].log_excess(ranked[0][0], incumbents.level)
    elif ranked:
        # The objectives are independent, so the volume gained in a box is a product.
        gain = -np.inf
        for lower, upper in zip(*incumbents.boxes, strict=True):
            volume = sum(
                log_difference(normal.log_excess(goal, low), normal.log_excess(goal, high))
                if np.isfinite(high)
                else normal.log_excess(goal, low)
                for (goal, normal), low, high in zip(ranked, lower, upper, strict=True)
            )
            gain = np.logaddexp(gain, volume)
    return gain + in_bounds(normals, incumbents.goals)


def success(normals: list[Normal], incumbents: Incumbents) -> np.ndarray:
    """The chance of being in bounds and, with one ranked goal, of passing the level."""
    chance = in_bounds(normals, incumbents.goals)
    if len(incumbents.ranked) != 1:
        return chance
    (number,), level = incumbents.ranked, incumbents.level
    goal, normal = incumbents.goals[number], normals[number]
    if goal.target is not None:
        return chance + normal.log_between(goal.target + level, goal.target - level)
    return chance + normal.log_between(*sorted((goal.sign * level, goal.sign * np.inf)))


def optimism(normals: list[Normal], incumbents: Incumbents, beta: float) -> np.ndarray:
    """The upper confidence bound, made positive, times the chance of being in bounds.

    For a target, or for windows alone, the bound is on the closeness to their centres.
    """
    chance = in_bounds(normals, incumbents.goals, windows=bool(incumbents.ranked))
    if incumbents.ranked:
        goal, normal = incumbents.goals[incumbents.ranked[0]], normals[incumbents.ranked[0]]
        if goal.target is not None:
            return chance - np.log(_nearest(normal, goal.target, beta))
        bound = goal.score(normal.mean) + beta * normal.std
        return chance + log_ramp((bound - incumbents.level) / incumbents.spread[0])
    distances = (
        _nearest(normal, goal.target, beta) / (goal.bounds[1] - goal.target)
        for goal, normal in zip(incumbents.goals, normals, strict=True)
        if goal.bounds and goal.target is not None
    )
    return chance - np.log(sum(distances))


def _nearest(normal: Normal, target: float, beta: float) -> np.ndarray:
    """Roughly the distance that is undercut as rarely as a normal passes `beta` deviations."""
    z = np.abs(normal.mean - target) / normal.width
    rarity = erfcx(beta / np.sqrt(2)) * np.exp((np.minimum(z, beta) ** 2 - beta**2) / 2)
    return normal.width * (np.maximum(z - beta, 0) + np.sqrt(np.pi / 8) * rarity + 1e-300)
