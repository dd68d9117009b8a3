"""One structure in a batch: what stays the same while it relaxes, and its neighbour list."""

from functools import lru_cache
from math import ceil, inf

import numpy as np

from matloop.oracles.geometry import freedom, has_vacuum
from matloop.oracles.mlip.job import Job
from matloop.oracles.mlip.pairs import list_pairs
from matloop.oracles.symmetry import Symmetry, find_symmetry, no_symmetry

SKIN = 0.7
"""Å listed beyond the cutoff, so that a list lasts many steps."""
NUDGE = 0.003
"""Å. Without it, rounding would decide whether a free relaxation leaves a symmetric saddle."""


class Member:
    """Its coordinates are three rows for the cell's deformation, then a row for each atom."""

    def __init__(self, number: int, job: Job, cutoff: float) -> None:
        self.number, self.job, self.cutoff = number, job, cutoff
        self.calls, self.seconds = 0, 0.0
        atoms = job.atoms
        cell = "fixed" if job.cell == "fixed" or has_vacuum(atoms) else job.cell
        if job.tolerance is None:
            self.symmetry = no_symmetry(len(atoms))
        else:
            # A cell that must stay as it is cannot be made symmetric, so it has to be nearly so.
            held = cell == "fixed" or atoms.constraints
            self.symmetry = find_symmetry(atoms, job.tolerance / 10 if held else job.tolerance)
        self.start = self.symmetry.idealised(atoms, keep_cell=cell == "fixed")
        if job.tolerance is None and job.fmax < inf and len(find_symmetry(atoms).rotations) > 1:
            self.start.rattle(NUDGE, seed=0)
        self.freedom = freedom(atoms)
        self.cell_freedom = self.symmetry.cell_freedom(cell)
        self.list_pairs(np.vstack([np.eye(3), self.start.positions]))

    def list_pairs(self, coordinates: np.ndarray) -> None:
        self.listed_at = coordinates
        cell = self.start.cell.array @ coordinates[:3]
        self.density = len(self.start) / abs(np.linalg.det(cell))
        spacing = self.density ** (-1 / 3)
        pattern = (np.vstack([cell, coordinates[3:]]) / spacing).round(8) + 0.0
        radius = ceil(20 * (self.cutoff + SKIN) / spacing) / 20
        self.pairs = _pairs_of_pattern(pattern.tobytes(), radius, self.symmetry)
        self.n_distinct = int(np.count_nonzero(self.pairs[:, 4]))


@lru_cache(maxsize=32)
def _pairs_of_pattern(rows: bytes, radius: float, symmetry: Symmetry) -> np.ndarray:
    """In units of the atoms' spacing, so that the members of a prototype share their lists."""
    cell, positions = np.split(np.frombuffer(rows).reshape(-1, 3).copy(), [3])
    return list_pairs(positions, cell, radius, symmetry)
