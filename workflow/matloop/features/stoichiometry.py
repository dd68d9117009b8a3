"""The sites of bare formulas that are all written to one pattern, such as ABX3."""

from itertools import pairwise

import numpy as np

from matloop.config.elements import ELEMENTS
from matloop.features.compositions import Compositions

AGREEMENT = 0.9
"""The share of the formulas that must end a term where a site ends. Ac2O3 is an ABO3 too."""
SLACK = 0.005
"""Of a formula's atoms, for amounts that are rounded, as in Ca0.33Sr0.33Ba0.33TiO3."""
SAMPLE = 2_000
SYMBOLS = np.array(["", *ELEMENTS])


def site_shares(written: Compositions) -> list[np.ndarray]:
    """For each site, the share of it that each term fills. Empty if there is no pattern."""
    cuts = _cuts(written[:: len(written) // SAMPLE + 1])
    if not cuts:
        return []
    edges = np.pad(written.fractions.cumsum(axis=1), [(0, 0), (1, 0)])
    bounds = [_nearest(edges, cut) for cut in (0.0, *cuts, 1.0)]
    sites = [np.diff(edges.clip(start, end)) / (end - start) for start, end in pairwise(bounds)]
    # If only one site varies, the composition says it all, and more columns only dilute it.
    varying = sum(np.ptp((site * written.numbers).sum(axis=1)) > 1e-6 for site in sites)
    return sites if varying > 1 else []


def _cuts(written: Compositions) -> list[float]:
    """The shares of the atoms after which nearly every formula goes on to another element."""
    before, after = SYMBOLS[written.numbers[:, :-1]], SYMBOLS[written.numbers[:, 1:]]
    changes = (before != after) & (written.fractions[:, 1:] > 0)
    edges = written.fractions.cumsum(axis=1)[:, :-1]
    places, counts = np.unique(edges[changes].round(6), return_counts=True)
    cuts: list[float] = []
    for place in places[np.argsort(-counts, kind="stable")][: edges.shape[1]]:
        there = changes & (np.abs(edges - place) < SLACK)
        common = there.any(axis=1).mean() >= AGREEMENT
        new = all(abs(place - other) > 2 * SLACK for other in (0, *cuts, 1))
        if common and new and not _alphabetical(before[there], after[there]):
            cuts.append(place)
    return sorted(cuts)


def _alphabetical(before: np.ndarray, after: np.ndarray) -> bool:
    """Then an element's place depends on the others' initials, and tells nothing of its site."""
    return bool((before < after).all() and np.isin(before, after).any())


def _nearest(edges: np.ndarray, cut: float) -> np.ndarray:
    """Each row's own edge at this cut, so that rounding spills nothing on to the next site."""
    own = np.take_along_axis(edges, np.abs(edges - cut).argmin(axis=1, keepdims=True), axis=1)
    return np.where(np.abs(own - cut) < SLACK, own, cut)
