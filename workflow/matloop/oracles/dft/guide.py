"""Choose the next geometry from an MLIP's curvature and the DFT gradients seen so far.

An MLIP's minimum is off, but it knows which modes are stiff and which are soft, and that is what
an optimiser spends most of its steps learning.
"""

from itertools import pairwise

import numpy as np

from matloop.oracles.dft.cells import Space
from matloop.oracles.dft.code import Mesh
from matloop.oracles.dft.curvature import curvature

NOISE = 0.05
"""The relative error of a secant, in units of the MLIP's own error..."""
ANHARMONICITY = 0.4
"""...and what it gains for each unit of reach from the present geometry."""
JITTER = 1e-3
"""√eV. What an unfinished SCF and a changed basis add to the error of any secant, however short."""
FLATTEST = 0.15
"""The least fraction of the MLIP's curvature that a mode keeps."""
MODES = 60
"""With more, the MLIP's Hessian would keep DFT waiting, and is not renewed along the way."""
SCALE = 2.0
"""The MLIP's overall stiffness counts as much as this many secants."""


class Guide:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.points: list[np.ndarray] = []
        self.slopes: list[np.ndarray] = []
        self.meshes: list[Mesh] = []
        """Of each slope. Meshes differ by an offset, but hardly in curvature."""
        self.best = 0
        self.radius = 1.0
        self._centre: np.ndarray | None = None

    def propose(self) -> tuple[np.ndarray, float]:
        """The next point, and the energy in eV that is thought to be left at the last one."""
        base = self.points[self.best]
        small = self.space.size <= MODES
        if self._centre is None or (small and self._reach(base - self._centre) > 0.3):
            self._centre, self._mlip = base, curvature(self.space, base)
        values, modes = np.linalg.eigh(self._corrected(base))
        pull = -self.slopes[self.best] @ modes
        for shift in (0, *np.geomspace(0.01, 1e4, 100)):
            step = modes @ (pull / (values + shift))
            if self._reach(step) <= self.radius:
                break
        return base + step, float(((self.slopes[-1] @ modes) ** 2 / values).sum() / 2)

    def observe(self, point: np.ndarray, slope: np.ndarray, mesh: Mesh) -> None:
        """Energies jump when the basis changes, so the gradients say whether a step went down."""
        self.points.append(point)
        self.slopes.append(slope)
        self.meshes.append(mesh)
        step = point - self.points[self.best]
        uphill = mesh == self.meshes[self.best] and step @ (slope + self.slopes[self.best]) > 0
        if uphill and self._reach(step) > 0.05:
            self.radius = 0.6 * self._reach(step)
        else:
            self.best = len(self.points) - 1
            self.radius = min(2.0, max(self.radius, 2 * self._reach(step)))

    def _corrected(self, base: np.ndarray) -> np.ndarray:
        """The Hessian nearest to a multiple of the MLIP's that fits all the DFT secants."""
        distances = np.array([self._reach(point - base) for point in self.points])
        order = sorted(range(len(distances)), key=lambda n: (self.meshes[n], -distances[n]))
        pairs = [(m, n) for m, n in pairwise(order) if self.meshes[m] == self.meshes[n]]
        if not pairs:
            return self._mlip
        far, near = np.transpose(pairs)
        values, modes = np.linalg.eigh(self._mlip)
        root = modes * np.sqrt(values)  # in these coordinates the MLIP's Hessian is the identity
        points, slopes = np.array(self.points), np.array(self.slopes)
        steps = (points[near] - points[far]) @ root
        changes = (slopes[near] - slopes[far]) @ np.linalg.inv(root.T)
        errors = np.linalg.norm(steps, axis=1) * (NOISE + ANHARMONICITY * distances[far]) + JITTER
        steps, changes = steps / errors[:, None], changes / errors[:, None]

        weights, axes = np.linalg.eigh(steps.T @ steps)
        overlap = axes.T @ (changes.T @ steps) @ axes
        scale = (SCALE + (overlap.diagonal() / (1 + weights)).sum()) / (
            SCALE + (weights / (1 + weights)).sum()
        )
        scale = np.clip(scale, 0.5, 3)
        fitted = (overlap + overlap.T + 2 * scale * np.eye(len(axes))) / (
            weights + weights[:, None] + 2
        )
        ratios, mixes = np.linalg.eigh(fitted)
        root = root @ axes @ mixes
        return root * np.maximum(np.abs(ratios), FLATTEST) @ root.T

    def _reach(self, step: np.ndarray) -> float:
        """1 for a step that moves an atom by 0.2 Å or strains the cell by 5%."""
        moves, strain = self.space.unpack(step)
        return float(
            max(np.linalg.norm(moves, axis=1).max() / 0.2, np.linalg.norm(strain, 2) / 0.05)
        )
