"""Tell a run that the machine or the set-up spoilt from one that the candidate did."""

import re

from matloop.errors import Crash, SiteError
from matloop.oracles.vasp.outputs import Run
from matloop.oracles.vasp.stdout import ITERATION
from matloop.oracles.vasp.watch import Watch, wrong_ranks

SET_UP = {
    "error:out_of_memory": "VASP ran out of memory",
    "error:read_error": "VASP could not read a tag: check the oracle's 'incar'",
    "error:set_core_wf": "this VASP needs newer POTCARs",
}
WARNINGS = ("eddrmm", "subspacematrix", "brions", "dentet", "symprec_noise", "amin", "algo_tet")
"""VASP goes on after these."""
KILLED = re.compile(r"signal:? (9|15)\b|SIGTERM|CANCELLED|Killed", re.IGNORECASE)


def check_ending(run: Run | None, watch: Watch, exit_status: int) -> None:
    """Raise SiteError, unless VASP ended by itself, gave its own reason or was stopped by us."""
    stdout = watch.log.read_text(errors="replace")
    if fault := wrong_ranks(stdout, watch.site) or _set_up_fault(run, stdout, watch.site.cores):
        raise SiteError(f"{fault} (see {watch.log})")
    if run is None or run.record.finished or watch.stopping or watch.ruined:
        return
    # MPI kills the other ranks after VASP's own errors too, so a signal alone proves nothing.
    killed = exit_status in (-9, -15, 137, 143) or KILLED.search(stdout)
    went_on = run.detail in stdout and ITERATION.search(stdout, stdout.rfind(run.detail))
    warning = run.status.removeprefix("error:") in WARNINGS
    if run.status == "truncated" or went_on or (killed and warning):
        raise Crash(f"VASP ended with status {exit_status} before it was done (see {watch.log})")


def _set_up_fault(run: Run | None, stdout: str, ranks: int) -> str | None:
    if run is None:
        return "VASP left no output"
    if run.status in SET_UP:
        return f"{SET_UP[run.status]}: {run.detail}"
    if run.status == "error:unknown" and re.search("gamma-only|NGXhalf|compiled", stdout):
        return f"this build of VASP cannot do the calculation: {run.detail}"
    if "M_divide" in stdout:
        return f"KPAR, NCORE and NPAR do not divide {ranks} ranks"
    return None
