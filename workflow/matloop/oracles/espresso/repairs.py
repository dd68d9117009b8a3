"""What to change after each way in which pw.x fails. No repair changes the physics."""

from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np

from matloop.oracles.dft.cells import Space
from matloop.oracles.dft.code import Outcome, Repair, Step
from matloop.oracles.espresso.inputs import Setup, count_bands, namelists
from matloop.oracles.symmetry import find_symmetry
from matloop.store.keys import Json

SOLVERS = ("david", "paro", "cg")
SOLVER_ERRORS = {"cholesky", "s_matrix", "eigenvectors", "unconverged_bands", "zhegvd", "qr"}
SOLVER_ERRORS |= {"broyden"}


def repair(setup: Setup, step: Step, outcome: Outcome, folder: Path) -> Repair | None:
    used = {key: value for group in namelists(setup, step).values() for key, value in group.items()}
    # Without the density that it was given, a band structure could not run at all.
    scratch = step if step.kind == "bands" else replace(step, restart=None)
    onward = step if step.kind == "bands" else replace(step, restart=folder)
    error = outcome.status.removeprefix("error:")

    if error == "scf_not_converged":
        return _calmer_mixing(onward if "electrons" not in step.repairs else scratch, used)
    if error == "ionic_not_converged" and "history" in outcome.detail:
        return _steadier_ions(onward, used)
    if error == "ionic_not_converged":
        return _change(onward, control={"nstep": max(used["nstep"], 100)})
    if error == "too_few_bands":
        more = used["nbnd"] + max(4, ceil(0.1 * used["nbnd"]))
        return _change(onward, system={"nbnd": max(more, count_bands(setup, step))})
    if error == "radial_fft":
        return _change(scratch, cell={"cell_factor": 2 * used.get("cell_factor", 2.0)})
    if error == "symmetry" and not used.get("nosym"):
        return _change(scratch, system={"nosym": True})
    if error == "too_many_ranks" and "layout" not in step.repairs:
        return _change(step, layout={"pencils": True})
    if error in SOLVER_ERRORS:
        first = setup.config.settings.get("electrons", {}).get("diagonalization", "david")
        order = list(dict.fromkeys([first, *SOLVERS]))
        untried = order[order.index(used.get("diagonalization", first)) + 1 :]
        return _change(scratch, electrons={"diagonalization": untried[0]}) if untried else None
    if step.restart and step.kind != "bands":
        return Repair("start from scratch", scratch)
    return None


def _calmer_mixing(step: Step, used: Json) -> Repair | None:
    """A slow SCF needs more iterations; an unstable one needs a smaller, screened step."""
    beta, again = used["mixing_beta"], "mixing_beta" in step.repairs.get("electrons", {})
    if again and beta < 0.1:
        return None
    electrons = {
        "mixing_beta": round(min(beta / 2, 0.4), 4),
        "electron_maxstep": max(used["electron_maxstep"], 200 if again else 100),
    }
    if again:
        electrons |= {"mixing_mode": "local-TF", "mixing_ndim": 12}
    if step.kind != "relax":
        return _change(step, electrons=electrons)
    # Near a minimum pw.x tightens the SCF threshold by `upscale`, sometimes beyond reach.
    upscale = max(1.0, 0.3 * used.get("upscale", 100.0))
    return _change(step, electrons=electrons, ions={"upscale": upscale})


def _steadier_ions(step: Step, used: Json) -> Repair | None:
    """BFGS was lost in the noise of the forces."""
    if step.cell != "fixed":
        radius = used.get("trust_radius_min", 1e-3)
        if radius > 1.01e-4:
            return _change(step, ions={"trust_radius_min": radius / 10})
        return _change(step, ions={"ion_dynamics": "damp"}, cell={"cell_dynamics": "damp-w"})
    if len(find_symmetry(step.atoms).rotations) >= 5 or "rattled" in step.repairs:
        return _change(step, ions={"ion_dynamics": "damp"})
    space = Space(step.atoms, "fixed", step.symmetry)
    atoms = space.atoms(np.random.default_rng(0).normal(0, 0.01, space.size))
    rattled = replace(step, atoms=atoms, repairs=step.repairs | {"rattled": {}})
    return Repair("rattle the atoms by 0.01 Å", rattled)


def _change(step: Step, **changes: Json) -> Repair:
    merged = {name: step.repairs.get(name, {}) | group for name, group in changes.items()}
    words = [f"{key} = {value}" for group in changes.values() for key, value in group.items()]
    return Repair(", ".join(words), replace(step, repairs=step.repairs | merged))
