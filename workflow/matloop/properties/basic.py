"""Properties that are read off a single calculation."""

import numpy as np

from matloop.oracles.protocol import Oracle
from matloop.properties.calculator import Calculator
from matloop.properties.recipe import Subject, is_mlip


def energy_per_atom(subject: Subject, calculator: Calculator) -> float:
    relaxation = calculator.relax(subject.structure)
    if change := relaxation.result.values.get("structure_changed"):
        subject.notes["structure_changed"] = change
    if moments := relaxation.result.provenance.get("starting_moments"):
        subject.notes["magnetic_order"] = _order(moments)
    return relaxation.energy_per_atom


def volume_per_atom(subject: Subject, calculator: Calculator) -> float:
    structure = calculator.relax(subject.structure).structure
    return structure.get_volume() / len(structure)


def band_gap(subject: Subject, calculator: Calculator) -> float:
    edges = calculator.band_edges(calculator.relax(subject.structure))
    values = edges.result.values
    if edges["band_gap"] > 0 and "direct_gap" in values:
        subject.notes["gap_type"] = "direct" if values["direct_gap"] else "indirect"
    subject.notes["gap_sampling"] = values.get("gap_sampling", "")
    return edges["band_gap"]


def magnetisation(subject: Subject, calculator: Calculator) -> float:
    relaxation = calculator.relax(subject.structure)
    if not is_mlip(calculator.oracle):
        return abs(relaxation["total_magnetisation"]) / len(relaxation.structure)
    # CHGNet gives the size of each moment. Its direction is the library's, or else the majority's.
    given = subject.structure.get_initial_magnetic_moments().reshape(len(subject.structure), -1)
    directions = _directions(given)
    if directions.any():
        subject.notes["magnetic_order"] = "assumed as in the library"
        directions[~directions.any(axis=1)] = _directions(given.sum(axis=0))
    else:
        subject.notes["magnetic_order"] = "assumed ferromagnetic"
        directions[:, 0] = 1
    moments = directions * np.abs(relaxation["magmoms"])[:, None]
    return float(np.linalg.norm(moments.mean(axis=0)))


def has_moments(oracle: Oracle) -> bool:
    return oracle.config.kind != "mace"


def _directions(moments: np.ndarray) -> np.ndarray:
    """Unit vectors, or zero for a moment under 0.1 μB, which is an earlier calculation's noise."""
    sizes = np.linalg.norm(moments, axis=-1, keepdims=True)
    return np.divide(moments, sizes, where=sizes >= 0.1, out=np.zeros(moments.shape))


def _order(moments: list[float]) -> str:
    """The one order that was tried. A lower one may exist."""
    if np.ndim(moments) > 1:
        return "started non-collinear"
    if min(moments) >= 0 or max(moments) <= 0:
        return "started ferromagnetic" if any(moments) else "started non-magnetic"
    return "started antiferromagnetic" if abs(sum(moments)) < 0.01 else "started ferrimagnetic"
