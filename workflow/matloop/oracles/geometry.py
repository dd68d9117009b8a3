"""What every relaxing oracle asks of a structure: its vacuum, its freedom, and whether it held."""

from itertools import product

import numpy as np
from ase import Atoms

VACUUM = 6.0
"""Å between two planes of atoms. Van der Waals gaps and the alkali metals stay under 5."""

_PLANES = np.array(
    [*np.eye(3), *(h for h in product((1, 0, -1), repeat=3) if h > (0, 0, 0) and h.count(0) < 2)]
)


def _gaps(atoms: Atoms) -> np.ndarray:
    """The thickest empty layer along each low-index plane, in Å. The cell's faces come first."""
    normals = np.linalg.inv(atoms.cell.array) @ _PLANES.T
    heights = np.sort(atoms.positions @ normals % 1, axis=0)
    empty = np.diff(heights, axis=0, append=heights[:1] + 1).max(axis=0)
    return empty / np.linalg.norm(normals, axis=0)


def vacuum_axes(atoms: Atoms) -> np.ndarray:
    """For each cell vector, whether it crosses vacuum."""
    return _gaps(atoms)[:3] > VACUUM


def has_vacuum(atoms: Atoms) -> bool:
    """True for a slab, a wire or a molecule in a box, whose cell must not relax."""
    return bool(_gaps(atoms).max() > VACUUM)


def freedom(atoms: Atoms) -> np.ndarray:
    """For each atom, the 3×3 projector on the directions in which its constraints let it move."""
    if not atoms.constraints:
        return np.tile(np.eye(3), (len(atoms), 1, 1))
    moves = np.empty((len(atoms), 3, 3))
    for axis, push in enumerate(np.eye(3)):
        pushed = atoms.copy()
        pushed.set_positions(atoms.positions + push)
        moves[:, :, axis] = pushed.positions - atoms.positions
    moves = moves.round(10)
    return moves @ np.linalg.pinv(moves, rcond=1e-6)


def structure_change(before: Atoms, after: Atoms) -> str | None:
    """How a relaxation left its starting structure, if it did. The atoms are in the same order.

    A change of volume alone is none, since a library's volumes are guesses.
    """
    to_fractions = np.linalg.inv(before.cell.array)
    stretches = np.linalg.svd(to_fractions @ after.cell.array, compute_uv=False)
    if stretches[0] > 1.25 * stretches[2]:
        return f"the cell's proportions changed by {stretches[0] / stretches[2] - 1:.0%}"

    moves = after.positions @ np.linalg.inv(after.cell.array) - before.positions @ to_fractions
    moves -= moves[0]
    moves = (moves - moves.round()) @ after.cell.array
    # An organic cation may turn in its cage, and the structure is still the same.
    light = np.isin(before.numbers, [1, 6, 7])
    hybrid = 1 in before.numbers and 6 in before.numbers and not light.all()
    watched = np.flatnonzero(~(light & hybrid))
    distances = np.linalg.norm(moves[watched] - moves[watched].mean(axis=0), axis=1)
    spacing = min(np.cbrt(after.cell.volume / len(after)), 3.0)
    if distances.max() > 0.3 * spacing:
        atom = watched[distances.argmax()]
        return (
            f"atom {atom + 1} ({before.symbols[atom]}) moved {distances.max():.1f} Å off its site"
        )
    return None
