"""Put a campaign into arrays for the search."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from matloop.features import featurise
from matloop.library import Library
from matloop.search.problem import Evidence, Goal, Problem
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import exact_values
from matloop.stages.memo import remember
from matloop.stages.panel import Member
from matloop.store.calculation import Result
from matloop.store.keys import digest
from matloop.store.ledger import Entry


@dataclass(frozen=True)
class Description:
    """What is known of every candidate before any is picked."""

    features: dict[str, np.ndarray]
    exact: dict[str, np.ndarray]
    duplicate_of: dict[int, int]
    """Rows that the MLIP relaxed to the same structure as an earlier row."""


def describe(campaign: Campaign) -> Description:
    mlips = [member for member in campaign.screens if member.oracle.rule == "relax"]
    screen = mlips[-1] if mlips else None
    basis = digest(
        [
            campaign.library_digest,
            list(campaign.history.outsiders),
            campaign.config.search.features,
            screen and screen.signature,
            campaign.last.exact,
            campaign.last.recipes_digest,
        ]
    )
    if basis not in campaign.derived:
        made = remember(campaign.memo, "features", basis, lambda: _describe(campaign, screen))
        campaign.derived = {basis: made}
    return campaign.derived[basis]


def unscreened(campaign: Campaign, member: Member) -> list[int]:
    """The rows of the library that this oracle has not been asked about."""
    crashed = (key for oracle, key in campaign.history.crashed if oracle == member.name)
    keys = campaign.library_rows.keys() - campaign.history.entries[member.name].keys()
    return sorted(campaign.library_rows[key] for key in keys.difference(crashed))


def _describe(campaign: Campaign, screen: Member | None) -> Description:
    pool, config = campaign.pool, campaign.config
    if config.library.space:
        return Description({}, {}, {})
    relaxed = [_relaxation(campaign, screen, key) for key in pool.table.key] if screen else None
    merges = config.library.structures and not config.library.table
    duplicates = _duplicates(relaxed) if relaxed and merges else {}
    features = featurise(pool, config.search.features, relaxed)
    return Description(features, _exact(campaign, pool), duplicates)


def _relaxation(campaign: Campaign, member: Member, key: str) -> Result:
    entry = campaign.history.entries[member.name].get(key)
    result = campaign.cache.get(entry.calculations[0]) if entry and entry.calculations else None
    return result or Result(failure="not screened")


def _exact(campaign: Campaign, pool: Library) -> dict[str, np.ndarray]:
    names = campaign.last.exact
    found = [exact_values(campaign, pool.candidate(row)) for row in range(len(pool)) if names]
    return {name: np.array([values.get(name, np.nan) for values in found]) for name in names}


def _duplicates(relaxed: list[Result]) -> dict[int, int]:
    from matloop.library.equivalence import group_equivalent

    rows = [row for row, result in enumerate(relaxed) if not result.failure]
    firsts = group_equivalent([relaxed[row].structure for row in rows])
    return {row: rows[first] for row, first in zip(rows, firsts, strict=True) if rows[first] != row}


def first_oracle(campaign: Campaign) -> int:
    """The index of the campaign's first oracle in the problem. Foreign imports come before it."""
    return int(bool(campaign.history.foreign))


def goals(campaign: Campaign) -> tuple[Goal, ...]:
    names = [member.name for member in campaign.members]
    return tuple(
        Goal(name, first_oracle(campaign) + names.index(campaign.answers(name, rule).name), rule)
        for name, rule in campaign.config.goals
    )


def pose(campaign: Campaign) -> Problem:
    history, space = campaign.history, campaign.config.library.space
    description, rows = describe(campaign), campaign.rows()
    # In a space, a point that seems to be under way is the only one that is not proposed again.
    aside = [replace(entry, status="pending") for entry in history.crashed.values() if space]
    evidence = [
        _evidence(
            [
                *history.entries[member.name].values(),
                *(e for e in aside if e.oracle == member.name),
            ],
            rows,
            nominal_cost=campaign.nominal_cost(member),
            screened=member in campaign.screens,
        )
        for member in campaign.members
    ]
    if history.foreign:
        foreign = _evidence(history.foreign.values(), rows, nominal_cost=0.0, selectable=False)
        evidence.insert(0, foreign)
    available = np.arange(len(rows)) < (len(rows) if space else len(campaign.library))
    available[[*description.duplicate_of, *(rows[key] for _, key in history.crashed)]] = False
    return Problem(
        description.features,
        goals(campaign),
        tuple(evidence),
        available,
        description.exact,
        space,
        tuple(candidate.inputs for candidate in history.outsiders.values()) if space else (),
    )


def _evidence(
    entries: Collection[Entry],
    rows: dict[str, int],
    nominal_cost: float,
    screened: bool = False,
    selectable: bool = True,
) -> Evidence:
    answered = [entry for entry in entries if entry.status != "pending"]
    names = dict.fromkeys(name for entry in answered for name in entry.values)
    return Evidence(
        rows=np.array([rows[entry.candidate.key] for entry in answered], int),
        values={name: np.array([e.values.get(name, np.nan) for e in answered]) for name in names},
        errors={name: np.array([e.errors.get(name, np.nan) for e in answered]) for name in names},
        failed=np.array([entry.status == "failed" for entry in answered], bool),
        costs=np.array([entry.cost for entry in answered], float),
        pending=np.array([rows[e.candidate.key] for e in entries if e.status == "pending"], int),
        imported=tuple(rows[e.candidate.key] for e in answered if e.origin == "import"),
        nominal_cost=nominal_cost,
        screened=screened,
        selectable=selectable,
    )
