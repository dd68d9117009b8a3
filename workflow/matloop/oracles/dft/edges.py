"""Find the band edges, which a k-mesh often misses by more than an eV."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np
from ase import Atoms

from matloop.oracles.dft.bands import Bands
from matloop.oracles.dft.code import Step
from matloop.oracles.dft.driver import Driver
from matloop.oracles.dft.kpoints import mesh_points, rotations, stars
from matloop.oracles.geometry import vacuum_axes
from matloop.store.keys import Json

TOLERANCE = 0.003
"""eV. An edge is found when a parabola through its neighbours promises no more than this."""
RIVALS = 0.15
"""eV. A separate valley this close to an edge may hold the true one, and is followed too."""
ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Edges:
    """The two frontier bands at every k-point seen so far."""

    kpoints: np.ndarray
    depths: np.ndarray
    """(k, 2): minus the valence band, and the conduction band, so that each edge is a minimum."""
    spinors: bool = False

    @classmethod
    def of(cls, bands: Bands) -> "Edges":
        frontier = bands.frontier()
        assert frontier is not None
        return cls(bands.kpoints, frontier * [-1, 1], bands.spinors)

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(
            np.vstack([self.kpoints, other.kpoints]), np.vstack([self.depths, other.depths])
        )

    @property
    def gap(self) -> float:
        return max(0.0, float(self.depths.min(axis=0).sum()))

    @property
    def points(self) -> np.ndarray:
        """Where the valence band's top and the conduction band's bottom are."""
        return self.kpoints[self.depths.argmin(axis=0)]

    def values(self, sampling: str) -> Json:
        if self.gap < 2 * TOLERANCE:  # bands that touch, as far as the search can tell
            return {"band_gap": 0.0, "gap_sampling": sampling}
        direct = bool(self.depths.sum(axis=1).min() < self.gap + TOLERANCE)
        return {"band_gap": self.gap, "direct_gap": direct, "gap_sampling": sampling}


def search(driver: Driver, step: Step, edges: Edges, spacing: float) -> Edges:
    """Add symmetry points and lines to the mesh's `edges`, then walk downhill from the best."""
    atoms = step.atoms
    turns = rotations(atoms, step.symmetry)
    if edges.spinors and atoms.get_initial_magnetic_moments().any():
        turns = np.eye(3, dtype=int)[None]  # the moments' direction breaks the symmetry of k

    def visit(name: str, kpoints: np.ndarray) -> None:
        nonlocal edges
        labels, firsts = np.unique(stars(kpoints, turns), return_index=True)
        new = np.sort(firsts[~np.isin(labels, stars(edges.kpoints, turns))])
        if len(new):
            bands = driver.call(name, replace(step, kpoints=kpoints[new])).bands
            assert bands is not None
            edges += replace(Edges.of(bands), kpoints=kpoints[new])

    def depths(kpoints: np.ndarray, band: int) -> np.ndarray:
        known = dict(zip(stars(edges.kpoints, turns), edges.depths[:, band], strict=True))
        return np.array([known[label] for label in stars(kpoints, turns)])

    visit("lines", symmetry_lines(atoms, spacing))
    reciprocal = 2 * np.pi * atoms.cell.reciprocal().array
    axes = _axes(atoms) @ np.linalg.inv(reciprocal)
    walkers = [
        (band, k, spacing / 2)
        for band in (0, 1)
        for k in _valleys(edges, band, turns, reciprocal, 1.5 * spacing)
    ]
    for round_ in range(ROUNDS if len(axes) else 0):
        if not walkers or not edges.gap:
            break
        probes = [k + sign * reach * axes for _, k, reach in walkers for sign in (1, -1)]
        visit(f"edges{round_}", np.vstack([*(k for _, k, _ in walkers), *probes]))
        moved = []
        for band, k, reach in walkers:
            here = depths(k[None], band)
            ahead, behind = (depths(k + sign * reach * axes, band) for sign in (1, -1))
            shift, gain = _vertex(behind, here, ahead)
            if gain > TOLERANCE and here - 2 * gain < edges.depths[:, band].min():
                inside = np.abs(shift).max() < 1
                moved.append((band, k + reach * shift @ axes, reach / 3 if inside else reach))
        walkers = moved
    return edges


def _vertex(behind: np.ndarray, here: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, float]:
    """Along each axis, the lowest point of a parabola within one step; and the total drop."""
    slope, curvature = (ahead - behind) / 2, ahead + behind - 2 * here
    downhill = np.where(slope > 0, -1.0, 1.0)
    shift = np.where(curvature > 0, -slope / np.maximum(curvature, 1e-9), downhill).clip(-1, 1)
    drop = -(slope * shift + curvature * shift**2 / 2)
    return shift * (drop > TOLERANCE / 10), float(drop.sum())


def _axes(atoms: Atoms) -> np.ndarray:
    """Orthonormal directions in which the bands disperse."""
    periodic = atoms.cell.reciprocal().array[~vacuum_axes(atoms)]
    return np.eye(3) if len(periodic) == 3 else np.linalg.qr(periodic.T)[0].T


def _valleys(
    edges: Edges, band: int, turns: np.ndarray, reciprocal: np.ndarray, apart: float
) -> list[np.ndarray]:
    """The lowest point, and up to two more that are nearly as low and have no lower neighbour."""
    depths = edges.depths[:, band]
    order = np.argsort(depths.round(4), kind="stable")
    low = edges.kpoints[order[depths[order] < depths.min() + RIVALS]]
    valleys = [low[0]]
    for rank, k in enumerate(low[1:], 1):
        offsets = low[:rank, None] - k @ turns
        if np.linalg.norm((offsets - offsets.round()) @ reciprocal, axis=2).min() > apart:
            valleys.append(k)
        if len(valleys) == 3:
            break
    return valleys


def symmetry_lines(atoms: Atoms, spacing: float) -> np.ndarray:
    """The lattice's special points, the lines between them, and the points where k equals -k."""
    from ase.dft.kpoints import parse_path_string  # slow to import

    periodic = ~vacuum_axes(atoms)
    points = [mesh_points((2, 2, 2))]
    # The lattice may be a little off a more symmetric one, whose points are then the ones to try.
    path = atoms.cell.bandpath(npoints=0, eps=1e-3)
    reciprocal = 2 * np.pi * atoms.cell.reciprocal().array
    for leg in parse_path_string(path.path):
        for start, end in pairwise(path.special_points[name] for name in leg):
            steps = ceil(np.linalg.norm((end - start) @ reciprocal) / spacing)
            points.append(np.linspace(start, end, steps + 1))
    return np.vstack(points) * periodic
