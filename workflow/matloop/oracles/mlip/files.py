"""`matloop relax`: from a file or folder of structures to one file of relaxed ones."""

from pathlib import Path
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator

from matloop.errors import InputError
from matloop.oracles.geometry import freedom
from matloop.oracles.mlip.api import relax
from matloop.oracles.mlip.job import Outcome

_FORMATS = {
    ".extxyz": "extxyz",
    ".extxyz.gz": "extxyz",
    ".xyz": "extxyz",
    ".xyz.gz": "extxyz",
    ".traj": "traj",
}


def relax_file(source: Path, target: Path, **options: Any) -> list[Outcome]:
    """Write a frame for each structure, failed or not. The options are those of `relax`."""
    import ase.io  # these are slow to import

    from matloop.library.structure_files import each_structure

    source, target = Path(source), Path(target)
    format = _format(target)
    ids, entries = zip(*each_structure(source), strict=True)
    structures = [entry for entry in entries if not isinstance(entry, str)]
    if not structures:
        raise InputError("\n".join(entries))
    relaxed = iter(relax(structures, **options))
    outcomes = [
        Outcome(Atoms(), entry) if isinstance(entry, str) else next(relaxed) for entry in entries
    ]
    draft = target.with_name(f".draft.{target.name}")
    ase.io.write(draft, list(map(_frame, ids, outcomes)), format=format)
    draft.replace(target)
    return outcomes


def _format(target: Path) -> str:
    """Checked first, so that no relaxation is lost to a slip in the name."""
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"cannot write {target}: name a file in a folder that exists")
    for ending, format in _FORMATS.items():
        if target.name.endswith(ending):
            return format
    raise InputError(f"{target} could not hold energies: end its name in {', '.join(_FORMATS)}")


def _frame(id: str, outcome: Outcome) -> Atoms:
    frame = outcome.atoms.copy()
    _constrain_by_axis(frame)
    notes = {"failure": outcome.failure, "structure_changed": outcome.change}
    frame.info = {"id": id, "converged": not outcome.failure, "model_calls": outcome.calls}
    frame.info |= {name: " ".join(text.split()) for name, text in notes.items() if text}
    if not outcome.failure:
        frame.info["residual"] = round(outcome.residual, 6)
        values = {
            name: getattr(outcome, name) for name in ("energy", "forces", "stress", "magmoms")
        }
        frame.calc = SinglePointCalculator(frame, **values)
    return frame


def _constrain_by_axis(frame: Atoms) -> None:
    """Extended XYZ holds a flag for each axis, but neither a plane nor a line."""
    from ase.constraints import FixAtoms, FixCartesian

    if all(isinstance(constraint, FixAtoms) for constraint in frame.constraints):
        return
    projectors = freedom(frame)
    held = np.einsum("nii->ni", projectors) < 0.5
    if np.allclose(projectors, np.eye(3) * ~held[:, None], atol=1e-6):
        frame.set_constraint([FixCartesian(n, mask) for n, mask in enumerate(held) if mask.any()])
