"""Choosing the next batch."""

from dataclasses import replace

import numpy as np

from matloop.config.combinations import EXACT_GP
from matloop.config.search import SearchConfig
from matloop.search.learning.beliefs import Beliefs
from matloop.search.picking.batch import fill
from matloop.search.picking.first_batch import spread_out
from matloop.search.picking.proposals import designed, optimised
from matloop.search.picking.situation import Situation
from matloop.search.picking.spending import Spending
from matloop.search.problem import Choice, Problem
from matloop.search.space import as_pool, point_of

# In the unit cube. Only an exact GP knows that a point next to a result has nothing new to tell,
# and with windows alone a copy of a hit would be the surest hit.
APART = 0.08


def select(
    problem: Problem, beliefs: Beliefs, config: SearchConfig, count: int, cost_left: float | None
) -> list[Choice]:
    """Up to `count` calls of the last oracle, or cheaper calls in their place."""
    if count <= 0:
        return []
    now = Situation(as_pool(problem), beliefs.fitting(problem, config), config)
    trusted = {oracle for belief in now.beliefs.goals for oracle in belief.trusted()}
    spending = Spending(now.problem, config, cost_left, trusted)
    rng = np.random.default_rng([config.seed, *spending.calls])
    if problem.space:
        values = _propose(now, count, rng)
        now = replace(now, problem=as_pool(problem, values))
    choices = _first_batch(now, count, spending) if now.design else fill(now, count, spending, rng)
    return [
        replace(choice, row=None, point=point_of(problem.space, values[choice.row - problem.size]))
        if problem.space and choice.row is not None and choice.row >= problem.size
        else choice
        for choice in choices
    ]


def _propose(now: Situation, count: int, rng: np.random.Generator) -> np.ndarray:
    """The parameter values of new candidates in a space."""
    problem, config = now.problem, now.config
    if now.design:
        return designed(problem, now.design, count, config.seed)

    def worth(values: np.ndarray) -> np.ndarray:
        trial = replace(now, problem=as_pool(problem, values))
        return trial.worth(problem.size + np.arange(len(values)), now.incumbents)

    apart = 0.0 if now.incumbents.ranked and config.surrogate.kind in EXACT_GP else APART
    return optimised(problem, worth, config.optimiser, count, apart, rng)


def _first_batch(now: Situation, count: int, spending: Spending) -> list[Choice]:
    """It goes to a cheap oracle, unless that has nothing to say on the goals."""
    problem, config, kind = now.problem, now.config, now.design or "auto"
    useful = [
        oracle
        for oracle in spending.cheap
        if (oracle in now.informants or not now.beliefs.seen[oracle])
        and spending.allows(oracle)
        and problem.eligible(oracle).any()
    ]
    oracle = useful[0] if useful and config.acquisition.kind != "random" else problem.last
    free = problem.eligible(oracle)
    sound = free.copy()
    for evidence in problem.evidence:
        sound[evidence.rows[evidence.failed]] = False
    rows = np.flatnonzero(sound if sound.sum() >= count else free)
    if len(rows) and not problem.space:
        tried = np.flatnonzero(problem.available & ~problem.open_for(oracle))
        rows = spread_out(kind, now.inputs, now.beliefs.layout, rows, tried, count, config.seed)
    by = "random" if config.acquisition.kind == "random" else f"first batch ({kind})"
    choices = []
    for row in rows[:count]:
        if spending.allows(oracle):
            spending.pay(oracle)
            choices.append(Choice(oracle, int(row), why={"by": by}))
    return choices
