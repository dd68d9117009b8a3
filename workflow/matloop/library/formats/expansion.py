"""From the distinct sites of a space group to every atom of the cell."""

import gemmi
import numpy as np
from ase import Atoms

from matloop.library.formats.checks import check_atom_count
from matloop.library.neighbours import pairs_within

ROUNDING = 0.1
"""Å. Two copies of an atom this close are one, written with too few digits, as in 0.33."""


def expanded(sites: Atoms, operations: list[gemmi.Op]) -> tuple[Atoms, np.ndarray]:
    """All images of the sites, and the site that each comes from."""
    check_atom_count(len(sites))
    seitz = np.array([operation.float_seitz() for operation in operations])
    rotations, shifts = seitz[:, :3, :3], seitz[:, :3, 3]
    cell, fractional = sites.cell.array, sites.get_scaled_positions(wrap=False)

    def images() -> np.ndarray:
        return np.einsum("oij,sj->soi", rotations, fractional) + shifts

    offsets = images() - fractional[:, None]
    offsets -= offsets.round()
    stays = np.linalg.norm(offsets @ cell, axis=2) < ROUNDING
    check_atom_count(round((len(seitz) / stays.sum(axis=1)).sum()))
    # The mean of the images that coincide lies exactly on the special position.
    fractional += (offsets * stays[..., None]).sum(axis=1) / stays.sum(axis=1)[:, None]
    origins = np.arange(len(sites)).repeat(len(seitz))
    atoms = Atoms(
        sites.numbers[origins], scaled_positions=images().reshape(-1, 3).round(9) % 1, cell=cell
    )
    kept = distinct(atoms)
    return atoms[kept], origins[kept]


def distinct(atoms: Atoms) -> np.ndarray:
    """The atoms that are no copy of an earlier one."""
    first, second, _ = pairs_within(ROUNDING, atoms.cell.array, atoms.positions)
    copies = np.maximum(first, second)[atoms.numbers[first] == atoms.numbers[second]]
    return np.setdiff1d(np.arange(len(atoms)), copies)


def primitive(atoms: Atoms, group: gemmi.SpaceGroup) -> tuple[Atoms, np.ndarray]:
    """The cell without its centring, and the atoms that remain."""
    reduced = atoms.copy()
    reduced.cell = np.array(group.centred_to_primitive().float_seitz())[:3, :3].T @ atoms.cell.array
    reduced.set_scaled_positions(reduced.get_scaled_positions(wrap=False).round(9) % 1)
    kept = distinct(reduced)
    return reduced[kept], kept
