"""Run steps until they converge: repair what fails, and go on where an earlier job stopped.

Every run has a name and a folder. A task that is started again asks for the same names, and is
answered from the folders, so it needs no checkpoint of its own and never repeats a finished run.
"""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from ase import Atoms

from matloop.errors import Crash, OutOfTime, SiteError
from matloop.oracles.dft.code import Code, Outcome, Step
from matloop.oracles.protocol import Site
from matloop.store.keys import Json

RECORD = "run.json"
MAX_REPAIRS = 8
MAX_DRAFT_REPAIRS = 1
MAX_IDLE_JOBS = 3
MAX_JOBS = 100


class Failure(Exception):
    """The candidate is at fault, and nothing is left to try."""


class Driver:
    def __init__(self, code: Code, folder: Path, site: Site) -> None:
        self.code, self.folder, self.site = code, folder, site
        self.repairs: list[str] = []
        self.settings: Json = {}
        """What the repairs so far have changed."""
        self.scf_iterations = self.scf_cycles = 0
        self.latest: Path | None = None
        """The last run that converged a density."""
        self._seconds = 0.0
        """How long the last run of this job took."""

    def call(self, name: str, step: Step) -> Outcome:
        """The converged outcome of a step. Raises Failure, OutOfTime or SiteError."""
        first = step = replace(step, repairs=self.settings)
        repairs = idle = deaths = 0
        for attempt in count():
            folder = self.folder / f"{name}.{attempt}"
            fresh = not (folder / RECORD).exists()
            if fresh:
                self._run(step, folder)
            outcome = self._read(folder)
            if outcome.converged:
                self._keep(step, folder, fresh)
                return outcome
            step = _advanced(step, outcome)
            if outcome.status == "truncated":
                deaths += 1
                if step.draft and deaths > 1:
                    raise Failure("the draft keeps dying")
                if fresh:
                    raise Crash(f"the DFT code was killed or crashed (see {folder})")
                step = replace(step, restart=first.restart, resume=False)
            elif outcome.status == "walltime":
                idle = 0 if outcome.scf_cycles or outcome.progressed else idle + 1
                if fresh and (idle >= MAX_IDLE_JOBS or attempt >= MAX_JOBS):
                    raise SiteError("jobs end before they make progress: raise the time or cores")
                if fresh:
                    raise OutOfTime
                step = replace(step, restart=folder, resume=True)
            else:
                step = replace(step, resume=False)
                allowed = MAX_DRAFT_REPAIRS if step.draft else MAX_REPAIRS
                repair = self.code.repair(step, outcome, folder) if repairs < allowed else None
                if repair is None:
                    tried = f" after {repairs} repair{'s' * (repairs > 1)}" * bool(repairs)
                    raise Failure(f"{outcome.status}{tried}: {outcome.detail}".rstrip(": "))
                self.repairs.append(f"{name}: {outcome.status}: {repair.description}")
                step, repairs = repair.step, repairs + 1
        raise AssertionError("unreachable")

    def ran(self, name: str) -> bool:
        """Whether this job or an earlier one began the step."""
        return (self.folder / f"{name}.0" / RECORD).exists()

    def remember(self, name: str, decide: Callable[[], Json]) -> Json:
        """A decision that a later job must find as it was, although an MLIP's floats may differ."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            _save(path, decide())
        return json.loads(path.read_text())

    def _run(self, step: Step, folder: Path) -> None:
        if self._seconds and time.time() + self._seconds / 4 > self.site.deadline:
            raise OutOfTime
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        record: Json = {"cores": self.site.cores}
        _save(folder / RECORD, record)
        start = time.monotonic()
        try:
            self.code.run(step, folder, self.site)
        except (SiteError, OSError):
            record["void"] = True
            self.code.clean(folder, keep_density=False)
            raise
        finally:
            self._seconds = time.monotonic() - start
            _save(folder / RECORD, record | {"seconds": self._seconds})

    def _read(self, folder: Path) -> Outcome:
        outcome, record = self.code.read(folder), _record(folder)
        self.scf_iterations += outcome.scf_iterations
        self.scf_cycles += outcome.scf_cycles
        return replace(outcome, status="truncated") if record.get("void") else outcome

    def _keep(self, step: Step, folder: Path, fresh: bool) -> None:
        self.settings = step.repairs
        if step.kind == "bands":
            self.code.clean(folder, keep_density=False)
            return
        self.latest = folder
        for other in self.runs() if fresh else ():
            if other != folder:
                self.code.clean(other, keep_density=False)

    def runs(self) -> list[Path]:
        return sorted(path.parent for path in self.folder.glob(f"*/{RECORD}"))

    def core_hours(self) -> float:
        return (
            sum(record["cores"] * record["seconds"] for record in map(_record, self.runs())) / 3600
        )


def _advanced(step: Step, outcome: Outcome) -> Step:
    """The step, from the geometry that its relaxation had reached."""
    if step.kind != "relax" or not outcome.scf_cycles or outcome.atoms is None:
        return step
    return replace(step, atoms=final_atoms(step, outcome))


def final_atoms(step: Step, outcome: Outcome) -> Atoms:
    """The outcome's geometry with the step's moments and constraints."""
    assert outcome.atoms is not None
    if sorted(outcome.atoms.numbers) != sorted(step.atoms.numbers):
        raise SiteError(f"the output holds {outcome.atoms.symbols}, not {step.atoms.symbols}")
    atoms = step.atoms.copy()
    atoms.cell[:], atoms.positions[:] = outcome.atoms.cell.array, outcome.atoms.positions
    return atoms


def _record(folder: Path) -> Json:
    """A run's cores and seconds. One whose job was killed lasted until its last write."""
    path = folder / RECORD
    record = json.loads(path.read_text())
    if "seconds" not in record:
        last = max(file.lstat().st_mtime for file in folder.iterdir())
        record["seconds"] = last - path.stat().st_mtime
        _save(path, record)
    return record


def _save(path: Path, data: Json) -> None:
    path.with_suffix(".part").write_text(json.dumps(data))
    path.with_suffix(".part").replace(path)
