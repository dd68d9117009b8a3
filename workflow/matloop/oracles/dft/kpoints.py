"""k-meshes, and how to share their points among MPI ranks."""

from math import ceil

import numpy as np
from ase import Atoms

from matloop.config.dft import DftConfig
from matloop.oracles.dft.code import Mesh
from matloop.oracles.geometry import vacuum_axes
from matloop.oracles.symmetry import find_symmetry


def choose_mesh(config: DftConfig, atoms: Atoms) -> Mesh:
    """Γ-centred, with one point across vacuum. A hybrid's is even, so that it can be halved."""
    counts = np.array(spaced_mesh(atoms, config.precision.kspacing))
    if config.hybrid:
        counts += (counts > 1) * (counts % 2)
    a, b, c = np.where(vacuum_axes(atoms), 1, config.kmesh or counts).tolist()
    return a, b, c


def spaced_mesh(atoms: Atoms, spacing: float) -> Mesh:
    lengths = 2 * np.pi * atoms.cell.reciprocal().lengths()
    counts = np.ceil((lengths / spacing).round(3)).astype(int)
    a, b, c = np.where(vacuum_axes(atoms), 1, counts).tolist()
    return a, b, c


def mesh_points(mesh: Mesh) -> np.ndarray:
    return np.indices(mesh).reshape(3, -1).T / mesh


def rotations(atoms: Atoms, symmetry: bool = True) -> np.ndarray:
    """What takes a row of fractional k to its equivalents, time reversal included."""
    turns = find_symmetry(atoms).lattice_rotations if symmetry else np.eye(3, dtype=int)[None]
    return np.unique(np.concatenate([turns, -turns]), axis=0)


def stars(kpoints: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """A number for each k-point, the same for equivalent ones."""
    grid = 2**8 * 3**3 * 5**2 * 7  # holds every common mesh exactly, and its cube fits 64 bits
    images = np.rint(kpoints * grid).astype(np.int64) @ turns % grid
    return (images @ [grid**2, grid, 1]).min(axis=0)


def count_irreducible(atoms: Atoms, mesh: Mesh, symmetry: bool = True) -> int:
    turns = rotations(atoms, symmetry)
    return len(set(stars(mesh_points(mesh), turns)))


def choose_pools(kpoints: int, ranks: int) -> int:
    """The divisor of `ranks` that ends soonest.

    Pools share k-points without talking, but each repeats the work on the density, about one
    k-point's worth. Within a pool, n ranks are taken to run n^0.8 times faster.
    """
    divisors = [n for n in range(1, min(kpoints, ranks) + 1) if ranks % n == 0]
    return min(divisors, key=lambda n: (ceil(kpoints / n) + 1) / (ranks / n) ** 0.8)
