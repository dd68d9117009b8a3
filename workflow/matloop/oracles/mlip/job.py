"""What the relaxer is asked for, and what it gives back."""

from dataclasses import dataclass
from math import inf, nan
from typing import Literal

import numpy as np
from ase import Atoms

from matloop.oracles.symmetry import TOLERANCE

Cell = Literal["full", "volume", "fixed"]

EXACT = 1e-7
"""A symmetry tolerance that admits nothing but floating-point error."""


@dataclass(frozen=True)
class Job:
    atoms: Atoms
    fmax: float = inf
    """The default is met at once, which makes a single point."""
    cell: Cell = "fixed"
    tolerance: float | None = TOLERANCE
    """Of the symmetry analysis. With None, a relaxation is free to break the symmetry."""
    max_steps: int = 500


@dataclass(frozen=True)
class Outcome:
    """The last geometry that the model saw, and what it made of it. A failure has no values."""

    atoms: Atoms
    failure: str | None = None
    calls: int = 0
    """Of the model."""
    seconds: float = 0.0
    """This structure's share of the wall time."""
    energy: float = nan
    """eV per cell."""
    forces: np.ndarray | None = None
    """eV/Å, on fixed atoms too."""
    stress: np.ndarray | None = None
    """eV/Å³, in Voigt order, tension positive."""
    magmoms: np.ndarray | None = None
    """μB, without sign. MACE has none."""
    embedding: np.ndarray | None = None
    """A row per atom."""
    residual: float = nan
    """What `fmax` limits: the largest force, or stress times volume per atom, free to relax."""
    change: str | None = None
    """How the structure left the one it started from, if it did."""
