"""The evidence, within one run, on whether a silent crash is the candidate's doing or the site's.

A calculation that has crashed has a folder: a file for each crash, and one for each node on which
another of its kind has since run from start to finish. No clocks are compared.
"""

import json
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from matloop.store.files import write_text
from matloop.store.keys import Json, digest

ATTEMPTS = 4
"""Of a job, before it is given up."""


@dataclass(frozen=True)
class Case:
    """One calculation in the log."""

    folder: Path

    @classmethod
    def of(cls, log: Path, oracle: str, task: str, key: str) -> "Case":
        # Relaxations that work say nothing for a program that crashes on every band structure.
        return cls(log / f"{digest([oracle, task])}-{key}")

    def of_its_kind(self) -> list["Case"]:
        """The calculations of the same oracle and task that have crashed so far."""
        kind = self.folder.name.partition("-")[0]
        return [Case(folder) for folder in self.folder.parent.glob(f"{kind}-*")]

    def crashes(self) -> list[Json]:
        return [json.loads(path.read_bytes()) for path in sorted(self.folder.glob("crash-*"))]

    def note_crash(self, reason: str, proven: bool) -> None:
        crash = {"node": socket.gethostname(), "reason": reason, "proven": proven}
        write_text(self.folder / f"crash-{len(self.crashes()):04d}", json.dumps(crash))

    def note_that_another_worked(self) -> None:
        with suppress(FileNotFoundError):  # it was closed meanwhile
            (self.folder / f"worked-{socket.gethostname()}").touch()

    def close(self) -> None:
        """It has run without crashing."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def note_second_trial(self) -> None:
        (self.folder / "second-trial").touch()

    @property
    def others_worked(self) -> bool:
        return any(self.folder.glob("worked-*"))

    @property
    def had_second_trial(self) -> bool:
        return (self.folder / "second-trial").exists()

    @property
    def given_up(self) -> bool:
        return len(self.crashes()) >= ATTEMPTS * (1 + self.had_second_trial)

    def would_prove(self) -> bool:
        """Whether a crash here and now would be the candidate's doing, and not one bad node's."""
        here = socket.gethostname()
        elsewhere = any(crash["node"] != here for crash in self.crashes())
        return (self.folder / f"worked-{here}").exists() or (elsewhere and self.others_worked)
