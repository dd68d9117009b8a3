"""The chance that a calculation gives an answer."""

from typing import Any

import numpy as np
from scipy.special import log_ndtr

from matloop.search.learning.inputs import Inputs
from matloop.search.problem import Problem
from matloop.search.surrogates.censored import CensoredGP
from matloop.search.surrogates.layout import Layout

MOST = 1000  # results to learn from: the time grows with their cube


def learn_failures(
    problem: Problem, inputs: Inputs, layout: Layout, seed: int
) -> tuple[CensoredGP | None, dict[str, Any]]:
    """A GP that is above zero where success is likely, and its diagnostics, if anything failed."""
    rows, worked = _outcomes(problem)
    # At random, since favouring the failures would overstate their chance.
    some = np.sort(np.random.default_rng(seed).permutation(len(rows))[:MOST])
    rows, worked = rows[some], worked[some]
    if worked.all():
        return None, {}
    classifier = CensoredGP(None, layout, seed)
    classifier.fit(inputs.matrix(rows), np.zeros(len(rows)), sides=np.where(worked, 1.0, -1.0))
    chance = np.exp(log_success(*classifier.held_out))
    figures = {
        "results": len(rows),
        "failed": int((~worked).sum()),
        "brier_score": float(np.mean((chance - worked) ** 2)),
    }
    return classifier, {"failures": figures}


def log_success(mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    """From the classifier's forecast."""
    return log_ndtr(mean / std)


def _outcomes(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The candidates tried so far, and whether the dearest oracle that tried them answered."""
    outcome: dict[int, bool] = {}
    for oracle, evidence in enumerate(problem.evidence):
        if evidence.selectable and not (evidence.screened and oracle < problem.last):
            worked = set(evidence.rows[~evidence.failed])
            # A cheap success says little about a dearer calculation.
            tried = evidence.rows if oracle == problem.last else evidence.rows[evidence.failed]
            outcome |= {int(row): row in worked for row in tried}
    return np.array(list(outcome), int), np.array(list(outcome.values()), bool)
