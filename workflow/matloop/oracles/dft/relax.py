"""Relax until a calculation with a fresh basis and the final cell's own mesh is converged."""

from dataclasses import replace

import numpy as np
from ase import Atoms

from matloop.config.dft import DftConfig
from matloop.oracles.dft.cells import Space
from matloop.oracles.dft.code import Mesh, Outcome, Step
from matloop.oracles.dft.driver import Driver, Failure, final_atoms
from matloop.oracles.dft.guided import Descent, excess
from matloop.oracles.dft.kpoints import choose_mesh
from matloop.oracles.geometry import freedom, has_vacuum
from matloop.store.keys import Json
from matloop.store.structures import structure_from_json, structure_to_json

ROUNDS = 6
STILL = 2e-3
"""A relaxation that strains the cell less than this leaves only the basis set's noise."""


def relax(
    driver: Driver, config: DftConfig, step: Step, own_mesh: bool
) -> tuple[Step, Outcome, Json]:
    """The last step at its final geometry, its outcome, and notes for the provenance."""
    step = _as_first_begun(driver, step)
    native_can = _native_can(step)
    # What an earlier job began with the code's own optimiser is worth more than a better start.
    guided = (config.guided and not driver.ran("relax0")) or not native_can

    def mesh_for(step: Step) -> Mesh:
        needed = choose_mesh(config, step.atoms) if own_mesh else step.mesh
        a, b, c = np.maximum(needed, step.mesh).tolist()
        return a, b, c

    for round_ in range(ROUNDS):
        space, before = Space(step.atoms, step.cell, step.symmetry), step.atoms
        if space.size == 0:
            return step, driver.call("scf", replace(step, kind="scf")), {}
        if guided:
            descent = Descent(driver, config.precision, space)
            if round_ == 0:
                step = descent.approach(step)
            step, outcome = descent.finish(replace(step, mesh=mesh_for(step)), f"step{round_}")
        else:
            step, outcome = _native(driver, step, f"relax{round_}")
        if step.cell != "fixed" and has_vacuum(step.atoms):
            raise Failure("the structure fell apart")
        if outcome is None or (guided and native_can and _held_back(config, step, outcome)):
            guided, step = not native_can, replace(step, gap=0.0)
            driver.repairs.append(f"step{round_}: no progress: go on from the last geometry")
            continue
        left = excess(config.precision, space, outcome)
        settled = left <= 1.1 or _strain(before, step.atoms) < STILL
        if settled and mesh_for(step) == step.mesh:
            notes = {"optimiser": "guided" if guided else "native", "residual": round(left, 2)}
            return step, outcome, notes
        step = replace(step, mesh=mesh_for(step))
    raise Failure(f"ionic_not_converged: the structure still moves after {ROUNDS} relaxations")


def _as_first_begun(driver: Driver, step: Step) -> Step:
    """The guess is not in the key, so a later job may be given another than its runs began with."""
    begun = driver.remember(
        "start", lambda: {"structure": structure_to_json(step.atoms), "mesh": step.mesh}
    )
    return replace(step, atoms=structure_from_json(begun["structure"]), mesh=tuple(begun["mesh"]))


def _held_back(config: DftConfig, step: Step, outcome: Outcome) -> bool:
    """An applied field pulls against the structure's symmetry, which the guide cannot leave."""
    assert outcome.forces is not None
    forces = np.einsum("aij,aj->ai", freedom(step.atoms), outcome.forces)
    return bool(np.abs(forces).max() > 2 * config.precision.fmax)


def _native_can(step: Step) -> bool:
    """The codes scale only some cells evenly, and hold atoms only along the axes."""
    free = freedom(step.atoms)
    return step.cell != "volume" and np.allclose(free, free * np.eye(3))


def _native(driver: Driver, step: Step, name: str) -> tuple[Step, Outcome]:
    outcome = driver.call(name, step)
    step = replace(step, atoms=final_atoms(step, outcome), restart=driver.latest)
    if step.cell != "fixed" and not outcome.provenance.get("fresh_basis"):
        outcome = driver.call(f"{name}-final", replace(step, kind="scf"))
    return replace(step, restart=driver.latest), outcome


def _strain(before: Atoms, after: Atoms) -> float:
    return float(np.abs(np.linalg.solve(before.cell.array, after.cell.array) - np.eye(3)).max())
