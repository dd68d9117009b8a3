"""A structure as balls, sticks and the edges of its cell, for the page's script to turn."""

import warnings
from itertools import product

import numpy as np
import spglib
from ase import Atoms
from ase.data import covalent_radii
from ase.data.colors import jmol_colors
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from matloop.oracles.geometry import has_vacuum
from matloop.store.keys import Json

MOST_ATOMS = 500
EDGE = 0.02
"""An atom this close to a face, in fractions of the cell, is drawn on the opposite face too."""
MOLECULAR = 1.6
"""Å. A shorter bond is followed out of the cell, so that a molecule is drawn whole."""


def conventional(atoms: Atoms) -> tuple[Atoms, str]:
    """The cell that a crystallographer would draw, and a line about it."""
    crystal, group = (atoms.cell.array, atoms.get_scaled_positions(), atoms.numbers), ""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        found = None if has_vacuum(atoms) else spglib.get_symmetry_dataset(crystal, symprec=0.01)
    if found:
        group = f"{found.international}, "
        if len(found.std_types) <= MOST_ATOMS:
            cell, places = found.std_lattice, found.std_positions
            atoms = Atoms(found.std_types, scaled_positions=places, cell=cell, pbc=True)
    lengths, angles = np.split(atoms.cell.cellpar(), 2)
    parts = _equated("abc", [f"{length:.2f} Å" for length in lengths])
    parts += _equated("αβγ", [f"{angle:.1f}°" for angle in angles], unsaid="90.0°")
    return atoms, group + ", ".join(parts)


def _equated(names: str, values: list[str], unsaid: str = "") -> list[str]:
    """Such as a = b = 3.19 Å."""
    return [
        " = ".join([*(n for n, own in zip(names, values, strict=True) if own == value), value])
        for value in dict.fromkeys(values)
        if value != unsaid
    ]


def model(atoms: Atoms) -> Json:
    numbers, positions = _drawn(atoms)
    corners = np.array(list(product((0, 1), repeat=3))) @ atoms.cell.array
    centre = corners.mean(axis=0)
    return {
        "atoms": [
            [*place, round(0.18 + 0.25 * covalent_radii[z], 2), _colour(z)]
            for z, place in zip(numbers, (positions - centre).round(2).tolist(), strict=True)
        ],
        "bonds": _bonds(numbers, positions),
        "corners": (corners - centre).round(2).tolist(),
    }


def colours(atoms: Atoms) -> dict[str, str]:
    return {atom.symbol: _colour(atom.number) for atom in atoms}


def _colour(z: int) -> str:
    shade = jmol_colors[min(z, len(jmol_colors) - 1)]
    return "#" + "".join(f"{round(255 * part):02x}" for part in shade)


def _drawn(atoms: Atoms) -> tuple[np.ndarray, np.ndarray]:
    shifts = np.array(list(product((-1, 0, 1), repeat=3)))
    fractions = (atoms.get_scaled_positions() + shifts[:, None]).reshape(-1, 3)
    positions = fractions @ atoms.cell.array
    drawn = (np.abs(fractions - 0.5) < 0.5 + EDGE).all(axis=1)
    first, second = KDTree(positions).query_pairs(MOLECULAR, output_type="ndarray").T
    bound = coo_array((np.ones(len(first)), (first, second)), shape=[len(positions)] * 2)
    _, groups = connected_components(bound, directed=False)
    for group in set(groups[drawn]):
        members = np.flatnonzero(groups == group)
        # A network, as in diamond, comes back to an image of the same atom.
        drawn[members] |= len(set(members % len(atoms))) == len(members)
    return np.tile(atoms.numbers, len(shifts))[drawn], positions[drawn]


def _bonds(numbers: np.ndarray, positions: np.ndarray) -> list[list[int]]:
    """Only an atom's nearest neighbours, or a large cation would be bound to all around it."""
    distances = cdist(positions, positions)
    np.fill_diagonal(distances, np.inf)
    radii, nearest = covalent_radii[numbers], distances.min(axis=0)
    reach = np.maximum(1.3 * np.minimum.outer(nearest, nearest), MOLECULAR)
    bound = distances < np.minimum(reach, 1.2 * np.add.outer(radii, radii))
    return np.argwhere(np.triu(bound)).tolist()
