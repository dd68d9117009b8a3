"""Ammonium and organic cations, found by their atoms, so that no spelling hides them."""

import numpy as np

from matloop.config.elements import NUMBER
from matloop.features.compositions import Compositions

ORGANIC = [NUMBER[symbol] for symbol in ("C", "N", "H")]


def as_ions(compounds: Compositions) -> Compositions:
    """With each such cation as one Cs: a large ion, whose own bonds are no band edge.

    The terms keep their places, and a cation's atoms share its weight.
    """
    numbers, fractions = compounds.numbers, compounds.fractions
    if not (numbers == NUMBER["H"]).any():
        return compounds
    carbon, nitrogen, hydrogen, oxygen = (
        compounds.mean(numbers == number) for number in (*ORGANIC, NUMBER["O"])
    )
    # An alkylammonium has one charge for each N, and formamidinium and guanidinium one for each C.
    # With oxygen and no carbon, N and H may as well be a nitrate and its water.
    cations = np.where(carbon > 0, np.minimum(carbon, nitrogen), nitrogen * (oxygen == 0))
    # Cyanides, amides and ammines have less hydrogen than NH4 and C(NH2)3.
    found = (cations > 0) & (hydrogen > 0.99 * np.maximum(4 * cations, 2 * nitrogen))
    inside = found[:, None] & np.isin(numbers, ORGANIC)
    weight = cations / np.where(found, carbon + nitrogen + hydrogen, 1)
    shares = np.where(inside, fractions * weight[:, None], fractions)
    return Compositions(np.where(inside, NUMBER["Cs"], numbers), shares / shares.sum(1)[:, None])
