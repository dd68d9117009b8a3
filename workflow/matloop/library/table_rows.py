"""The rows of a library's table: their ids, their inputs and their sites, and nothing else."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from matloop.config.elements import plain_formula, shares
from matloop.config.library import LibraryConfig
from matloop.config.sites import check_room
from matloop.errors import InputError
from matloop.library.builder import Builder
from matloop.library.columns import (
    at_line,
    column,
    find_column,
    loose,
    matching,
    not_a_number,
    try_numbers,
)
from matloop.library.formulas import parse_formula
from matloop.library.frames import map_distinct
from matloop.library.substitutions import sources

Problems = dict[int, str]
"""Why a line is left out."""


def formula_column(inputs: pd.DataFrame) -> str | None:
    """The column called formula, or else the first with a name such as pretty_formula."""
    names = filter(_holds_formulas, inputs.columns)
    return min(names, key=lambda name: loose(name) != "formula", default=None)


def _holds_formulas(name: str) -> bool:
    return "formula" in loose(name).split() or loose(name) == "composition"


def read_inputs(table: pd.DataFrame, config: LibraryConfig, problems: Problems) -> pd.DataFrame:
    names = [name for pattern in config.inputs for name in matching(table, pattern)]
    columns = {name: _input(table, name, problems) for name in dict.fromkeys(names)}
    inputs = pd.DataFrame(columns, index=table.index)
    if names:
        note(table, (inputs == "").all(axis=1), "its inputs are empty", problems)
    return inputs


def note(table: pd.DataFrame, rows: pd.Series | np.ndarray, cause: str, problems: Problems) -> None:
    for line in table.index[rows]:
        problems.setdefault(line, at_line(table, line, cause))


def _input(table: pd.DataFrame, name: str, problems: Problems) -> np.ndarray:
    cells = column(table, name)
    if _holds_formulas(name) and not _mostly_numbers(table, name):
        return _converted(table, name, _formula, problems)
    if find_column(table, name) == "id" or not _mostly_numbers(table, name):
        return _categories(cells)
    values, unread = try_numbers(table, name)
    for line, text in cells[unread].items():
        problems.setdefault(line, at_line(table, line, not_a_number(text, name)))
    note(table, np.isnan(values), f"{name} is empty", problems)
    return values


def _categories(cells: pd.Series) -> np.ndarray:
    """Beside water, WATER is water. Case still tells Co from CO, and benzene from cyclohexane."""
    words = {text for text in cells.unique() if len(text) > 3 and text.isalpha() and text.islower()}

    def spelling(text: str) -> str:
        word = unicodedata.normalize("NFKC", text).lower().rstrip(".")
        return word if word in words else text

    return map_distinct(cells, spelling if words else str)


def _mostly_numbers(table: pd.DataFrame, name: str) -> bool:
    """A slip in a column of numbers spoils its row, and does not turn the rest into categories."""
    cells = column(table, name)
    cells = cells[cells != ""]
    sample = cells.iloc[:: len(cells) // 1000 + 1].to_frame(name)
    sample.attrs = table.attrs
    values, unread = try_numbers(sample, name)
    return bool(np.isfinite(values).sum() > 2 * unread.sum())


def _formula(text: str) -> str:
    parse_formula(text)
    return plain_formula(text)


def _converted(
    table: pd.DataFrame, name: str, convert: Callable[[str], str], problems: Problems
) -> np.ndarray:
    cells = column(table, name)
    causes = {}

    def attempt(text: str) -> str:
        try:
            return convert(text)
        except (InputError, ValueError) as error:
            causes[text] = str(error) if text else f"{name} is empty"
            return ""

    converted = map_distinct(cells, attempt)
    for line, text in cells[cells.isin(causes)].items():
        problems.setdefault(line, at_line(table, line, causes[text]))
    return converted


def read_sites(
    table: pd.DataFrame, config: LibraryConfig, builder: Builder, problems: Problems
) -> pd.DataFrame:
    sites = pd.DataFrame(index=table.index)
    for site, name in sources(config, builder).items():

        def realise(occupant: str, site: str = site) -> str:
            check_room(config.prototype, site, occupant)
            return builder.realised(site, shares(plain_formula(occupant)))

        if name in config.sites:
            sites[site] = realise(config.sites[name][0])
        else:
            sites[site] = _converted(table, config.site_columns[name], realise, problems)
    return sites
