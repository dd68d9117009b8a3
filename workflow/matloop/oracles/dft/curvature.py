"""What an MLIP knows of the energy's curvature, less its known biases."""

import numpy as np

from matloop.oracles.dft.cells import Space
from matloop.oracles.mlip import predict

PROBE = 0.15
"""Å. Long enough to step over the ripples in an MLIP's surface."""
SOFTEST = 0.1
"""eV/Å². No mode is taken to be softer until DFT shows it."""
TYPICAL = 5.0
"""eV/Å², for every mode when the MLIP does not know the elements."""
STIFFENING = 1.1
"""Universal potentials are too soft on the whole."""
SHEAR = 0.25
"""The shear modulus that CHGNet lacks, as a fraction of the bulk modulus."""


def curvature(space: Space, point: np.ndarray) -> np.ndarray:
    """A positive Hessian."""
    modes = np.eye(space.size)
    probes = point + PROBE * np.vstack([modes, -modes])
    answers = predict([space.atoms(probe) for probe in probes])
    if any(answer.failure for answer in answers):
        return TYPICAL * modes
    slopes = [space.gradient(x, a.forces, a.stress) for x, a in zip(probes, answers, strict=True)]
    ahead, behind = np.split(np.array(slopes), 2)
    hessian = (ahead - behind) / (2 * PROBE)
    values, modes = np.linalg.eigh((hessian + hessian.T) / 2)
    hessian = modes * np.maximum(STIFFENING * np.abs(values), SOFTEST) @ modes.T
    return hessian + SHEAR * _shear(space, hessian) if space.cell == "full" else hessian


def _shear(space: Space, hessian: np.ndarray) -> np.ndarray:
    """The Hessian of a shear modulus equal to Reuss's bulk modulus, which is small for layers."""
    strains = np.array([space.unpack(mode)[1] for mode in np.eye(space.size)])
    swellings = np.trace(strains, axis1=1, axis2=2)
    shears = np.einsum("mij,nij->mn", strains, strains) - np.outer(swellings, swellings) / 3
    return 2 * shears / (swellings @ np.linalg.solve(hessian, swellings))
