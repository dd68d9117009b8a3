"""What is running and queued, from the runs' folders and from Slurm."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from matloop.stages.setup import Setup
from matloop.stages.workflow.plan import SLURM_LOGS, Job, RunFolder, run_folder
from matloop.store import slurm
from matloop.store.keys import Json
from matloop.store.locks import holder


def activity(setup: Setup, alive: bool) -> Json:
    """The jobs, and the faults of the machine in the latest run. `alive`: it has a controller."""
    jobs: list[Json] = []
    errors: Counter[str] = Counter()
    with suppress(FileNotFoundError):  # a run that ends deletes its folder
        runs = _runs(setup)
        jobs = _jobs(setup, runs, alive)
        files = (path for run in runs[-1:] for path in run.path.glob("*.error"))
        errors = Counter(path.read_text() for path in files)
    return {"jobs": jobs, "site_errors": dict(errors)}


def _runs(setup: Setup) -> list[RunFolder]:
    """The latest comes last."""
    kind = "rehearsal" if setup.config.mlip_only else "campaign"
    found = setup.folder.glob(str(run_folder(f"{kind}-*").path / "setup.json"))
    return [RunFolder(path.parent) for path in sorted(found, key=lambda p: p.stat().st_mtime)]


def _jobs(setup: Setup, runs: list[RunFolder], alive: bool) -> list[Json]:
    """Those of a live controller, and those that a dead one left in the queue."""
    planned = {
        run.label(job): (run, job)
        for run in runs
        for job in run.open_jobs()
        if job.rule not in ("lookup", "wait")
    }
    submitted = planned and (setup.folder / SLURM_LOGS).is_dir()
    queue = _queue(runs[-1].path) if submitted else {}
    jobs = []
    for name, (run, job) in planned.items():
        if name in queue or (alive and run == runs[-1]):
            state = queue.get(name) or _local_state(setup, run, job)
            jobs.append({"oracle": job.oracle, "slurm_id": "", "detail": ""} | state)
    return sorted(jobs, key=lambda job: (job["state"] != "running", job["state"]))


def _queue(run: Path) -> dict[str, Json]:
    return {
        label: {
            "state": "queued" if state == "PENDING" else "running",
            "slurm_id": slurm_id,
            "detail": place if state == "PENDING" else f"{elapsed} on {place}",
        }
        for label, (slurm_id, state, elapsed, place) in slurm.queue(run.stat().st_uid).items()
    }


def _local_state(setup: Setup, run: RunFolder, job: Job) -> Json:
    from matloop.store.cache import Cache

    if job.rule == "relax":  # takes no lock
        running = all((run.path / flag).exists() for flag in job.after)
    else:
        running = any(holder(Cache(setup.cache).lock_path(key)) for key in job.keys)
    return {"state": "running" if running else "waiting"}
