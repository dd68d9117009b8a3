"""A user's own structure as the prototype. Its sites are named by their elements."""

from pathlib import Path

import numpy as np

from matloop.errors import InputError
from matloop.library.prototypes import Prototype
from matloop.library.structure_files import read_structures
from matloop.store.keys import Json

MAGNETIC = frozenset((*range(23, 29), *range(58, 70)))
"""V to Ni, and Ce to Tm."""
HIGH_SPIN = 4.0
"""μB. A moment that starts too high relaxes, and one that starts at zero never leaves it."""


def read_template(path: Path) -> Prototype:
    from matloop.store.structures import structure_to_json  # imports ASE

    structures, refused = read_structures(path)
    if refused or len(structures) != 1:
        cause = refused[0] if refused else f"{path} holds {len(structures)} structures, not one"
        raise InputError(f"library.prototype: {cause}")
    (atoms,) = structures.values()
    template = structure_to_json(atoms)
    for constraint in template.get("constraints", ()):
        if not constraint["kwargs"].keys() & {"indices", "a"}:
            raise InputError(f"library.prototype: remove the {constraint['name']} from {path}")
    return Prototype(
        cell=atoms.cell.array,
        fractional=atoms.get_scaled_positions(wrap=False),
        labels=tuple(atoms.symbols),
        template=template,
    )


def inherited(prototype: Prototype, numbers: list[int], origins: np.ndarray) -> Json:
    """The template's moments and fixed atoms, for atoms that sit at these of its positions."""
    template = prototype.template
    if not template:
        return {}
    origins = origins // (len(prototype.labels) // len(template["numbers"]))
    kept: Json = {}
    if "magmoms" in template:
        kept["magmoms"] = [
            _moment(np.array(template["magmoms"][at]), template["numbers"][at], number).tolist()
            for at, number in zip(origins, numbers, strict=True)
        ]
    if "constraints" in template:
        kept["constraints"] = [_moved(one, origins) for one in template["constraints"]]
    return kept


def _moment(moment: np.ndarray, old: int, new: int) -> np.ndarray:
    """A magnetic substitute takes its site's moment, and so keeps the magnetic order."""
    if new == old or (new in MAGNETIC and old in MAGNETIC and moment.any()):
        return moment
    along_z = np.array([0.0, 0.0, 1.0]) if moment.ndim else np.array(1.0)
    direction = moment / np.linalg.norm(moment) if moment.any() else along_z
    return direction * HIGH_SPIN * (new in MAGNETIC) + 0.0


def _moved(constraint: Json, origins: np.ndarray) -> Json:
    """ASE lists a constraint's atoms under one of two names."""
    arguments = constraint["kwargs"]
    name = "indices" if "indices" in arguments else "a"
    indices = np.flatnonzero(np.isin(origins, arguments[name])).tolist()
    return constraint | {"kwargs": arguments | {name: indices}}
