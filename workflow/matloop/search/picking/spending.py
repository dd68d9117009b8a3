"""What may still be spent, and on which oracle."""

import numpy as np

from matloop.config.search import SearchConfig
from matloop.search.problem import Problem

STEP = 10.0  # how much dearer an oracle is taken to be than the one before, until it is paid
# The most that cheap oracles may cost, as a share of the campaign's planned cost.
UNPROVEN, PROVEN, MOST = 0.07, 0.14, 0.7
EARNED = 0.03  # by each dear result that bears a cheap oracle out


def _prices(problem: Problem, left: float) -> np.ndarray:
    """The expected cost of a call of each oracle. A mere guess never bars a first call."""
    price = np.array([evidence.nominal_cost for evidence in problem.evidence], float)
    for oracle, evidence in enumerate(problem.evidence):
        if (evidence.costs > 0).any():
            price[oracle] = evidence.costs[evidence.costs > 0].mean()
    known = np.flatnonzero(np.isfinite(price))
    for oracle in np.flatnonzero(~np.isfinite(price)).tolist():
        nearest = known[np.abs(known - oracle).argmin()] if len(known) else None
        guess = 0.0 if nearest is None else price[nearest] * STEP ** (oracle - nearest)
        price[oracle] = min(guess, max(left, 0) / 2)
    return price


class Spending:
    """Keeps count while a batch is filled. `trusted` are the oracles that results bear out."""

    def __init__(
        self, problem: Problem, config: SearchConfig, cost_left: float | None, trusted: set[int]
    ) -> None:
        self.config, self.last, self.trusted = config, problem.last, trusted
        self.left = np.inf if cost_left is None else cost_left * (1 + 1e-9)
        self.price = _prices(problem, self.left)
        self.cheap = [
            oracle
            for oracle, evidence in enumerate(problem.evidence[:-1])
            if evidence.selectable and not evidence.screened and config.fidelity.kind != "single"
        ]
        """The oracles that may be picked in place of the last."""
        self.calls = [len(e.rows) + len(e.pending) for e in problem.evidence]
        self.spent = [
            evidence.costs.sum() + len(evidence.pending) * price
            for evidence, price in zip(problem.evidence, self.price, strict=True)
        ]

    def allows(self, oracle: int) -> bool:
        """A cheap call must leave enough to confirm its result."""
        config, price = self.config, self.price
        if oracle == self.last:
            return bool(price[oracle] <= self.left)
        planned = min(
            config.max_cost or np.inf, config.calls * price[-1] if config.calls else np.inf
        )
        share = UNPROVEN
        if oracle in self.trusted:
            # A budget in calls says nothing of what the user would spend on cheap ones.
            leave = config.max_cost or config.fidelity.kind == "gate"
            share = min(UNPROVEN + EARNED * self.calls[self.last], MOST) if leave else PROVEN
        most = config.fidelity.cheap_calls * (self.calls[self.last] + config.batch)
        return bool(
            price[oracle] + price[-1] <= self.left
            and sum(self.spent[k] for k in self.cheap) + price[oracle] <= share * planned
            and sum(self.calls[k] for k in self.cheap) < most
        )

    def pay(self, oracle: int) -> None:
        self.left -= self.price[oracle]
        self.spent[oracle] += self.price[oracle]
        self.calls[oracle] += 1
