"""Relaxing and evaluating structures from Python, outside any campaign."""

from collections.abc import Iterable
from pathlib import Path

from ase import Atoms
from pydantic import ValidationError

from matloop.config.base import suggest
from matloop.config.mlip import ChgnetConfig, MaceConfig, MlipConfig
from matloop.errors import InputError
from matloop.oracles.mlip.job import Cell, Job, Outcome
from matloop.oracles.mlip.models import load
from matloop.oracles.symmetry import TOLERANCE

Model = str | Path | MlipConfig
"""`chgnet`, `chgnet-r2scan`, `mace`, a MACE on the hub as `owner/name/file`, a file of weights
(CHGNet's ends in `.tar`), or an oracle's config."""


def relax(
    structures: Iterable[Atoms],
    model: Model = "chgnet",
    fmax: float = 0.05,
    cell: Cell = "full",
    symmetry: bool = True,
    device: str = "cpu",
    max_steps: int = 500,
) -> list[Outcome]:
    """An outcome for each structure, in order. The structures themselves are left as they are."""
    asked = _valid(ChgnetConfig, fmax=fmax, cell=cell, symmetry=symmetry, max_steps=max_steps)
    tolerance = TOLERANCE if asked.symmetry else None
    jobs = (Job(atoms, asked.fmax, cell, tolerance, asked.max_steps) for atoms in structures)
    return _run(jobs, model, device)


def predict(
    structures: Iterable[Atoms], model: Model = "chgnet", device: str = "cpu"
) -> list[Outcome]:
    """Energies, forces and stresses of the structures as they are."""
    return _run((Job(atoms, tolerance=None) for atoms in structures), model, device)


def _run(jobs: Iterable[Job], model: Model, device: str) -> list[Outcome]:
    config = _config(model)
    from matloop.oracles.mlip.relaxer import run_jobs  # loads torch

    return list(run_jobs(jobs, load(config, device)))


def _config(model: Model) -> MlipConfig:
    if isinstance(model, MlipConfig):
        return model
    named = {
        "chgnet": ChgnetConfig(),
        "chgnet-r2scan": ChgnetConfig(model="r2scan"),
        "mace": MaceConfig(),
    }
    name, path = str(model), Path(model)
    if name in named:
        return named[name]
    if path.is_file():
        return _valid(ChgnetConfig if path.suffix == ".tar" else MaceConfig, path=path)
    if len(path.parts) == 3 and not path.is_absolute():
        return _valid(MaceConfig, model=path.parent.as_posix(), file=path.name)
    if name == MaceConfig().model:
        return named["mace"]
    raise InputError(f"the model '{name}' is neither a file nor a name: {suggest(name, named)}")


def _valid(kind: type[MlipConfig], **settings: object) -> MlipConfig:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}") from None
