"""A campaign: its oracles, its candidates and what is known of them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from matloop.config.goals import Constraint, Objective
from matloop.library import Library, load_library
from matloop.oracles.protocol import DirectOracle
from matloop.properties import load_recipes
from matloop.stages.history import History
from matloop.stages.memo import remember
from matloop.stages.panel import Member, assemble, provider
from matloop.stages.rehearsal import rehearsed
from matloop.stages.setup import Setup
from matloop.store.cache import Cache
from matloop.store.candidate import Candidate
from matloop.store.keys import Json, digest
from matloop.store.ledger import Entry
from matloop.store.locks import hold

SCREEN_SHARE = 0.1
"""An oracle covers the whole library if that costs at most this share of the budget."""
MLIP_HOURS_PER_ATOM = 0.05 / 3600
"""A relaxation and its properties on one core, with room to spare."""
DFT_HOURS = 1.0
"""A call of the last oracle, as far as an MLIP screen is weighed against it."""


class Campaign:
    def __init__(self, setup: Setup, rehearse: bool = True) -> None:
        """Without `rehearse`, the real campaign even if the config says `mlip_only`."""
        self.setup = setup
        self.recipes = load_recipes(setup.config.properties)
        self.config = setup.config
        if self.config.mlip_only and rehearse:
            self.config = rehearsed(self.config, self.recipes)
        self.members = assemble(self.config, self.recipes)
        self.by_name = {member.name: member for member in self.members}
        self.crash_log = setup.work / "crashes"
        self.memo: Path | None = setup.work
        self.derived: dict[str, Any] = {}
        self._events: list[str] = []
        """The names of those that `history` holds."""

    @property
    def last(self) -> Member:
        return self.members[-1]

    def answers(self, name: str, goal: Objective | Constraint) -> Member:
        """The oracle whose value counts for a goal."""
        oracles = [member.oracle for member in self.members]
        return self.members[oracles.index(provider(name, goal, oracles, self.recipes))]

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.setup.cache)

    def begin(self) -> None:
        if not self.setup.ledger.names():
            self.append()
            vars(self).pop("identity", None)

    @cached_property
    def identity(self) -> str:
        """The name of the ledger's first event. Marks the calculations that it paid for."""
        return "".join(self.setup.ledger.names()[:1])

    @cached_property
    def library_digest(self) -> str:
        return digest([repr(self.config.library), self.config.library.files()])

    @cached_property
    def library(self) -> Library:
        settings = self.config.library
        return remember(self.memo, "library", self.library_digest, lambda: load_library(settings))

    @cached_property
    def library_rows(self) -> dict[str, int]:
        return dict(zip(self.library.table.key.tolist(), range(len(self.library)), strict=True))

    @cached_property
    def history(self) -> History:
        self._events = []
        return self._extended(self.empty_history(), self.setup.ledger.events())

    def _extended(self, history: History, events: dict[str, Json]) -> History:
        self._events += events
        for event in events.values():
            facts = {name: fact for name, fact in event.items() if name != "entries"}
            history.add(map(Entry.from_json, event["entries"]), facts)
        return history

    def catch_up(self) -> None:
        """See what other processes have added to the ledger and the cache."""
        names, known = self.setup.ledger.names(), len(self._events)
        if known and names[:known] == self._events:
            self._extended(self.history, self.setup.ledger.read(names[known:]))
        else:
            vars(self).pop("history", None)
        for name in ("cache", "identity"):
            vars(self).pop(name, None)

    def empty_history(self) -> History:
        return History(self.members, self.library_rows, self.config.library.space is not None)

    def append(self, entries: Iterable[Entry] = (), **facts: Any) -> None:
        entries, history = list(entries), self.history
        facts["oracles"] = list(self.by_name)
        self.write(entries, facts)
        history.add(entries, facts)

    def write(self, entries: list[Entry], facts: Json) -> None:
        # The library holds a screened candidate's structure, and there may be very many.
        brief = map(_without_screened_structure, entries)
        self._events.append(self.setup.ledger.append(brief, **facts))

    @property
    def pool(self) -> Library:
        """The library, followed by the candidates that only the ledger knows."""
        return self.library.with_candidates(self.history.outsiders.values())

    def rows(self) -> dict[str, int]:
        """Each candidate's row in the pool, by key."""
        outsiders = enumerate(self.history.outsiders, len(self.library))
        return self.library_rows | {key: row for row, key in outsiders}

    def is_listed(self, entry: Entry) -> bool:
        return entry.candidate.key in self.library_rows

    def candidate(self, entry: Entry) -> Candidate:
        """As the library has it today: it may have been renamed."""
        row = self.library_rows.get(entry.candidate.key)
        return entry.candidate if row is None else self.library.candidate(row)

    def id_of(self, entry: Entry) -> str:
        """As `candidate(entry).id`, without building a structure."""
        row = self.library_rows.get(entry.candidate.key)
        return entry.candidate.id if row is None else self._ids[row]

    @cached_property
    def _ids(self) -> list[str]:
        return self.library.table.id.tolist()

    def nominal_cost(self, member: Member) -> float:
        if isinstance(member.oracle, DirectOracle):
            return member.oracle.nominal_cost()
        if member.oracle.rule == "relax":
            return float(self.library.atom_counts.mean()) * MLIP_HOURS_PER_ATOM
        return np.nan

    @cached_property
    def screens(self) -> list[Member]:
        """The oracles that cover the whole library before any candidate is picked."""
        search = self.config.search
        if self.config.library.space or search.fidelity.kind == "gate":
            return []

        def affordable(member: Member) -> bool:
            in_hours = member.oracle.rule == "relax" or self.last.oracle.rule == "dft"
            call = DFT_HOURS if in_hours else self.nominal_cost(self.last)
            budgets = [(search.calls or np.nan) * call, search.max_cost or np.nan]
            budget = min((limit for limit in budgets if not np.isnan(limit)), default=0)
            return len(self.library) * self.nominal_cost(member) <= SCREEN_SHARE * budget

        return [m for m in self.members[:-1] if m.oracle.rule != "manual" and affordable(m)]

    def picks(self) -> list[Entry]:
        """What counts against the budget."""
        return [e for e in self.history.entries[self.last.name].values() if e.origin == "pick"]

    def pending(self) -> list[Entry]:
        """What has yet to be answered, less the new work that a lowered budget no longer covers."""
        calls = self.config.search.calls
        beyond = {entry.candidate.key for entry in self.picks()[calls:]} if calls else ()
        pending = (entry for entry in self.history if entry.status == "pending")
        return [e for e in pending if e.values or e.candidate.key not in beyond]

    def awaited(self) -> list[Entry]:
        """What a person has yet to tell."""
        return [e for e in self.pending() if self.by_name[e.oracle].oracle.rule == "manual"]


@contextmanager
def changing(setup: Setup) -> Iterator[Campaign]:
    """The campaign, with its controller's lock held."""
    with hold(setup.lock):
        yield Campaign(setup)


def _without_screened_structure(entry: Entry) -> Entry:
    if entry.origin != "screen":
        return entry
    candidate = entry.candidate
    return replace(entry, candidate=Candidate(candidate.id, candidate.key, candidate.formula))
