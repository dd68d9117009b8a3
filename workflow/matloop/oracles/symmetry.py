"""A structure's space group, as it acts on the atoms, their forces and the cell."""

import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from ase import Atoms

from matloop.oracles.geometry import freedom

TOLERANCE = 1e-3
"""How far an atom may be from its image, in units of the cube root of the volume per atom."""


@dataclass(frozen=True, eq=False)
class Symmetry:
    """A space group as it acts on one structure. Each array has a row per operation."""

    rotations: np.ndarray
    """Cartesian, acting on columns."""
    lattice_rotations: np.ndarray
    """The same in fractional coordinates."""
    permutations: np.ndarray
    """The atom on which each atom lands."""
    offsets: np.ndarray
    """The cell in which each atom lands."""
    stretch: np.ndarray
    """The deformation that makes the cell exactly symmetric."""
    nudges: np.ndarray
    """The fractional shifts that make the positions exactly symmetric."""

    @cached_property
    def representatives(self) -> np.ndarray:
        """For each atom, the first one that is equivalent to it."""
        return self.permutations.min(axis=0)

    @cached_property
    def from_representatives(self) -> np.ndarray:
        """For each atom, a rotation that takes its representative's surroundings to its own."""
        return self.rotations[self.permutations.argmin(axis=0)].transpose(0, 2, 1)

    @cached_property
    def site_projectors(self) -> np.ndarray:
        """For each atom, the projector on the directions that its site's symmetry allows."""
        stays = self.permutations == np.arange(self.permutations.shape[1])
        return np.einsum("ga,gij->aij", stays / stays.sum(axis=0), self.rotations)

    @cached_property
    def tensor_projector(self) -> np.ndarray:
        """The 9×9 projector on the stresses and strains that the group allows."""
        mean = np.einsum("gia,gjb->ijab", self.rotations, self.rotations) / len(self.rotations)
        return (mean + mean.transpose(1, 0, 2, 3)).reshape(9, 9) / 2

    def forces(self, forces: np.ndarray) -> np.ndarray:
        """The symmetric part of forces or displacements, a row per atom."""
        images = forces[self.permutations]
        return np.einsum("gai,gij->aj", images, self.rotations) / len(self.rotations)

    def cell_freedom(self, cell: str) -> np.ndarray:
        """The 9×9 projector on the strains that are left to a `full`, `volume` or `fixed` cell."""
        if cell == "full":
            return self.tensor_projector
        return np.outer(np.eye(3), np.eye(3)) / 3 if cell == "volume" else np.zeros((9, 9))

    def idealised(self, atoms: Atoms, *, keep_cell: bool = False) -> Atoms:
        """A copy without the rounding that hides the symmetry, in the same axes and order."""
        ideal = atoms.copy()
        ideal.set_positions(atoms.positions + self.nudges @ atoms.cell.array)
        if not keep_cell:
            ideal.positions = ideal.positions @ self.stretch
            ideal.cell[:] = atoms.cell.array @ self.stretch
        return ideal


@lru_cache(maxsize=256)
def no_symmetry(n_atoms: int) -> Symmetry:
    identity, still = np.eye(3, dtype=int)[None], np.zeros((1, n_atoms, 3), dtype=int)
    return Symmetry(1.0 * identity, identity, np.arange(n_atoms)[None], still, np.eye(3), still[0])


def find_symmetry(atoms: Atoms, tolerance: float = TOLERANCE) -> Symmetry:
    """The operations that keep the elements, the initial moments and the constraints."""
    cell = atoms.cell.array
    labels = zip(
        atoms.numbers, map(str, atoms.arrays.get("initial_magmoms", atoms.numbers)), strict=True
    )
    seen: dict[tuple[int, str], int] = {}
    kinds = tuple(seen.setdefault(label, len(seen)) for label in labels)
    shape = cell / np.cbrt(abs(np.linalg.det(cell)) / len(atoms))
    rows = np.vstack([shape, atoms.positions @ np.linalg.inv(cell), *freedom(atoms)])
    return _symmetry_of_pattern((rows.round(10) + 0.0).tobytes(), kinds, tolerance)


@lru_cache(maxsize=256)
def _symmetry_of_pattern(rows: bytes, kinds: tuple[int, ...], tolerance: float) -> Symmetry:
    """Knows no element and no volume, so that the members of a prototype share one analysis."""
    import spglib

    n = len(kinds)
    cell, sites, free = np.split(np.frombuffer(rows).reshape(-1, 3), [3, 3 + n])
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        try:
            found = spglib.get_symmetry((cell, sites, kinds), symprec=tolerance)  # type: ignore[arg-type]
        except spglib.SpglibError:
            found = None
    if found is None or len(found["rotations"]) == 1:
        return no_symmetry(n)
    turns, shifts = found["rotations"].astype(int), found["translations"]
    if len(turns) * n > 2e6:  # a huge supercell: one site's group keeps the tables small
        drift = turns @ sites[0] + shifts - sites[0]
        stays = np.linalg.norm((drift - drift.round()) @ cell, axis=1) < 3 * tolerance
        turns, shifts = turns[stays], shifts[stays]

    images = sites @ turns.transpose(0, 2, 1) + shifts[:, None]
    landings = _nearest(sites, images)
    free = free.reshape(n, 3, 3)
    if not np.allclose(free, np.eye(3)):
        rough = (cell.T @ turns @ np.linalg.inv(cell.T))[:, None]
        turned = rough @ free @ rough.transpose(0, 1, 3, 2)
        kept = np.abs(turned - free[landings]).max(axis=(1, 2, 3)) < 0.01
        turns, images, landings = turns[kept], images[kept], landings[kept]
    misses = images - sites[landings]
    offsets = misses.round()
    nudges = np.zeros((n, 3))
    np.add.at(nudges, landings, (misses - offsets) / len(turns))

    metric = (turns.transpose(0, 2, 1) @ (cell @ cell.T) @ turns).mean(axis=0)
    squares, axes = np.linalg.eigh(np.linalg.inv(cell) @ metric @ np.linalg.inv(cell.T))
    stretch = axes * np.sqrt(squares) @ axes.T
    ideal = cell @ stretch
    rotations = ideal.T @ turns @ np.linalg.inv(ideal.T)
    nudges -= nudges.mean(axis=0)
    return Symmetry(rotations, turns, landings, offsets.astype(int), stretch, nudges)


def _nearest(sites: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The site on which each image lies. As phases, coordinates a whole cell apart are the same."""
    targets = np.exp(2j * np.pi * sites).view(float).T
    return np.array(
        [(np.exp(2j * np.pi * each).view(float) @ targets).argmax(1) for each in images]
    )
