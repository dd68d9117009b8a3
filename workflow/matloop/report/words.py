"""Numbers, goals and lists as text."""

import math
from collections.abc import Iterable

from matloop.config.goals import Constraint, Objective

HOURS = "core-hours"


def number(value: float | None, digits: int = 4, padded: bool = False) -> str:
    """`padded` keeps the trailing zeros, so that a column lines up."""
    if value is None or not math.isfinite(value):
        return "–"
    if isinstance(value, int) or 10**digits <= abs(value) + 0.5 < 1e9:
        return f"{value:,.0f}"
    return f"{value:{'#' * padded}.{digits}g}".removesuffix(".") if value else "0"


def digits(value: float | None, error: float | None) -> int:
    """The significant digits of a value that reach to the second of its error, at most four."""
    if not (value and error and math.isfinite(value / error)):
        return 4
    places = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return min(max(places, 1), 4)


def label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(values: Iterable[float], digits: int = 6) -> str:
    """Such as `30 to 60`."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(end, digits) for end in (ordered[0], ordered[-1])))


def listed(items: Iterable[str]) -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def wish(name: str, rule: Objective | Constraint, unit: str) -> str:
    """Such as `band_gap close to 1.4 eV`."""
    if isinstance(rule, Objective):
        if rule.goal:
            return f"{name} as {'low' if rule.goal == 'minimize' else 'high'} as possible"
        low, high = rule.between or (None, None)
    else:
        low, high = rule.min, rule.max
    if low is not None and high is not None:
        text = f"between {low:g} and {high:g}"
    elif isinstance(rule, Objective):
        text = f"close to {rule.target:g}"
    else:
        text = f"at most {high:g}" if low is None else f"at least {low:g}"
    return f"{name} {text} {unit}".rstrip()


def columns(rows: list[list[str]]) -> list[str]:
    """Indented lines, with the cells aligned."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
