"""One greedy routine fills every batch that a surrogate chooses."""

import numpy as np

from matloop.config.combinations import by_value_per_cost
from matloop.search.learning.chain import Belief, Known
from matloop.search.learning.link import SPAN
from matloop.search.learning.prediction import Prediction
from matloop.search.picking.fidelity import by_gate, by_value
from matloop.search.picking.shortlist import Shortlist
from matloop.search.picking.situation import Situation
from matloop.search.picking.spending import Spending
from matloop.search.problem import Choice

SHORTLIST = 300
CHECKS = 3  # dear results before a whole batch is staked on cheap ones


def fill(now: Situation, count: int, spending: Spending, rng: np.random.Generator) -> list[Choice]:
    problem, config, last = now.problem, now.config, now.problem.last
    spending.cheap = [oracle for oracle in spending.cheap if oracle in now.informants]
    unseen = _unseen(now, (*spending.cheap, last))
    busy = np.array([row for row, _ in unseen], int)
    vetted = np.zeros(problem.size, bool)
    for oracle in spending.cheap[-1:]:
        vetted[problem.evidence[oracle].rows] = True
    eligible = _most_promising(now, busy, vetted, max(SHORTLIST, 4 * count), rng)
    if not len(eligible):
        return []

    control = _control(now) if all(oracle < last for _, oracle in unseen) else []
    eligible = np.append(eligible, np.setdiff1d(control, eligible)).astype(int)
    rows = np.append(eligible, np.setdiff1d(busy, eligible))
    shortlist = _shortlist(now, rows, unseen, rng)
    prediction = Prediction.of(
        problem, now.beliefs, rows, shortlist.forecast, shortlist.log_success
    )

    free = {k: problem.open_for(k)[rows] & np.isin(rows, eligible) for k in (*spending.cheap, last)}
    gated = spending.cheap and (config.fidelity.kind == "gate" or not by_value_per_cost(config))
    # Until a few dear results show how far the cheap ones are off, they are risked sparingly.
    checked = now.beliefs.seen[last]
    staked = spending.cheap and any(isinstance(belief.below, Belief) for belief in _leaning(now))
    dear = checked + 1 if staked and checked < CHECKS else count
    choices: list[Choice] = []
    while len(choices) < count and dear and free[last].any() and spending.allows(last):
        index, oracle = (by_gate if gated else by_value)(shortlist, spending, free, vetted[rows])
        by: str = config.acquisition.kind
        if oracle == last and control and free[last][rows == control[0]].any():
            index, by = int(np.flatnonzero(rows == control[0])[0]), "a test of the cheap oracle"
        choices.append(Choice(oracle, int(rows[index]), why={"by": by} | prediction.why(index)))
        spending.pay(oracle)
        shortlist.take(index, oracle)
        dear -= oracle == last
        for mask in free.values():
            mask[index] = False
    return choices


def _unseen(now: Situation, oracles: tuple[int, ...]) -> list[tuple[int, int]]:
    """The row and oracle of each pick that is pending, or was answered after the fit."""
    return [
        (int(row), oracle)
        for oracle in oracles
        for evidence in [now.problem.evidence[oracle]]
        for row in (*evidence.rows[now.beliefs.seen[oracle] :], *evidence.pending)
    ]


def _shortlist(
    now: Situation, rows: np.ndarray, unseen: list[tuple[int, int]], rng: np.random.Generator
) -> Shortlist:
    """It takes account of the picks that the beliefs know nothing of."""
    problem, shortlist = now.problem, Shortlist(now, rows, rng)
    columns = [problem.column(goal.name, goal.oracle) for goal in problem.goals]
    for row, oracle in unseen:
        answered = oracle == problem.last and row in problem.evidence[-1].rows
        values = [column[row] for column in columns] if answered else None
        shortlist.take(int(np.flatnonzero(rows == row)[0]), oracle, values)
    return shortlist


def _most_promising(
    now: Situation, busy: np.ndarray, vetted: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """The best rows without a cheap result, and the best with one."""
    free = now.problem.eligible(now.problem.last)
    for evidence in now.problem.evidence:
        free[evidence.pending] = False
    # A cheap result that came after the fit is left for the next round, if there is a choice.
    rows = np.flatnonzero(free)
    rows = others if len(others := rows[~np.isin(rows, busy)]) else rows
    order = rows[np.lexsort((rng.random(len(rows)), -now.worth(rows)))]
    return np.concatenate([order[~vetted[order]][:size], order[vetted[order]][: size // 2]])


def _leaning(now: Situation) -> list[Belief]:
    """The beliefs about objectives that lean on a cheaper oracle."""
    return [
        belief
        for goal, belief in zip(now.problem.goals, now.beliefs.goals, strict=True)
        if not goal.is_constraint and isinstance(belief, Belief) and len(belief.chain) > 1
    ]


def _control(now: Situation) -> list[int]:
    """A candidate whose cheap value is unlike those confirmed so far, if one is needed.

    Without it, a cheap oracle that points the wrong way would pass for one with an offset.
    """
    problem = now.problem
    for belief in _leaning(now) if now.config.fidelity.kind != "gate" else ():
        if (below := belief.below) and belief.link.untested:
            key = below.name, below.oracle
            cheap = now.inputs.tamed[key] if isinstance(below, Known) else problem.column(*key)
            away = np.abs(cheap - np.nanmean(cheap[belief.rows])) / np.nanstd(cheap)
            rows = np.flatnonzero(problem.eligible(problem.last) & (away > SPAN + 0.3))
            if len(rows):
                return [int(rows[now.worth(rows).argmax()])]
    return []
