"""Finding a column of a table from `read_table`, and reading it as numbers."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from matloop.config.base import suggest
from matloop.errors import InputError

MISSING = frozenset(
    {"", "nan", "na", "n/a", "n.a.", "#n/a", "null", "none", "-", "--", "–", "—", "?"}
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 and 1,234 may be a thousand or one
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?((\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?"
        rf"|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+([{mark}]\d*)?)"
    )
    for mark, thousands in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("−–－\u00a0\u202f\u2009’．，", "---   '.,")


def loose(name: str) -> str:
    """A header, whatever its letter case, spaces and punctuation."""
    return _spaced(name).strip()


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).casefold()


def matching(table: pd.DataFrame, pattern: str) -> list[str]:
    """The headers that a pattern such as z_* names. Any other name stands for itself."""
    if "*" not in pattern or pattern in table.columns:
        return [pattern]
    wanted = ".*".join(re.escape(_spaced(part)) for part in pattern.split("*"))
    found = [name for name in table.columns.drop("id") if re.fullmatch(wanted, _spaced(name))]
    return found or [pattern]


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """The header that means `name`, whatever its letter case and spaces, if there is one."""
    if name in table.columns:
        return name
    found = [header for header in table.columns if loose(header) == loose(name)]
    if len(found) > 1:
        raise InputError(f"{table.attrs['path']}: '{name}' could be '{found[0]}' or '{found[1]}'")
    return found[0] if found else None


def column(table: pd.DataFrame, name: str) -> pd.Series:
    """A column as text."""
    header = find_column(table, name)
    if header is None:
        hint = suggest(name, table.columns)
        raise InputError(
            f"{table.attrs['path']} has no column '{name}' in line {table.attrs['header']}, "
            f"which was read as its header: {hint}"
        )
    return table[header]


def numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    """A column as floats, with NaN for an empty cell."""
    values, unread = try_numbers(table, name)
    if unread.any():
        line = table.index[unread][0]
        raise InputError(at_line(table, line, not_a_number(column(table, name)[line], name)))
    return values


def at_line(table: pd.DataFrame, line: int, cause: str) -> str:
    return f"{table.attrs['path']}, line {line}: {cause}"


def not_a_number(text: str, name: str) -> str:
    return f"'{text}' under {name} is not a number: write one like 1234.5, with no unit"


def try_numbers(table: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A column as floats, and which of its cells hold something else."""
    cells = column(table, name)
    texts = cells.to_numpy()
    if "," not in table.attrs["marks"] and not re.search(r"[^-+.\deE]", "".join(texts)):
        with suppress(ValueError):  # the usual case, at ten times the speed
            values = np.where(texts == "", "nan", texts).astype(float)
            return _without_infinities(values)
    codes, distinct = pd.factorize(texts)
    mark = _decimal_mark(table, name, distinct)
    return _without_infinities(np.array([_number(text, mark) for text in distinct])[codes])


def _without_infinities(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.where(np.isinf(values), np.nan, values), np.isinf(values)


def _number(text: str, mark: str) -> float:
    """Infinity stands for text that is no number."""
    if text.casefold() in MISSING:
        return np.nan
    text = text.translate(_TYPOGRAPHY)
    if not _WRITTEN[mark].fullmatch(text):
        return np.inf
    return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))


def _is_either(text: str) -> bool:
    return bool(_EITHER.fullmatch(text.translate(_TYPOGRAPHY)))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells use beyond doubt."""
    marks = set()
    for text in texts:
        if ("," in text or "." in text) and not _is_either(text):
            marks |= {mark for mark in ".," if np.isfinite(_number(text, mark))}
    return marks


def _decimal_mark(table: pd.DataFrame, name: str, texts: np.ndarray) -> str:
    own = decimal_marks(texts)
    mark = "," if (own or table.attrs["marks"]) == {","} else "."
    if len(own) > 1:
        doubtful = [text for text in texts if "," in decimal_marks([text])]
    else:  # 1.234 beside decimal commas may be a thousand, or a slip of the hand
        doubtful = [text for text in texts if mark not in text and _is_either(text)]
    if not doubtful:
        return mark
    line = table.index[column(table, name) == doubtful[0]][0]
    fix = "Use one decimal mark throughout, and no thousands separator."
    raise InputError(at_line(table, line, f"'{doubtful[0]}' under {name} is ambiguous. {fix}"))
