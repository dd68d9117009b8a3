"""What every structure must meet, whatever its format."""

import numpy as np
from ase import Atoms

from matloop.config.library import MAX_ATOMS
from matloop.errors import InputError
from matloop.library.neighbours import heights, pairs_within

OVERLAP = 0.5
"""Å. The shortest bond, in H2, is 0.74."""
VACUUM = 6
ORDER_IT = "Give an ordered cell, or a prototype with an alloy on that site"


def check_atom_count(count: int) -> None:
    if count > MAX_ATOMS:
        raise InputError(f"its {count:,} atoms are more than the limit of {MAX_ATOMS:,} in a cell")


def check_cell(cell: np.ndarray, count: int) -> None:
    volume = abs(np.linalg.det(cell))
    if not volume:
        raise InputError("incomplete: it has no cell. Give it one, with vacuum if it is a molecule")
    if volume < count:
        raise InputError(f"it has only {volume / count:.2g} Å³ per atom: are lengths in Å?")
    if heights(cell).min() < 0.1:
        raise InputError("its cell is flat")


def checked(atoms: Atoms) -> Atoms:
    """The same structure, periodic in all three directions, as every oracle treats it."""
    check_atom_count(len(atoms))
    cell, positions = atoms.cell.array, atoms.positions
    if not len(atoms):
        raise InputError("incomplete: it has no atoms")
    if not atoms.numbers.all():
        raise InputError("incomplete: an atom has no element")
    if not (np.isfinite(cell).all() and np.isfinite(positions).all()):
        raise InputError("a coordinate is not a number")
    check_cell(cell, len(atoms))
    if atoms.pbc.any() and not atoms.pbc.all():
        gaps = heights(cell) * (1 - np.ptp(atoms.get_scaled_positions(wrap=False), axis=0))
        if gaps[~atoms.pbc].min() < VACUUM:
            raise InputError(f"a direction that is not periodic needs {VACUUM} Å of vacuum")
    for site in atoms.info.get("occupancy", {}).values():
        if len(site) > 1 or abs(sum(site.values()) - 1) > 0.01:
            raise InputError(f"disordered: a site holds {site}. {ORDER_IT}")
    first, second, distances = pairs_within(OVERLAP, cell, positions)
    if len(distances):
        at = distances.argmin()
        raise InputError(
            f"disordered or damaged: atoms {first[at] + 1} and {second[at] + 1} "
            f"({atoms.symbols[int(first[at])]}, {atoms.symbols[int(second[at])]}) are only "
            f"{distances[at]:.2f} Å apart"
        )
    atoms.pbc = True
    return atoms
