"""A campaign's settings and its places on disk. Quick to import: a rerun needs no more."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from matloop.config.campaign import Config
from matloop.config.source import Source, find_config, read_source
from matloop.store.files import write_text
from matloop.store.keys import Json, digest
from matloop.store.ledger import Ledger

PSEUDOPOTENTIALS = ("ESPRESSO_PSEUDO", "VASP_PP_PATH", "PMG_VASP_PSP_DIR")


@dataclass(frozen=True)
class Setup:
    source: Source
    folder: Path
    cache: Path

    @classmethod
    def open(
        cls, folder: Path, files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None
    ) -> Self:
        source = read_source(files or [find_config(folder)], overrides)
        cache = Path(os.environ.get("MATLOOP_CACHE") or folder / "cache").expanduser()
        return cls(source, folder.absolute(), cache.absolute())

    def save(self, path: Path) -> None:
        """Jobs read this copy, so editing the config does not disturb a run."""
        places = [self.source.path, self.folder, self.cache]
        write_text(path, json.dumps([self.source.settings, *places], default=str))

    @classmethod
    def load(cls, path: Path) -> Self:
        settings, config, folder, cache = json.loads(path.read_bytes())
        return cls(Source(settings, Path(config)), Path(folder), Path(cache))

    @cached_property
    def config(self) -> Config:
        return self.source.config()

    def _place(self, name: str) -> Path:
        return self.folder / name / ("rehearsal" if self.config.mlip_only else "")

    @property
    def results(self) -> Path:
        return self._place("results")

    @property
    def work(self) -> Path:
        """Disposable."""
        return self._place("work")

    @property
    def ledger(self) -> Ledger:
        return Ledger(self._place("ledger"), self.work / "ledger.json")

    @property
    def lock(self) -> Path:
        """Held by the one process that may pick candidates."""
        return self.ledger.folder / "controller.lock"

    def fingerprint(self) -> str:
        """Changes whenever a campaign that has stopped might have more to do."""
        libraries = [os.environ.get(name) for name in PSEUDOPOTENTIALS]
        settings = json.dumps(self.source.settings, default=str)
        return digest([settings, self.config.files(), libraries])

    def stamp(self) -> str:
        """Sizes and times stand in for the content of the input files, which is slow to read."""
        paths = (path for given in self.config.files() for path in (given, *given.rglob("*")))
        return digest(sorted((p.name, (s := p.stat()).st_size, s.st_mtime_ns) for p in paths))

    def stop(self) -> Json | None:
        """The ledger's record of why the campaign stopped, if that still holds."""
        event = self.ledger.last()
        published = all((self.results / name).exists() for name in ("results.csv", "report.html"))
        final = published and "stop" in event and not event.get("again")
        return event if final and event["fingerprint"] == self.fingerprint() else None
