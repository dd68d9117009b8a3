"""CHGNet and MACE as oracles of the loop."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from matloop.config.mlip import MlipConfig
from matloop.errors import SiteError
from matloop.oracles.mlip.job import EXACT, Job, Outcome
from matloop.oracles.mlip.models import load, weights_file
from matloop.oracles.protocol import Oracle, Site, Work
from matloop.oracles.symmetry import TOLERANCE
from matloop.store.calculation import Result
from matloop.store.keys import Json, file_digest

STRAIN_FMAX = 0.002
"""eV/Å. At 0.01, the elastic constants of a few crystals move by several GPa."""

_LEVELS = {
    ("chgnet", "0.3.0"): "PBE and PBE+U, energies with the MP2020 corrections",
    ("chgnet", "r2scan"): "r2SCAN, uncorrected energies",
    ("mace", "mace-foundations/mace-mp-0"): "PBE and PBE+U, uncorrected energies",
}


class MlipOracle(Oracle):
    rule = "relax"
    tasks = frozenset({"relax", "single_point", "strain"})
    config: MlipConfig

    @cached_property
    def _weights(self) -> str:
        return file_digest(weights_file(self.config))

    def signature(self) -> Json:
        """`max_steps` counts, or raising it would retry no failure."""
        method = {"code": self.config.kind, "weights": self._weights, "fmax": self.config.fmax}
        return method | self.config.model_dump(include={"head", "max_steps"}, exclude_defaults=True)

    def describe(self) -> str:
        config = self.config
        code = {"chgnet": "CHGNet", "mace": "MACE"}[config.kind]
        if config.path:
            return f"{code} from {config.path.name} (on the energy scale of its training data)"
        level = _LEVELS.get((config.kind, config.model), "on the energy scale of its training data")
        return f"{code} {getattr(config, 'file', config.model)} ({level})"

    def prepare(self, elements: Collection[str]) -> None:
        """Elements that the model lacks are no error: they fail only their own candidates."""
        if self.config.path or self.config.kind != "chgnet":
            load(self.config)

    def run(self, works: Sequence[Work], site: Site) -> Iterator[Result]:
        import torch

        from matloop.oracles.mlip.relaxer import run_jobs

        if site.device.startswith("cuda") and not torch.cuda.is_available():
            raise SiteError("the job asks for a GPU, and torch finds none on this node")
        torch.set_num_threads(site.cores)
        potential = load(self.config, site.device)
        provenance = {"torch": str(torch.__version__), "device": potential.device.type}
        try:
            outcomes = run_jobs(map(self._job, works), potential)
            for work, outcome in zip(works, outcomes, strict=True):
                cost = outcome.seconds * site.cores / 3600
                notes = provenance | {"model_calls": outcome.calls}
                if outcome.failure:
                    yield Result(failure=outcome.failure, cost=cost, provenance=notes)
                else:
                    notes["residual"] = round(outcome.residual, 6)
                    yield Result(_values(outcome, work), outcome.atoms, None, cost, notes)
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise SiteError(f"out of memory: {error}") from error

    def _job(self, work: Work) -> Job:
        config, request = self.config, work.request
        assert work.start is not None
        if request.task == "single_point":
            return Job(work.start, tolerance=EXACT)
        if request.task == "strain":
            fmax = min(config.fmax, STRAIN_FMAX)
            return Job(work.start, fmax, "fixed", EXACT, config.max_steps)
        cell = request.options.get("cell", config.cell)
        tolerance = TOLERANCE if request.options.get("symmetry", config.symmetry) else None
        return Job(work.start, config.fmax, cell, tolerance, config.max_steps)


def _values(outcome: Outcome, work: Work) -> Json:
    """Rounded to about what the model can resolve, which keeps the records small."""
    embedding = None if work.request.task == "strain" else outcome.embedding
    arrays = {
        "forces": (outcome.forces, 6),
        "stress": (outcome.stress, 9),
        "magmoms": (outcome.magmoms, 3),
        "embedding": (embedding, 3),
    }
    values: Json = {"energy": outcome.energy}
    for name, (array, decimals) in arrays.items():
        if array is not None:
            values[name] = array.astype(float).round(decimals).tolist()
    if outcome.magmoms is not None:
        # The moments have no sign, so this is the total if they all point the same way.
        values["total_magnetisation"] = round(float(outcome.magmoms.sum()), 3)
    if outcome.change:
        values["structure_changed"] = outcome.change
    return values
