"""Which candidate goes to which oracle next."""

from dataclasses import replace

import numpy as np

from matloop.search.normal import Normal
from matloop.search.picking.acquisition import improvement, success
from matloop.search.picking.incumbents import Incumbents
from matloop.search.picking.shortlist import ODDS, OUTCOMES, Shortlist
from matloop.search.picking.spending import Spending

WIDER, DRAWS = 1.3, 128

Open = dict[int, np.ndarray]
"""By oracle: true for the shortlisted candidates that may be sent to it."""


def _best(values: np.ndarray, among: np.ndarray) -> int:
    return int(np.flatnonzero(among)[values[among].argmax()])


def by_value(
    shortlist: Shortlist, spending: Spending, free: Open, vetted: np.ndarray
) -> tuple[int, int]:
    """The index and oracle with the most value per cost.

    A cheap call is worth the chance that it reveals a better use for a dear call. Confirming a
    good candidate costs no more later on, and is wasted if a better one turns up first. So
    candidates that await confirmation count as found, and a dear call gets credit only for what
    it might add to them.
    """
    worth, last = shortlist.worth(), spending.last
    choice = _best(worth, free[last]), last
    affordable = [
        oracle for oracle in spending.cheap if spending.allows(oracle) and free[oracle].any()
    ]
    if not affordable:
        return choice
    normals, waiting = shortlist.normals(), vetted & free[last]
    found = shortlist.incumbents.including([normal.mean[waiting] for normal in normals])
    if len(found.ranked) == 1:
        number = found.ranked[0]
        goal, normal = found.goals[number], normals[number]
        mean = np.where(goal.score(normal.mean) > found.level, goal.value(found.level), normal.mean)
        normals[number] = replace(normal, mean=mean)
    to_beat = (improvement(normals, found) + shortlist.log_weight)[free[last]].max()
    rate = to_beat - np.log(spending.price[last] + 1e-300)
    for oracle in affordable:
        option = _option(shortlist, found, oracle, to_beat)
        index = _best(option, free[oracle])
        if (cheap_rate := option[index] - np.log(spending.price[oracle] + 1e-300)) > rate:
            choice, rate = (index, oracle), cheap_rate
    return choice


def _option(
    shortlist: Shortlist, incumbents: Incumbents, oracle: int, to_beat: float
) -> np.ndarray:
    """How far each candidate's worth is expected to pass `to_beat`, once this oracle has spoken."""
    if shortlist.now.config.acquisition.kind == "kg":
        return np.log(shortlist.knowledge(oracle) + 1e-300) + shortlist.log_weight
    normals = shortlist.normals()
    resolved = [shortlist.variance(goal, oracle) for goal in range(len(normals))]
    uncertain = sum(variance.any() for variance in resolved)
    if uncertain <= 1:
        outcomes, odds = np.tile(OUTCOMES, (len(normals), 1)), ODDS
    else:
        # Importance sampling, from a wider normal that reaches the tails.
        outcomes = WIDER * shortlist.rng.standard_normal((len(normals), DRAWS))
        odds = np.exp(-(outcomes**2).sum(0) * (1 - WIDER**-2) / 2)
    after = [
        Normal(
            normal.mean + np.outer(z, np.sqrt(variance)),
            np.broadcast_to(
                np.sqrt(np.maximum(normal.std**2 - variance, 0)), (len(z), len(variance))
            ),
            normal.floor,
        )
        for normal, variance, z in zip(normals, resolved, outcomes, strict=True)
    ]
    worth = improvement(after, incumbents) + shortlist.log_weight
    gain = np.maximum(np.expm1(np.minimum(worth - to_beat, 50)), 0)
    return to_beat + np.log(odds @ gain / odds.sum() + 1e-300)


def by_gate(
    shortlist: Shortlist, spending: Spending, free: Open, vetted: np.ndarray
) -> tuple[int, int]:
    """The best candidate that the cheap oracle finds promising, or else the next for it to try."""
    worth, last, gate = shortlist.worth(), spending.last, spending.cheap[-1]
    chance = success(shortlist.forecast, shortlist.incumbents) + shortlist.log_success
    waiting = free[last] & vetted
    passed = waiting & (chance >= np.log(shortlist.now.config.fidelity.threshold))
    if passed.any():
        return _best(worth, passed), last
    if spending.allows(gate) and free[gate].any():
        tries = np.log(spending.price[last] + 1e-300) - np.log(spending.price[gate] + 1e-300)
        if chance[free[gate]].max() + tries >= chance[waiting].max(initial=-np.inf):
            return _best(worth, free[gate]), gate
    # The cheap oracle has had its share, or would find no better for the price of a dear call.
    return _best(worth, waiting if waiting.any() else free[last]), last
