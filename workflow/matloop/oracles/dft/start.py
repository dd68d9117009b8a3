"""From a request to its first step: the cell, geometry, moments and mesh to start with."""

from dataclasses import replace
from typing import Any

import numpy as np
from ase import Atoms

from matloop.config.dft import DftConfig
from matloop.oracles.dft.cells import Reduction, Space, reduction
from matloop.oracles.dft.code import Step
from matloop.oracles.dft.kpoints import choose_mesh
from matloop.oracles.dft.moments import magnetise
from matloop.oracles.geometry import has_vacuum, structure_change
from matloop.oracles.protocol import Work
from matloop.oracles.symmetry import find_symmetry

STRAIN_SLACK = 0.1
"""A strain's small forces and stresses need a tighter SCF."""


def first_step(config: DftConfig, work: Work) -> Step:
    request, parent = work.request, work.parent
    symmetry = request.options.get("symmetry", config.symmetry)
    assert work.start is not None
    if request.task == "relax" and config.ionic != "none":
        return _relaxation(config, work, symmetry)
    if request.task in ("relax", "single_point"):
        atoms = library_cell(config, work)
        return Step("scf", atoms, choose_mesh(config, atoms), symmetry=symmetry)

    atoms = magnetise(config, work.start)
    provenance = parent.provenance if parent else {}
    a, b, c = provenance.get("mesh") or choose_mesh(config, (parent and parent.structure) or atoms)
    run = provenance.get("last_run")
    restart = work.parent_folder / run if work.parent_folder and run else None
    step = Step("scf", atoms, (a, b, c), symmetry=symmetry, restart=restart)
    if request.task != "strain":
        return step
    return replace(step, kind="scf" if config.ionic == "none" else "relax", slack=STRAIN_SLACK)


def library_cell(config: DftConfig, work: Work) -> Atoms:
    """The primitive cell of what the key names, with its starting moments. No guess moves it."""
    atoms, reduce = _subject(config, work)
    return reduce(atoms)


def _subject(config: DftConfig, work: Work) -> tuple[Atoms, Reduction]:
    assert work.start is not None
    atoms = work.start if work.request.structure is None else work.request.structure.copy()
    if (
        work.start.has("initial_magmoms")
        and not atoms.has("initial_magmoms")
        and _alike(atoms, work.start)
    ):
        atoms.set_initial_magnetic_moments(work.start.get_initial_magnetic_moments())
    earlier = work.guess or work.parent
    predicted = np.array(earlier.values.get("magmoms") or []) if earlier else np.empty(0)
    atoms = magnetise(config, atoms, predicted if len(predicted) == len(atoms) else None)
    return atoms, reduction(atoms, work.request.options.get("symmetry", config.symmetry))


def _alike(one: Atoms, other: Atoms) -> bool:
    return np.array_equal(one.numbers, other.numbers)


def _relaxation(config: DftConfig, work: Work, symmetry: bool) -> Step:
    """The guess, within what the library's symmetry and constraints allow."""
    assert work.start is not None
    whole, reduce = _subject(config, work)
    cell: Any = "fixed" if has_vacuum(whole) else work.request.options.get("cell", config.cell)
    space = Space(reduce(whole), cell, symmetry)
    guess = reduce(work.start) if _alike(work.start, whole) else work.start
    # An MLIP pulls some layered structures apart, and DFT would feel no force to close them again.
    usable = _alike(guess, space.reference) and not structure_change(space.reference, guess)
    point = space.locate(guess) if usable else np.zeros(space.size)
    atoms = space.atoms(point)
    # DFT would keep a symmetry that the guess gained, even on a saddle. Stop short of it.
    if len(find_symmetry(atoms).rotations) > len(find_symmetry(space.reference).rotations):
        atoms = space.atoms(0.8 * point)
    return Step("relax", atoms, choose_mesh(config, atoms), cell, symmetry)
