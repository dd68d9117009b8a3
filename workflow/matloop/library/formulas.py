"""Reading and writing chemical formulas."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from math import gcd

from matloop.config.elements import ELEMENTS, NUMBER, SYMBOL, count_elements
from matloop.errors import InputError

NOBLE_GASES = (0, 2, 10, 18, 36, 54, 86, 118)


def parse_formula(text: str) -> dict[str, float]:
    """The amount of each element in a formula such as MAPbI₃, Ca3(PO4)2 or LiNi1/2Mn1/2O2."""
    try:
        return count_elements(text)
    except ValueError as error:
        raise InputError(f"cannot read the formula '{text}': {error}") from None


def elements_in(formulas: Iterable[str]) -> tuple[str, ...]:
    """Those of valid formulas, in alphabetical order."""
    symbols = set(re.findall(SYMBOL, " ".join(formulas)))
    return tuple(sorted({element for symbol in symbols for element in count_elements(symbol)}))


def formula_units(
    amounts: Mapping[str, float], formula: Mapping[str, float], tolerance: float
) -> float:
    """How many times these amounts hold the formula, or zero if they are another compound."""
    if amounts.keys() != formula.keys():
        return 0.0
    units = sum(amounts.values()) / sum(formula.values())
    agree = all(abs(amounts[symbol] / (units * n) - 1) < tolerance for symbol, n in formula.items())
    return units if agree else 0.0


def same_composition(first: str, second: str) -> bool:
    return first == second or formula_units(parse_formula(first), parse_formula(second), 1e-3) > 0


def write_formula(amounts: Iterable[tuple[str, float]]) -> str:
    return "".join(f"{symbol}{'' if n == 1 else f'{round(n, 4):g}'}" for symbol, n in amounts)


def reduced_formula(atomic_numbers: Iterable[int]) -> str:
    """The smallest formula unit."""
    counts = Counter(ELEMENTS[number - 1] for number in atomic_numbers)
    units = gcd(*counts.values())
    return write_formula((symbol, counts[symbol] // units) for symbol in sorted(counts, key=rank))


@cache
def rank(symbol: str) -> tuple[float, int]:
    """IUPAC's order in a formula, as in LiFePO4: by group, and the heaviest of a group first."""
    number = NUMBER[symbol]
    period = bisect_left(NOBLE_GASES, number)
    from_start, to_end = number - NOBLE_GASES[period - 1], NOBLE_GASES[period] - number
    if symbol == "H":
        return 15.5, -number
    return (from_start if from_start <= 2 and to_end else max(18 - to_end, 2.5)), -number
