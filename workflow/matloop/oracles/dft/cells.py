"""Primitive cells, and the coordinates in which a structure may relax."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import spglib
from ase import Atoms
from ase.stress import voigt_6_to_full_3x3_stress

from matloop.oracles.geometry import freedom, has_vacuum
from matloop.oracles.symmetry import TOLERANCE, find_symmetry, no_symmetry


@dataclass(frozen=True, eq=False)
class Reduction:
    """The way from a structure, or any relaxation of it, to its primitive cell in the same axes."""

    kept: np.ndarray
    lattice: np.ndarray

    def __call__(self, atoms: Atoms) -> Atoms:
        if len(self.kept) == len(atoms):
            return atoms
        primitive = atoms[self.kept]
        primitive.set_cell(self.lattice @ atoms.cell.array)
        return primitive


def reduction(atoms: Atoms, symmetry: bool) -> Reduction:
    """Cells with vacuum or constraints stay whole, and so does magnetic order."""
    whole = Reduction(np.arange(len(atoms)), np.eye(3))
    if not symmetry or atoms.constraints or has_vacuum(atoms):
        return whole
    sites = np.column_stack([atoms.numbers, atoms.get_initial_magnetic_moments()])
    kinds = np.unique(sites, axis=0, return_inverse=True)[1].ravel()
    crystal: Any = (atoms.cell.array, atoms.get_scaled_positions(), kinds)
    tolerance = TOLERANCE * np.cbrt(atoms.cell.volume / len(atoms))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        found = spglib.get_symmetry_dataset(crystal, symprec=tolerance)
        standard = spglib.standardize_cell(crystal, True, no_idealize=True, symprec=tolerance)
    if found is None or standard is None:
        return whole
    kept = np.unique(found.mapping_to_primitive, return_index=True)[1]
    copies = len(atoms) // len(kept)
    lattice = np.rint(standard[0] @ np.linalg.inv(atoms.cell.array) * copies) / copies
    return Reduction(kept, lattice * np.sign(np.linalg.det(lattice)))


class Space:
    """Every geometry that a structure's symmetry, constraints and `cell` setting allow.

    A point's coordinates are lengths in Å along orthonormal modes, which mix the atoms' moves
    within the reference cell and the strain of that cell.
    """

    def __init__(self, atoms: Atoms, cell: str, symmetry: bool) -> None:
        n = len(atoms)
        group = find_symmetry(atoms) if symmetry else no_symmetry(n)
        self.reference = group.idealised(atoms, keep_cell=cell == "fixed")
        self.cell = cell
        # With this length for a unit strain, a cell is about as stiff as a bond.
        self.length = np.sqrt(n) * np.cbrt(atoms.cell.volume / n)

        self._free = freedom(atoms)
        moves = np.array([self._allowed(group.forces(e.reshape(n, 3))) for e in np.eye(3 * n)])
        if not atoms.constraints:
            moves -= moves.mean(axis=1, keepdims=True)
        self._moves = _span(moves.reshape(3 * n, 3 * n))
        self._strains = _span(group.cell_freedom(cell))
        self.size = len(self._moves) + len(self._strains)

    def _allowed(self, vectors: np.ndarray) -> np.ndarray:
        return np.einsum("aij,aj->ai", self._free, vectors)

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The atoms' moves and the strain."""
        moves, strain = np.split(point, [len(self._moves)])
        return (moves @ self._moves).reshape(-1, 3), (strain @ self._strains).reshape(
            3, 3
        ) / self.length

    def atoms(self, point: np.ndarray) -> Atoms:
        moves, strain = self.unpack(point)
        atoms = self.reference.copy()
        atoms.positions = (atoms.positions + moves) @ (np.eye(3) + strain)
        atoms.cell[:] = atoms.cell.array @ (np.eye(3) + strain)
        return atoms

    def locate(self, atoms: Atoms, near: np.ndarray | None = None) -> np.ndarray:
        """The point that is nearest to a geometry of the same atoms, however it is turned."""
        cell = self.reference.cell.array
        axes, stretches, _ = np.linalg.svd(np.linalg.solve(cell, atoms.cell.array))
        if self.cell == "volume":
            stretches[:] = np.cbrt(stretches.prod())
        strain = axes * (stretches - 1) @ axes.T
        known = self.unpack(np.zeros(self.size) if near is None else near)[0]
        shifts = atoms.get_scaled_positions() - (self.reference.positions + known) @ np.linalg.inv(
            cell
        )
        moves = known + (shifts - shifts.round()) @ cell
        return np.concatenate(
            [self._moves @ moves.ravel(), self._strains @ strain.ravel() * self.length]
        )

    def gradient(
        self, point: np.ndarray, forces: np.ndarray | None, stress: np.ndarray | None
    ) -> np.ndarray:
        assert forces is not None
        deformation = np.eye(3) + self.unpack(point)[1]
        volume = self.reference.cell.volume * np.linalg.det(deformation)
        virial = volume * np.linalg.solve(deformation, self._matrix(stress))
        by_moves = -self._moves @ (forces @ deformation).ravel()
        return np.concatenate([by_moves, self._strains @ virial.ravel() / self.length])

    def residuals(
        self, forces: np.ndarray | None, stress: np.ndarray | None
    ) -> tuple[float, float]:
        """The largest components of force and of stress that relaxing could remove."""
        assert forces is not None
        force = self._moves.T @ (self._moves @ forces.ravel())
        pull = self._strains.T @ (self._strains @ self._matrix(stress).ravel())
        return float(np.abs(force).max()), float(np.abs(pull).max())

    def _matrix(self, stress: np.ndarray | None) -> np.ndarray:
        return np.zeros((3, 3)) if self.cell == "fixed" else voigt_6_to_full_3x3_stress(stress)


def _span(projector: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span a projector's range."""
    weights, modes = np.linalg.eigh((projector + projector.T) / 2)
    return modes.T[weights > 0.5]
