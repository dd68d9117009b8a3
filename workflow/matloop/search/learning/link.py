"""Which cheaper value a property leans on, and how far that predicts it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from matloop.search.problem import Key, Problem

DOUBT = 0.3  # the prior deviation of the slope, and of the error as a share of the cheap spread
SPAN = 1.5  # the range of cheap values, in their deviations, over which pairs test the slope


@dataclass(frozen=True)
class Link:
    slope: float = 1.0
    proven: bool = False
    """The cheap value is seen to explain a good share of the variance over the library."""
    untested: bool = False
    """The oracles disagree, and the pairs are too alike to tell a bias from no relation."""


def sources(problem: Problem, known: set[Key], screens: bool) -> dict[Key, Key | None]:
    """Each property to model, and the cheaper one that it leans on. Only with `screens` may that
    be a screen's value of another property."""
    found: dict[Key, Key | None] = {}
    for goal in problem.goals:
        key: Key | None = problem.key_of(goal)
        while key and key not in known and key not in found:
            found[key] = _source(problem, key, screens)
            key = found[key]
    return found


def _source(problem: Problem, key: Key, screens: bool) -> Key | None:
    """The same property at the next cheaper oracle, or else the best of its other properties."""
    cheaper = [
        (name, oracle)
        for oracle in reversed(range(key[1]))
        for name, values in problem.evidence[oracle].values.items()
        if np.isfinite(values).any()
    ]
    if same := [other for other in cheaper if other[0] == key[0]]:
        return same[0]
    rows, dear, _ = problem.evidence[key[1]].measured(key[0])
    best, strongest = None, 0.0
    for other in cheaper:
        if problem.evidence[other[1]].screened and not screens:
            continue
        column = problem.column(*other)
        both = np.isfinite(column[rows])
        if link(column[rows][both], dear[both], np.nanstd(column)).proven:
            strength = abs(np.corrcoef(column[rows][both], dear[both])[0, 1])
            best, strongest = (other, strength) if strength > strongest else (best, strongest)
    return best


def link(cheap: np.ndarray, dear: np.ndarray, spread: float) -> Link:
    """Regress the dear values on the cheap, leaning to a slope of 1 if they move together and
    otherwise to 0.

    Only promising candidates reach the dear oracle, so the pairs span a narrow range and
    correlate badly even when the cheap oracle is good. Their scatter is therefore judged against
    `spread`, the deviation of all cheap values.
    """
    if not len(dear) or not spread:
        return Link()
    agree = np.median(np.abs(dear - cheap)) < DOUBT * spread
    spanned = np.ptp(cheap) >= SPAN * spread
    slope, error, scatter = 1.0, np.inf, 0.0
    if np.ptp(cheap) > 0 and (len(dear) > 2 or spanned):
        x, y, freedom = cheap - cheap.mean(), dear - dear.mean(), len(dear) - 2
        slope = x @ y / (x @ x)
        scatter = np.sqrt(((y - slope * x) ** 2).sum() / freedom) if freedom else DOUBT * spread
        error = scatter / np.sqrt(x @ x)
    parallel = spanned and 0.6 < slope < 1.7 and scatter < 2 * DOUBT * spread
    surely = abs(slope) - stdtrit(len(dear) - 2, 0.99) * error if len(dear) > 2 else 0.0
    # Later on the search steers both values into the same range, and agreement proves little.
    proven = bool((agree and len(dear) <= 3) or parallel or surely * spread > 0.7 * scatter)
    if not proven and len(dear) > 1 and np.std(dear - cheap, ddof=1) > 2 * DOUBT * spread:
        return Link(float(slope) if surely > 0 else 0.0)
    doubt = max(DOUBT**2, (slope - 1) ** 2 - error**2)
    slope = 1 + (slope - 1) * doubt / (doubt + error**2)
    return Link(float(slope), proven, not (proven or spanned or agree))
