"""The ledger, read in the light of today's settings."""

from collections.abc import Container, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from matloop.stages.panel import Member, physics_of
from matloop.store.candidate import Candidate
from matloop.store.keys import Json
from matloop.store.ledger import Entry

FOREIGN = ""
"""In place of the oracle's name, for an import that only informs the search."""


class History:
    def __init__(self, members: Sequence[Member], listed: Container[str], invents: bool) -> None:
        """`listed` holds the library's keys. In a continuous space the search `invents` more."""
        self.entries: dict[str, dict[str, Entry]] = {member.name: {} for member in members}
        """By oracle and candidate key, in the order of picking. Outdated ones are pending."""
        self.foreign: dict[str, Entry] = {}
        """Imports made with other settings. They inform the search, and never win."""
        self.crashed: dict[tuple[str, str], Entry] = {}
        """By oracle and key, what is set aside because a program keeps crashing on it."""
        self.adopted: dict[tuple[str, str], tuple[Json, ...]] = {}
        """By physics and key, imported structures that stand in for the library's."""
        self.outsiders: dict[str, Candidate] = {}
        """Candidates that only the ledger knows."""
        self.rounds: list[Json] = []
        """What was noted at each selection."""
        self._members = {member.name: member for member in members}
        self._listed = listed
        self._invents = invents

    def copy(self) -> Self:
        other = copy(self)
        other.entries = {name: dict(entries) for name, entries in self.entries.items()}
        other.foreign, other.outsiders = dict(self.foreign), dict(self.outsiders)
        other.rounds, other.crashed = list(self.rounds), dict(self.crashed)
        return other

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entries in self.entries.values() for entry in entries.values())

    def was_asked(self, oracle: str, key: str) -> bool:
        return key in self.entries[oracle] or (oracle, key) in self.crashed

    def add(self, entries: Iterable[Entry], facts: Json) -> None:
        if "round" in facts:
            self.rounds.append(facts)
        for entry in entries:
            key, physics = entry.candidate.key, physics_of(entry.signature)
            member = self._member(entry.oracle, physics, facts["oracles"])
            if entry.origin == "import" and not (member and member.physics == physics):
                if entry.status == "pending":
                    continue
                self.foreign[key] = entry
            elif not (member and self._enter(entry, member)):
                continue
            if entry.origin == "import" and entry.candidate.geometries:
                self.adopted[physics, key] = entry.candidate.geometries
            if key not in self._listed:
                self.outsiders.setdefault(key, entry.candidate)

    def _enter(self, entry: Entry, member: Member) -> bool:
        """Put it in the place of the pair's earlier entry. False if it does not count."""
        key = entry.candidate.key
        self.crashed.pop((member.name, key), None)
        if entry.status in ("suspect", "crashed"):
            if physics_of(entry.signature) == member.physics and not self._dropped(entry):
                self.crashed[member.name, key] = replace(entry, oracle=member.name)
        elif current := self._current(entry, member):
            self.entries[member.name][key] = current
            return True
        self.entries[member.name].pop(key, None)
        return False

    def _dropped(self, entry: Entry) -> bool:
        """The user has taken its candidate out of the library."""
        return not (
            self._invents or entry.origin == "import" or entry.candidate.key in self._listed
        )

    def _member(self, name: str, physics: str, names_then: list[str]) -> Member | None:
        """Today's oracle for an entry. A new name on the same physics is a renaming."""
        if name == FOREIGN:
            return None
        named = self._members.get(name)
        if named and named.physics == physics:
            return named
        new = (member for member in self._members.values() if member.name not in names_then)
        return next((member for member in new if member.physics == physics), named)

    def _current(self, entry: Entry, member: Member) -> Entry | None:
        """The entry as it stands today, or None if it no longer counts."""
        imported, pending = entry.origin == "import", entry.status == "pending"
        valid = entry.signature == member.signature
        complete = pending or imported or set(entry.asked).issuperset(member.wanted + member.exact)
        dropped = self._dropped(entry)
        if dropped and (entry.origin == "screen" or pending or not valid):
            return None  # nothing more is spent on a candidate that the user took out
        told = entry.measurements and physics_of(entry.signature) == member.physics
        if told or (valid and (complete or dropped)):
            return entry if entry.oracle == member.name else replace(entry, oracle=member.name)
        return Entry(
            entry.candidate,
            member.name,
            member.signature,
            entry.origin,
            entry.round,
            entry.lane,
            entry.why,
            entry.asked if imported else (),
        )
