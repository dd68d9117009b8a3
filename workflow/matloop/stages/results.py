"""The results table and the ranking. Both are derived from the ledger, and are disposable."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from matloop.properties import COLUMNS
from matloop.search.ranking import rank
from matloop.stages.campaign import Campaign
from matloop.stages.problem import goals
from matloop.store.files import write_text
from matloop.store.keys import Json
from matloop.store.ledger import Entry

FORMULA = re.compile(r"(?!-[\d.]+\Z)\s*[=+@-]")
"""How a spreadsheet's formula begins, unless it is a negative number."""


def rows(campaign: Campaign) -> list[Json]:
    """One for each candidate and oracle that has an answer."""
    methods = {member.name: member.oracle.describe() for member in campaign.members}
    answered = [entry for entry in campaign.history if entry.status != "pending"]
    listed = [(entry, entry.oracle, methods[entry.oracle]) for entry in answered]
    foreign = campaign.history.foreign.values()
    listed += [(entry, "imported", "imported, with other settings") for entry in foreign]
    return [
        {_header(name): cell for name, cell in _cells(campaign, entry).items()}
        | {
            "id": campaign.id_of(entry),
            "formula": entry.candidate.formula,
            "round": entry.round,
            "oracle": oracle,
            "status": entry.status,
            "reason": entry.reason,
            "cached": entry.cached,
            "cost": entry.cost,
            "method": method,
        }
        for entry, oracle, method in sorted(listed, key=lambda item: item[0].round)
    ]


def _cells(campaign: Campaign, entry: Entry) -> Json:
    """Parameters are among them, since unlike a table's inputs they stand nowhere else."""
    inputs = entry.candidate.inputs if campaign.config.library.parameters else {}
    errors = {f"{name}_error": error for name, error in entry.errors.items()}
    return inputs | entry.notes | errors | entry.values


def _header(name: str) -> str:
    return f"{name}_value" if name in COLUMNS else name


def columns(campaign: Campaign, table: Iterable[Json]) -> list[str]:
    """The goals come first among the properties, and numbers before text."""
    seen = {name: isinstance(value, str) for row in table for name, value in row.items()}
    named = [_header(name) for name, _ in campaign.config.goals]
    return list(
        dict.fromkeys(
            [
                *(name for name in COLUMNS if name != "method"),
                *named,
                *sorted(seen, key=seen.__getitem__),
            ]
        )
    )


def as_csv(names: Sequence[str], table: Iterable[Json]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, names))
    writer.writerows([inert(row.get(name)) for name in names] for row in table)
    return text.getvalue()


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def write_table(campaign: Campaign) -> None:
    table = rows(campaign)
    write_text(campaign.setup.results / "results.csv", as_csv(columns(campaign, table), table))
    if any(member.oracle.rule == "manual" for member in campaign.members):
        write_text(campaign.setup.results / "ask.csv", order_form(campaign))


def order_form(campaign: Campaign) -> str:
    """The measurements that are awaited, with empty cells to fill in and tell."""
    table = [
        {"id": candidate.id, "formula": candidate.formula, "oracle": entry.oracle}
        | candidate.inputs
        | dict.fromkeys((*campaign.by_name[entry.oracle].wanted, "failure"))
        for entry in campaign.awaited()
        for candidate in [campaign.candidate(entry)]
    ]
    used = (name for row in table for name, cell in row.items() if cell != "")
    return as_csv(list(dict.fromkeys(["id", *used])), table)


@dataclass(frozen=True)
class Standing:
    entry: Entry
    """At the last oracle."""
    values: dict[str, float]
    """Of each goal, by the oracle whose value counts."""
    feasible: bool
    hit: bool
    front: int


def standings(campaign: Campaign) -> list[Standing]:
    """The candidates that the last oracle has answered for, best first."""
    entries = campaign.history.entries
    done = [entry for entry in entries[campaign.last.name].values() if entry.status == "ok"]
    if not done:
        return []
    table = []
    for name, rule in campaign.config.goals:
        source = entries[campaign.answers(name, rule).name]
        found = (source.get(entry.candidate.key) for entry in done)
        table.append(np.array([one.values.get(name, np.nan) if one else np.nan for one in found]))
    ranking = rank(goals(campaign), table)
    names = [name for name, _ in campaign.config.goals]
    return [
        Standing(
            done[index],
            {name: float(column[index]) for name, column in zip(names, table, strict=True)},
            bool(ranking.feasible[index]),
            bool(ranking.hit[index]),
            int(ranking.front[index]),
        )
        for index in ranking.order
    ]
