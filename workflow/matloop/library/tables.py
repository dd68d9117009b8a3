"""The one reader of users' tables: CSV, TSV and Excel, as people save them."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from matloop.config.library import MAX_CANDIDATES
from matloop.errors import InputError
from matloop.library.cells import HEAD, SAVE_AS, Row, header_position, sheet_rows, text_rows
from matloop.library.columns import decimal_marks, loose

FOOTERS = ("total", "totals", "grand total", "sum", "mean", "average")


def read_table(path: Path, sheet: str | None = None) -> pd.DataFrame:
    """Every cell as text, indexed by line number. Use `column` and `numbers` on the result.

    There is always a column `id`. Where the file has none, its rows are `row-1`, `row-2` and so on,
    and `attrs["numbered"]` is true. Ids may repeat or be empty.
    """
    path = Path(path)
    excel = path.suffix.lower() in (".xlsx", ".xlsm")
    try:
        header, table = _under_header(sheet_rows(path, sheet) if excel else text_rows(path), path)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: {SAVE_AS}") from None
    except (BadZipFile, KeyError):
        raise InputError(f"{path} is damaged, or is no Excel workbook: {SAVE_AS}") from None
    except (OSError, EOFError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None

    ids = [name for name in table.columns if loose(name) == "id"]
    if len(ids) > 1:
        raise InputError(f"{path} has two id columns: rename one")
    marks = decimal_marks(table.head(HEAD).drop(columns=ids).to_numpy().ravel())
    if ids:
        table = table.rename(columns={ids[0]: "id"})
    else:
        table.insert(0, "id", [f"row-{number + 1}" for number in range(len(table))])
    table.attrs = {
        "path": str(path),
        "header": header,
        "numbered": not ids,
        "marks": {"."} if excel else marks,
    }
    return table


def _under_header(rows: Iterator[Row], path: Path) -> tuple[int, pd.DataFrame]:
    """The header's line, and the table under it."""
    head = [row for row in islice(rows, HEAD) if not _is_comment(row[1])]
    if not head:
        raise InputError(f"{path} is empty")
    position = header_position(head)
    header_line, header = head[position]
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            raise InputError(f"{path} has {count} columns called '{name}': rename all but one")
    body = {}
    for line, cells in chain(head[position + 1 :], rows):
        if cells != header and not _is_comment(cells):  # joined files repeat their header
            body[line] = cells if len(cells) == len(header) else _fitted(cells, header, path, line)
        if len(body) > MAX_CANDIDATES:
            raise InputError(f"{path} has more rows than the limit of {MAX_CANDIDATES:,}")
    table = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)
    while len(table) and _ends_in_footer(table):
        table = table.iloc[:-1]
    return header_line, table.loc[:, table.columns != ""]


def _ends_in_footer(table: pd.DataFrame) -> bool:
    """A word such as mean is a category if the rows above use it too."""
    first, label = next((at, cell) for at, cell in enumerate(table.iloc[-1]) if cell)
    return loose(label) in FOOTERS and not table.iloc[:-1, first].eq(label).any()


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "```")) and not any(cells[1:])


def _fitted(cells: list[str], header: list[str], path: Path, line: int) -> list[str]:
    if any(cells[len(header) :]):
        raise InputError(
            f"{path}, line {line}: {len(cells)} cells under {len(header)} headers. "
            "Put quotation marks around a value that holds the separator."
        )
    return (cells + [""] * len(header))[: len(header)]
