"""Move a run's density and wavefunctions to a new geometry.

pw.x reads their coefficients by rank and not by Miller index, and a strain reorders the plane
waves, so the files as they stand would be noise. It also leaves the density where the atoms were.
"""

import re
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from ase import Atoms

from matloop.oracles.dft.files import read_text
from matloop.oracles.espresso import schema, waves
from matloop.oracles.espresso.inputs import Setup
from matloop.oracles.espresso.text import BOHR

SMALL_FILES = ("data-file-schema.xml", "paw.txt", "occup.txt")


def carry(
    setup: Setup, source: Path, target: Path, atoms: Atoms, ecutrho: float, wavefunctions: bool
) -> None:
    """Fill the new run's save folder from an old one."""
    target.mkdir(parents=True)
    for path in (*(source / name for name in SMALL_FILES), *source.glob("ekin-density.*")):
        if path.exists():
            shutil.copy(path, target)
    old = schema.read(read_text(source / SMALL_FILES[0])).atoms
    assert old is not None
    strained = not np.allclose(old.cell.array, atoms.cell.array, rtol=0, atol=1e-9)
    basis = _plane_waves(atoms, ecutrho)

    for path in source.glob("charge-density.*"):
        density = waves.read(path)
        charges = density.coefficients * old.cell.volume / BOHR**3
        charges[0] -= _free_atoms(setup, old, density.millers)
        density = replace(density, coefficients=charges)
        if not density.half_sphere:
            density = _reindexed(density, basis)
        density.coefficients[0] += _free_atoms(setup, atoms, density.millers)
        density.coefficients[:] /= atoms.cell.volume / BOHR**3
        waves.write(path, target / path.name, density)

    vectors = basis @ _reciprocal(atoms)
    inner = np.linalg.norm(vectors, axis=1) < 2 * np.sqrt(setup.method["ecutwfc"])
    basis, vectors = basis[inner], vectors[inner]
    for path in source.glob("wfc*") if wavefunctions else ():
        if strained:
            states = waves.read(path)
            energies = ((vectors + states.k @ _reciprocal(atoms)) ** 2).sum(axis=1)
            states = _reindexed(states, basis[energies <= setup.method["ecutwfc"]])
            waves.write(path, target / path.name, states)
        else:
            shutil.copy(path, target)


def _reciprocal(atoms: Atoms) -> np.ndarray:
    """In 1/bohr, so that a wave vector's square is its energy in Ry."""
    return 2 * np.pi * BOHR * atoms.cell.reciprocal().array


def _plane_waves(atoms: Atoms, cutoff: float) -> np.ndarray:
    """Miller indices in pw.x's order: by length, and within a shell by index."""
    reach = (np.sqrt(cutoff) * atoms.cell.lengths() / BOHR / (2 * np.pi)).astype(int)
    millers = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    energies = ((millers @ _reciprocal(atoms)) ** 2).sum(axis=1)
    order = np.flatnonzero(energies <= cutoff)
    order = order[energies[order].argsort()]
    same = 1e-8 * (2 * np.pi * BOHR / atoms.cell.lengths()[0]) ** 2
    shells = np.cumsum(np.diff(energies[order], prepend=0) > same)
    return millers[order[np.lexsort((order, shells))]]


def _reindexed(old: waves.Waves, millers: np.ndarray) -> waves.Waves:
    """Waves that are new to the basis start empty."""
    reach = np.maximum(np.abs(old.millers).max(axis=0), np.abs(millers).max(axis=0))
    places = np.full(2 * reach + 1, -1)
    places[*old.millers.T] = np.arange(len(old.millers))
    found = places[*millers.T]
    return replace(old, millers=millers, coefficients=old.coefficients[:, found] * (found >= 0))


def _free_atoms(setup: Setup, atoms: Atoms, millers: np.ndarray) -> np.ndarray:
    """The Fourier coefficients of a sum of free atoms' valence charges, times the volume."""
    lengths = np.linalg.norm(millers @ _reciprocal(atoms), axis=1)
    sites, total = atoms.get_scaled_positions(), np.zeros(len(millers), complex)
    for symbol, indices in atoms.symbols.indices().items():
        form = np.interp(lengths, *_form_factor(setup.pseudos[symbol].path))
        total += form * sum(np.exp(-2j * np.pi * (millers @ site)) for site in sites[indices])
    return total


@cache
def _form_factor(upf: Path) -> tuple[np.ndarray, np.ndarray]:
    text = read_text(upf)

    def table(tag: str) -> np.ndarray:
        numbers = re.findall(rf"<{tag}(?:\s[^>]*)?>([^<]*)", text)[0]
        return np.array(numbers.upper().replace("D", "E").split(), dtype=float)

    radii, shells = table("PP_R"), table("PP_RHOATOM") * table("PP_RAB")
    lengths, near = np.arange(0, 40, 0.02), radii < 10  # 1/bohr and bohr
    return lengths, np.sinc(np.outer(lengths, radii[near]) / np.pi) @ shells[near]
