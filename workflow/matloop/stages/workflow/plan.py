"""The files through which the rules of one run of Snakemake talk. All are disposable.

A lane goes through steps named `LANE-STEP`, and a step's jobs are `LANE-STEP-NUMBER`.
"""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from matloop.errors import MatloopError
from matloop.store.files import write_text

SLURM_LOGS = Path(".snakemake", "slurm_logs")
"""Exists in a campaign that has used Slurm."""


@dataclass(frozen=True)
class Job:
    name: str
    rule: str
    oracle: str = ""
    keys: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    """The flags of the jobs that must end first."""
    slurm_ids: list[str] = field(default_factory=list)
    """For `wait`: jobs that an earlier run left in the queue."""
    locks: list[str] = field(default_factory=list)
    """For `wait`: locks that another campaign, or a job of an earlier run, holds."""
    core_hours: float = 0.0
    memory_mb: float = 0.0

    @property
    def flag(self) -> str:
        return f"{self.name}.{self.rule}"


@dataclass(frozen=True)
class Plan:
    wake: list[int]
    """The lanes that, if they are idle, now have something to do."""
    entries: list[tuple[str, str]]
    """The oracle's name and the candidate's key of what the lane works on."""
    jobs: list[Job]
    """Those that serve the entries, some of which may be other lanes'."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def error_note(self, flag: Path) -> Path:
        return self.path / f"{flag.name}.error"

    @contextmanager
    def reporting(self, flag: Path) -> Iterator[None]:
        """Run a rule's command, and leave the cause of its failure for the controller to show."""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that locks are released
        note = self.error_note(flag)
        try:
            yield
        except (MatloopError, OSError) as error:
            print(f"matloop: {error}", file=sys.stderr)
            write_text(note, str(error))
            sys.exit(1)
        note.unlink(missing_ok=True)

    def save_plan(self, step: str, plan: Plan) -> None:
        for job in plan.jobs:
            if job.name.startswith(f"{step}-"):
                write_text(self.path / f"{job.name}.json", json.dumps(asdict(job)))
        text = json.dumps(vars(plan) | {"jobs": [job.name for job in plan.jobs]})
        write_text(self.path / f"{step}.json", text)
        write_text(self.path / "lanes" / step.split("-")[0], step)

    def plan(self, step: str) -> Plan:
        data = json.loads((self.path / f"{step}.json").read_bytes())
        return Plan(data["wake"], data["entries"], [self.job(name) for name in data["jobs"]])

    def job(self, name: str) -> Job:
        return Job(**json.loads((self.path / f"{name}.json").read_bytes()))

    def label(self, job: Job) -> str:
        """The job's wildcards, as Slurm knows them."""
        return f"{self.path.name}_{job.name}"

    def open_jobs(self) -> Iterator[Job]:
        """Planned, and not ended."""
        for lane in (self.path / "lanes").glob("[0-9]*"):
            jobs = self.plan(lane.read_text()).jobs
            yield from (job for job in jobs if not (self.path / job.flag).exists())


def run_folder(run: str) -> RunFolder:
    return RunFolder(Path("work", "runs", run))
