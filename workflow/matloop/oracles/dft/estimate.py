"""The cost of a candidate from its electrons and k-points, good to a factor of about three."""

from dataclasses import dataclass
from math import log2, pi

import numpy as np
from ase import Atoms
from ase.units import Bohr, Ry

from matloop.config.dft import DftConfig
from matloop.oracles.dft.cells import Space, reduction
from matloop.oracles.dft.kpoints import choose_mesh, count_irreducible
from matloop.oracles.dft.moments import magnetise
from matloop.oracles.geometry import has_vacuum

# Seconds in one SCF iteration of pw.x, on a core half as fast as the AMD EPYC that timed them.
FOURIER = 7e-8  # per band, k-point and plane wave, times log2 of the plane waves
ALGEBRA = 1e-9  # per pair of bands, k-point and plane wave
DENSITY = 5e-6  # per atom and plane wave
STARTS = 10.0
"""Seconds in which a candidate's runs set themselves up."""


@dataclass(frozen=True)
class Estimate:
    core_hours: float
    memory_mb: float
    """For the whole job on one rank."""


def estimate(
    config: DftConfig, atoms: Atoms, valences: dict[str, float], cutoff: float
) -> Estimate:
    atoms = magnetise(config, atoms)
    atoms = reduction(atoms, config.symmetry)(atoms)
    mesh = choose_mesh(config, atoms)
    spinors = 2 if config.spin_orbit else 1
    spins = 2 if atoms.get_initial_magnetic_moments().any() and not config.spin_orbit else 1
    kpoints = spins * count_irreducible(atoms, mesh, config.symmetry)
    bands = spinors * (0.6 * sum(valences[symbol] for symbol in atoms.symbols) + 2)
    waves = spinors * atoms.cell.volume / Bohr**3 * (cutoff / Ry) ** 1.5 / (6 * pi**2)

    states = kpoints * bands * waves
    seconds = states * (FOURIER * log2(waves) + ALGEBRA * bands) + DENSITY * len(atoms) * waves
    memory = 16 * (states + 25 * bands * waves) + 25_000 * waves
    if config.hybrid:  # a Fourier transform for every pair of states
        partners = bands * max(1, np.prod(mesh) / 8)
        seconds *= 1 + partners / 2
        memory += 16 * 100 * waves * bands * np.prod(mesh)
    # The first SCF and the band edges, then the ionic steps.
    iterations = 35.0
    if config.ionic != "none" and not config.borrows_geometry:
        cell = "fixed" if has_vacuum(atoms) else config.cell
        modes = 3 * len(atoms) if len(atoms) > 50 else Space(atoms, cell, config.symmetry).size
        iterations += (10 if config.guided else 35) * modes**0.5
    return Estimate(float((STARTS + seconds * iterations) / 3600), float(1000 + memory / 1e6))
