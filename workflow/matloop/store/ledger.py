"""What a campaign picked and what came of it, in files that are added and never changed."""

import json
import os
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from matloop.store.candidate import Candidate
from matloop.store.files import FORMAT, check_format, set_aside, write_text
from matloop.store.keys import Json

SNAPSHOT_AFTER = 50
"""Events read one by one before it pays to gather them in a single file."""


@dataclass(frozen=True)
class Entry:
    """One candidate at one oracle. A later entry for the same pair replaces an earlier one."""

    candidate: Candidate
    oracle: str
    signature: str
    """A hash of the settings behind the values. Under other settings they are worked out anew."""
    origin: Literal["pick", "screen", "import"] = "pick"
    round: int = 0
    lane: int = 0
    why: Json = field(default_factory=dict)
    asked: tuple[str, ...] = ()
    """The properties that were asked for."""
    status: Literal["pending", "ok", "failed", "suspect", "crashed"] = "pending"
    """The last two mean that it is set aside without an answer: see stages/crashes.py."""
    reason: str = ""
    values: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    cost: float = 0.0
    cached: bool = False
    """Other campaigns paid for all of it."""
    saved: float = 0.0
    """The part of the cost that they paid."""
    calculations: tuple[str, ...] = ()
    """Cache addresses of the candidate's own calculations. The first holds its structure."""
    references: dict[str, float] = field(default_factory=dict)
    """The cost of each shared calculation that it used, by cache address."""
    measurements: tuple[Json, ...] = ()
    """The rows that a person told, which `values` and `errors` sum up."""

    def to_json(self) -> Json:
        return _fields(self) | {"candidate": _fields(self.candidate)}

    @classmethod
    def from_json(cls, data: Json) -> "Entry":
        given = _with_tuples(data, "asked", "calculations", "measurements")
        return cls(Candidate(**_with_tuples(given.pop("candidate"), "geometries")), **given)


def _fields(record: Any) -> Json:
    return {item.name: getattr(record, item.name) for item in fields(record)}


def _with_tuples(data: Json, *names: str) -> Json:
    return data | {name: tuple(data[name]) for name in names}


@dataclass(frozen=True)
class Ledger:
    folder: Path
    snapshot: Path
    """A disposable copy of the events in one file, since shared disks are slow to open many."""

    def names(self) -> list[str]:
        if not self.folder.is_dir():
            return []
        return sorted(name for name in os.listdir(self.folder) if name.endswith(".json"))  # noqa: PTH208

    def append(self, entries: Iterable[Entry] = (), **facts: Any) -> str:
        """Gives the name of the new event."""
        event = {"format": FORMAT, "time": time.time(), **facts}
        event["entries"] = [entry.to_json() for entry in entries]
        # Numbered, not timed: the clocks of two nodes may disagree.
        names = self.names()
        number = int(names[-1].split("-")[0]) + 1 if names else 0
        name = f"{number:08d}-{uuid.uuid4().hex[:12]}.json"
        write_text(self.folder / name, json.dumps(event))
        return name

    def last(self) -> Json:
        names = self.names()
        return self._read(names[-1]) if names else {}

    def read(self, names: Iterable[str]) -> dict[str, Json]:
        return {name: event for name in names if (event := self._read(name))}

    def events(self) -> dict[str, Json]:
        """All of them, by name."""
        try:
            known = json.loads(self.snapshot.read_bytes())
        except (FileNotFoundError, ValueError):
            known = {}
        events = {name: known.get(name) or self._read(name) for name in self.names()}
        if len(events.keys() - known.keys()) >= SNAPSHOT_AFTER:
            write_text(self.snapshot, json.dumps(events))
        return {name: event for name, event in events.items() if event}

    def _read(self, name: str) -> Json:
        path = self.folder / name
        try:
            return check_format(json.loads(path.read_bytes()), path)
        except FileNotFoundError:  # another process has just set it aside
            return {}
        except ValueError:
            set_aside(path)
            return {}
