"""The neighbours of a structure's symmetry-distinct atoms, sorted into equivalent pairs."""

import numpy as np
from vesin import NeighborList

from matloop.oracles.symmetry import Symmetry

_DIGITS = np.array([1 << 24, 1 << 12, 1])  # pack a cell shift into one integer, linearly


def list_pairs(
    positions: np.ndarray, cell: np.ndarray, radius: float, symmetry: Symmetry
) -> np.ndarray:
    """A row for each neighbour of each distinct atom, sorted by that atom.

    The columns are the centre, the neighbour, the first row of an equivalent pair, the first row
    of a pair equivalent to the reverse, how many pairs of the cell this row stands for (none
    unless it is such a first row), and the three components of the neighbour's cell shift.
    """
    search = NeighborList(cutoff=radius, full_list=True, n_threads=1)
    ends, shifts = search.compute(positions, cell, True, "PS")
    distinct = symmetry.representatives[ends[:, 0]] == ends[:, 0]
    (centre, neighbour), shifts = ends[distinct].T.astype(int), shifts[distinct].astype(int)

    n = len(positions)
    names = ((centre * n + neighbour) << 36) + shifts @ _DIGITS
    order = names.argsort()
    names, centre, neighbour, shifts = names[order], centre[order], neighbour[order], shifts[order]

    # A pair's images under the group all have names, and the smallest stands for them all.
    landings, offsets = symmetry.permutations << 36, symmetry.offsets @ _DIGITS
    as_centre, as_neighbour = landings * n - offsets, landings + offsets
    turned = _DIGITS @ symmetry.lattice_rotations @ shifts.T
    forward = (as_centre[:, centre] + as_neighbour[:, neighbour] + turned).min(axis=0)
    backward = (as_centre[:, neighbour] + as_neighbour[:, centre] - turned).min(axis=0)

    # Rounding may leave out some images of a pair at the very radius, where it has no effect.
    rows = np.arange(len(names))
    found = np.searchsorted(names, [forward, backward]).clip(max=len(names) - 1)
    first, reverse = np.where((names[found] == [forward, backward]).all(axis=0), found, rows)
    counts = (
        np.bincount(first, minlength=len(names)) * np.bincount(symmetry.representatives)[centre]
    )
    return np.column_stack([centre, neighbour, first, reverse, counts, shifts])
