"""The text of pw.x's input: its namelists as they are given, and its cards."""

import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers

from matloop.oracles.dft.code import Step
from matloop.oracles.dft.kpoints import mesh_points, rotations, stars
from matloop.oracles.espresso.inputs import Setup, species, spinors
from matloop.oracles.espresso.pseudos import hubbard_shell
from matloop.oracles.geometry import vacuum_axes
from matloop.store.keys import Json


def render(setup: Setup, step: Step, groups: dict[str, Json]) -> str:
    lines = []
    for name, group in groups.items():
        lines += [f"&{name.upper()}", *(f"  {k} = {_fortran(v)}" for k, v in group.items()), "/"]
    atoms, kinds = step.atoms, species(step.atoms)
    labels: dict[tuple, str] = {}
    for kind in dict.fromkeys(kinds):
        labels[kind] = kind[0] + str(sum(other[0] == kind[0] for other in labels) or "")
    lines.append("ATOMIC_SPECIES")
    for (symbol, *_), label in labels.items():
        mass = atomic_masses[atomic_numbers[symbol]]
        lines.append(f"  {label} {mass:.3f} {setup.pseudos[symbol].path.name}")
    lines += ["CELL_PARAMETERS angstrom", *map(_row, atoms.cell.array), "ATOMIC_POSITIONS crystal"]
    for kind, site in zip(kinds, atoms.get_scaled_positions(wrap=False), strict=True):
        free = [round(share) for share in kind[2][::4]]
        held = " {} {} {}".format(*free) if step.kind == "relax" and not all(free) else ""
        lines.append(f"  {labels[kind]:<4}{_row(site)}{held}")
    lines += _kpoints(setup, step, groups["system"])
    hubbard = [
        f"  U {label}-{hubbard_shell(symbol)} {u}"
        for (symbol, *_), label in labels.items()
        if (u := setup.config.hubbard_u.get(symbol))
    ]
    return "\n".join([*lines, *["HUBBARD ortho-atomic"] * bool(hubbard), *hubbard, ""])


def _kpoints(setup: Setup, step: Step, system: Json) -> list[str]:
    if step.kpoints is None:
        real = vacuum_axes(step.atoms).all() and not spinors(setup.config, step.atoms)
        if real and step.mesh == (1, 1, 1):
            return ["K_POINTS gamma"]
        return ["K_POINTS automatic", "  {} {} {} 0 0 0".format(*step.mesh)]
    points = step.kpoints
    weights: np.ndarray = np.ones(len(points))
    if step.kind != "bands":
        # Exchange at k needs the filled states at every k + q, and pw.x fills no state of weight 0.
        shifts = mesh_points((system["nqx1"], system["nqx2"], system["nqx3"]))
        added = (step.kpoints[:, None] + shifts).reshape(-1, 3)
        mesh = mesh_points(step.mesh)
        points = np.vstack([mesh, added])
        weights = np.concatenate([np.ones(len(mesh)), np.full(len(added), 1e-4 / len(added))])
        # pw.x expects the wedge of the bare lattice, and unfolds it for the crystal itself.
        turns = rotations(Atoms("H", cell=step.atoms.cell, pbc=True), step.symmetry)
        _, firsts, star = np.unique(stars(points, turns), return_index=True, return_inverse=True)
        points, weights = points[firsts], np.bincount(star, weights)
    rows = [f"{_row(point)} {weight:.10g}" for point, weight in zip(points, weights, strict=True)]
    return ["K_POINTS crystal", f"  {len(rows)}", *rows]


def _row(vector: np.ndarray) -> str:
    return "".join(f"{value + 0.0:18.12f}" for value in vector.round(12))


def _fortran(value: object) -> str:
    if isinstance(value, bool):
        return ".true." if value else ".false."
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"{value:.10g}"
