"""Elastic tensors from the stresses of as few strained cells as symmetry allows."""

from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from ase.units import GPa

from matloop.oracles.geometry import has_vacuum
from matloop.oracles.symmetry import Symmetry, find_symmetry, no_symmetry
from matloop.properties.calculator import Calculator, Failed
from matloop.properties.recipe import Subject

STRAIN = {"dft": 0.01, "relax": 0.03}
"""By the oracle's rule. An MLIP's surface is rough, and a longer stride steps over the bumps."""
RESIDUAL = 1.0
"""GPa. A cell that was left under more stress than this has it noted beside its moduli."""

VOIGT = np.array([[0, 0], [1, 1], [2, 2], [1, 2], [0, 2], [0, 1]])
PATTERNS = np.vstack([np.hstack([np.eye(3), np.eye(3)]), np.eye(6)])
"""A stretch with the shear across it, which keeps a twofold axis, and then each strain alone."""
SWELLING = np.array([[1.0, 1, 1, 0, 0, 0]])


def bulk_modulus(subject: Subject, calculator: Calculator) -> float:
    stiffness = elastic_tensor(subject, calculator)
    voigt = stiffness[:3, :3].sum() / 9
    reuss = 1 / np.linalg.inv(stiffness)[:3, :3].sum()
    return (voigt + reuss) / 2


def voigt_bulk_modulus(subject: Subject, calculator: Calculator) -> float:
    """From two cells that keep the whole symmetry. It says nothing of stability against shear."""
    (slope,) = _slopes(subject, calculator, SWELLING)
    if (modulus := slope[:3].sum() / 9) <= 0:
        raise Failed(f"elastically unstable: the bulk modulus is {modulus:.1f} GPa")
    return modulus


def shear_modulus(subject: Subject, calculator: Calculator) -> float:
    def sums(tensor: np.ndarray) -> tuple[float, float]:
        normal = tensor[:3, :3]
        return 1.5 * normal.trace() - normal.sum() / 2, tensor[3:, 3:].trace()

    stiffness = elastic_tensor(subject, calculator)
    normal, shear = sums(stiffness)
    voigt = (normal + 3 * shear) / 15
    normal, shear = sums(np.linalg.inv(stiffness))
    reuss = 15 / (4 * normal + 3 * shear)
    return (voigt + reuss) / 2


def elastic_tensor(subject: Subject, calculator: Calculator) -> np.ndarray:
    """GPa, in Voigt order and the axes of the library's structure, with relaxed ions."""
    symmetric = (calculator.geometry or calculator).oracle.config.symmetry
    patterns, fit = _plan(find_symmetry(subject.structure) if symmetric else no_symmetry(1))
    stiffness = fit @ _slopes(subject, calculator, patterns).ravel()
    subject.notes["elastic_tensor"] = " ".join(
        f"C{i + 1}{j + 1}={stiffness[i, j]:.1f}"
        for i, j in combinations_with_replacement(range(6), 2)
        if abs(stiffness[i, j]) >= 0.05
    )
    if (softest := np.linalg.eigvalsh(stiffness)[0]) <= 0:
        raise Failed(f"elastically unstable: the tensor has an eigenvalue of {softest:.1f} GPa")
    return stiffness


def _slopes(subject: Subject, calculator: Calculator, patterns: np.ndarray) -> np.ndarray:
    """The stress per unit of each pattern of strain, in GPa, by central differences."""
    if has_vacuum(subject.structure):
        raise Failed("a cell with vacuum has no elastic moduli")
    step = STRAIN[calculator.oracle.rule]
    relaxation = calculator.relax(subject.structure)
    pairs = [
        [calculator.strain(relaxation, sign * step * pattern + 0.0) for sign in (1, -1)]
        for pattern in patterns
    ]
    if (residual := np.abs(relaxation["stress"]).max() / GPa) > RESIDUAL:
        subject.notes["residual_stress"] = f"{residual:.1f} GPa"
    changes = [np.subtract(more["stress"], less["stress"]) for more, less in pairs]
    return np.array(changes) / (2 * step * GPa)


@lru_cache(maxsize=256)
def _plan(symmetry: Symmetry) -> tuple[np.ndarray, np.ndarray]:
    """The strains to apply, and the linear map from their stresses to the tensor."""
    allowed = _allowed_tensors(symmetry.rotations)

    def responses(chosen: list[int]) -> np.ndarray:
        return np.einsum("nij,pj->pin", allowed, PATTERNS[chosen]).reshape(-1, len(allowed))

    def known(chosen: list[int]) -> int:
        # A constant that the strains barely reach would be mostly noise.
        return int(np.linalg.matrix_rank(responses(chosen), tol=0.27))

    chosen: list[int] = []
    while not chosen or known(chosen) < len(allowed):
        others = (index for index in range(len(PATTERNS)) if index not in chosen)
        chosen.append(max(others, key=lambda index: known([*chosen, index])))
    return PATTERNS[chosen], np.einsum("nij,ns->ijs", allowed, np.linalg.pinv(responses(chosen)))


def _allowed_tensors(rotations: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the symmetric 6×6 tensors that no rotation changes."""
    (i, j), (k, m) = VOIGT.T[:, :, None], VOIGT.T[:, None, :]
    # Bond's matrices, which turn a stress in Voigt form.
    bond = rotations[:, i, k] * rotations[:, j, m] + rotations[:, i, m] * rotations[:, j, k]
    bond[:, :, :3] /= 2
    mean = np.einsum("gia,gjb->ijab", bond, bond) / len(bond)
    projector = (mean + mean.transpose(1, 0, 2, 3)).reshape(36, 36) / 2
    vectors, weights, _ = np.linalg.svd(projector)
    return vectors[:, weights > 0.5].T.reshape(-1, 6, 6)
