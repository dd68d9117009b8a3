"""Chemical formulas. They live here so that a config is checked without importing ASE."""

import re
import unicodedata
from functools import lru_cache

from matloop.config.base import suggest

ELEMENTS = tuple(
    """H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se
    Br Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy
    Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf
    Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og""".split()  # noqa: SIM905
)
NUMBER = {symbol: number for number, symbol in enumerate(ELEMENTS, start=1)}
MOLECULES = {"MA": {"C": 1, "N": 1, "H": 6}, "FA": {"C": 1, "N": 2, "H": 5}}
"""Methylammonium and formamidinium."""

_SPECIES = frozenset((*ELEMENTS, *MOLECULES))
SYMBOL = r"[MF]A(?![a-z])|[A-Z][a-z]*"
_AMOUNT = r"\d+/[1-9]\d*|\d+\.\d+|\.\d+|\d+"
_TOKEN = re.compile(rf"({SYMBOL}|[)\]}}])\s*({_AMOUNT})?|([(\[{{])|(\S)")
_ADDUCT = re.compile(rf"\s*({_AMOUNT})?(.*)", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_MISLEADING = {
    r"(?<=[A-Za-z])\((I{2,3}|IV|VI+|[IV](?!\)[\d.]))\)": "leave out the oxidation state",
    r"(?<!\D0)\.\d+\s*H2O\s*$": "write a hydrate with a raised dot, as in CuSO4·5H2O",
}
"""Text that would be read as another compound: Fe(III) is no iodide, and O4.5 is not meant."""
_VARIABLE = r"\(([^()]*[a-z][^()]*)\)"
_SHARE = re.compile(rf"\s*({SYMBOL})\s*(?:({_AMOUNT})|{_VARIABLE})?\s*")


def plain_formula(text: str) -> str:
    """The formula with ordinary digits in place of subscripts, and no spaces."""
    return "".join(_ascii(text).split())


def _ascii(text: str) -> str:
    if text.isascii():
        return text
    charges = re.sub("[⁰¹²³⁴-⁹]*[⁺⁻]", "", text)  # else NFKC would turn Fe³⁺ into three atoms
    return unicodedata.normalize("NFKC", charges).replace("⁄", "/").replace("−", "-")


def count_elements(formula: str) -> dict[str, float]:
    """The amount of each element, in the order of first appearance."""
    total: dict[str, float] = {}
    for part in re.split("[·•∙⋅]", _ascii(formula)):  # as in CuSO4·5H2O
        amount, rest = _ADDUCT.findall(part)[0]
        for pattern, fix in _MISLEADING.items():
            if re.search(pattern, rest):
                raise ValueError(fix)
        _add(total, _count(rest), _number(amount))
    total = {element: amount for element, amount in total.items() if amount}
    if not total:
        raise ValueError("it names no element")
    return total


def _count(formula: str) -> dict[str, float]:
    groups: list[dict[str, float]] = [{}]
    closers = []
    for symbol, amount, opening, other in _TOKEN.findall(formula):
        if opening:
            groups.append({})
            closers.append(_CLOSING[opening])
        elif other:
            raise ValueError(f"'{other}' is out of place")
        elif symbol[0].isalpha():
            _add(groups[-1], MOLECULES.get(_known(symbol), {symbol: 1}), _number(amount))
        elif closers and closers.pop() == symbol:
            _add(groups[-2], groups.pop(), _number(amount))
        else:
            raise ValueError("its brackets do not match")
    if closers:
        raise ValueError("its brackets do not match")
    return groups[0]


def _add(total: dict[str, float], part: dict, times: float) -> None:
    for element, amount in part.items():
        total[element] = total.get(element, 0.0) + amount * times


def _number(text: str) -> float:
    above, _, below = text.partition("/")
    return float(above or 1) / float(below or 1)


def _known(symbol: str) -> str:
    if symbol not in _SPECIES:
        hint = suggest(symbol, sorted(_SPECIES))
        hint = hint if hint.endswith("?") else "use the elements' symbols, MA or FA"
        raise ValueError(f"unknown element '{symbol}': {hint}")
    return symbol


def variables(occupant: str) -> list[str]:
    """The fractions that are left open in an occupant, such as x in Pb(1-x)Sn(x)."""
    return sorted(set(re.findall("[a-z]", "".join(re.findall(_VARIABLE, occupant)))))


@lru_cache(maxsize=4096)
def shares(occupant: str, **fractions: float) -> dict[str, float]:
    """Who sits on a site, in shares that sum to one: Pb, MA, Pb0.5Sn0.5, O2N or Pb(1-x)Sn(x)."""
    text = _ascii(occupant)
    if text.isalpha():  # so that CS and NA are not taken for alloys
        return {_known(text): 1.0}
    if _SHARE.sub("", text) or not text:
        raise ValueError(
            f"cannot read '{occupant}': write an element, MA, FA, or an alloy such as Pb0.5Sn0.5 "
            "or Pb(1-x)Sn(x), with no charges"
        )
    found: dict[str, float] = {}
    for symbol, amount, expression in _SHARE.findall(text):
        share = _evaluate(expression, fractions) if expression else _number(amount)
        _add(found, {_known(symbol): 1}, share)
    total = sum(found.values())
    if round(total) < 1 or abs(total / round(total) - 1) > 0.011:
        raise ValueError(
            f"the fractions in '{occupant}' sum to {total:g}: a site must be fully occupied"
        )
    return {symbol: share / total for symbol, share in found.items()}


def _evaluate(expression: str, fractions: dict[str, float]) -> float:
    """A sum such as 1-x-y or 3-3x."""
    term = re.compile(rf"([+-]?)(?=[\w.])({_AMOUNT})?([a-z])?")
    text = expression.replace(" ", "")
    if term.sub("", text):
        raise ValueError(f"cannot read the fraction '{expression}': write it like x or 1-x")
    if unset := [name for name in re.findall("[a-z]", text) if name not in fractions]:
        raise ValueError(f"the fraction {unset[0]} needs a value")
    return sum(
        (-1 if sign == "-" else 1) * _number(amount) * fractions.get(name, 1)
        for sign, amount, name in term.findall(text)
    )
