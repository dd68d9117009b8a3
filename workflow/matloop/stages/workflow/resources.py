"""What a job asks for and is given, from its estimate and from what the profile sets."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matloop.stages.workflow.inputs import job_of
from matloop.stages.workflow.plan import RunFolder
from matloop.store.crash_log import ATTEMPTS

RETRIES = ATTEMPTS - 1
"""After this many site failures of one job, the run stops with their cause."""
MARGIN = 4
"""A cost is known to a factor of about three, and a second wait in the queue is dear."""
RANK_MB = 300
"""What each MPI rank adds to a job's estimated memory."""


def runtime(workflow: Any) -> Callable[..., int]:
    """Minutes for a DFT job, doubled at each retry."""

    def minutes(wildcards: Any, attempt: int) -> int:
        needed = 60 * MARGIN * job_of(wildcards).core_hours / _set(workflow, "tasks", 1)
        return int(min(max(needed, 30) * 2 ** (attempt - 1), _set(workflow, "max_runtime", 1440)))

    return minutes


def memory(workflow: Any) -> Callable[..., int]:
    """Megabytes for a DFT job, doubled at each retry."""

    def megabytes(wildcards: Any, attempt: int) -> int:
        ranks = _set(workflow, "tasks", 1)
        needed = 1.5 * job_of(wildcards).memory_mb + RANK_MB * ranks
        limit = _set(workflow, "max_mem_mb", max(16_000, 2000 * ranks))
        return int(min(needed * 2 ** (attempt - 1), limit))

    return megabytes


def _set(workflow: Any, name: str, default: int) -> int:
    """A number under `set-resources: dft:` in the profile."""
    resources = workflow.resource_settings.overwrite_resources.get("dft", {})
    return int(resources[name].value) if name in resources else default


def setup(wildcards: Any, output: Any, resources: Any) -> str:
    """Shell from the profile that comes before the job, such as `module load`."""
    if not resources.get("setup"):
        return ""
    flag = Path(output[0])
    cause = shlex.quote(f"the profile's setup failed: {resources.setup}")
    note = shlex.quote(str(RunFolder(flag.parent).error_note(flag)))
    return f"set +u; if {resources.setup}; then :; else echo {cause} >{note}; exit 1; fi;"


def options(wildcards: Any, threads: int, resources: Any) -> list[str]:
    gpu = resources.get("gpu") or "gpu" in str(resources.get("gres"))
    return [
        f"--cores={threads * resources.get('tasks', 1)}",
        f"--mpi={resources.get('mpi', 'auto')}",
        f"--device={'cuda' if gpu else 'auto'}",
    ]
