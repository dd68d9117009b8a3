"""Cheap stand-ins for a step, which bring a relaxation near its minimum."""

from dataclasses import dataclass

from matloop.oracles.dft.code import Mesh, Step
from matloop.oracles.dft.kpoints import count_irreducible, spaced_mesh

METAL_SPACING = 0.3
"""1/Å. That of the fast protocol."""
INSULATOR_SPACING = 0.45
OVERHEAD = 20
"""The work on the density, in k-points."""
SHARE = 0.55
"""A coarser mesh costs a step, and the wavefunctions, so it must save about half of the work."""


@dataclass(frozen=True)
class Draft:
    mesh: Mesh
    needs_gap: bool = False


def drafts(step: Step) -> list[Draft]:
    """From the coarsest mesh that pays to the finest. If none does, the step's own."""

    def cost(mesh: Mesh) -> int:
        return OVERHEAD + count_irreducible(step.atoms, mesh, step.symmetry)

    ladder = [Draft(step.mesh)]
    for spacing in (METAL_SPACING, INSULATOR_SPACING):
        mesh = spaced_mesh(step.atoms, spacing)
        if cost(mesh) < SHARE * cost(ladder[0].mesh):
            ladder.insert(0, Draft(mesh, needs_gap=spacing > METAL_SPACING))
    return ladder[:-1] or ladder
