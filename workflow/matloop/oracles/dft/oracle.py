"""A DFT code as an oracle."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from ase import Atoms
from ase.data import chemical_symbols

from matloop.config.base import suggest
from matloop.config.dft import DftConfig
from matloop.errors import InputError
from matloop.oracles.protocol import Oracle, Site, Work
from matloop.store.calculation import Result
from matloop.store.keys import Json

if TYPE_CHECKING:
    from matloop.oracles.dft.code import Code
    from matloop.oracles.dft.estimate import Estimate

STRAIN_FMAX = 0.001
"""eV/Å. A strain of 1% pushes a soft crystal's ions with only about 0.02."""


class DftOracle(Oracle):
    """A code's oracle adds `code`, `signature`, `method`, `describe` and `prepare`."""

    rule = "dft"
    tasks = frozenset({"relax", "single_point", "strain", "band_edges"})
    config: DftConfig

    def __init__(self, config: DftConfig) -> None:
        super().__init__(config)
        if config.hybrid:  # its stress is too dear, so moduli fall to the oracle before it
            self.tasks = self.tasks - {"strain"}  # type: ignore[misc]

    @abstractmethod
    def code(self, method: Json) -> "Code":
        """The code, set up as a request's `method` says."""

    def physics(self, elements: Collection[str] | None = None) -> Json:
        """The shared settings' part of `method`, or without `elements`, of `signature`."""
        config, precision = self.config, self.config.precision

        def present(table: Json) -> Json:
            return {key: table[key] for key in table if elements is None or key in elements}

        return {
            "functional": config.functional,
            "hubbard_u": present(config.hubbard_u),
            "moments": present(config.moments),
            "dispersion": config.dispersion,
            "spin_orbit": config.spin_orbit,
            "magnetic": config.magnetic,
            "relaxed": config.ionic != "none",
            "kpoints": list(config.kmesh) if config.kmesh else precision.kspacing,
            "path_spacing": precision.path_spacing,
            "fmax": precision.fmax,
            "stress_max": precision.stress_max,
        }

    def level(self, functional: str | None = None) -> str:
        """The level of theory for `describe`, such as PBE+U(Fe 5.3)+D3BJ."""
        config = self.config
        words = [functional or config.functional.upper().replace("SOL", "sol")]
        if config.hubbard_u:
            words.append(f"U({', '.join(f'{e} {u:g}' for e, u in config.hubbard_u.items())})")
        if config.dispersion != "none":
            words.append(config.dispersion.upper())
        return "+".join(words + ["SOC"] * config.spin_orbit)

    def prepare(self, elements: Collection[str]) -> None:
        for key in ("hubbard_u", "moments"):
            for name in getattr(self.config, key).keys() - set(chemical_symbols[1:]):
                raise InputError(
                    f"oracle '{self.config.name}', {key}: '{name}' is not an element; "
                    + suggest(name, elements)
                )

    def estimate(self, atoms: Atoms) -> "Estimate":
        """What a candidate's relaxation and band edges may cost, before anything has run."""
        from matloop.oracles.dft.estimate import estimate

        return estimate(self.config, atoms, *self.basis(atoms))

    def basis(self, atoms: Atoms) -> tuple[dict[str, float], float]:
        """Each element's valence electrons, and the cutoff in eV. Here, typical ones."""
        return dict.fromkeys(atoms.symbols, 8.0), 520.0

    def run(self, works: Sequence[Work], site: Site) -> Iterator[Result]:
        from matloop.oracles.dft.tasks import perform  # slow to import

        for work in works:
            oracle = type(self)(self._config(work))
            yield perform(oracle.code(work.request.method), oracle.config, work, site)

    def write_inputs(self, work: Work) -> None:
        from matloop.oracles.dft.start import first_step

        work.folder.mkdir(parents=True, exist_ok=True)
        self.code(work.request.method).write(first_step(self._config(work), work), work.folder)

    def _config(self, work: Work) -> DftConfig:
        """A reference such as O2 is magnetic and relaxed even if the candidates are not."""
        method = work.request.method
        changes = {"magnetic": method["magnetic"]}
        if method["relaxed"] and self.config.ionic == "none":
            changes["ionic"] = "native"
        if work.request.task == "strain":
            changes["fmax"] = min(self.config.precision.fmax, STRAIN_FMAX)
        return self.config.model_copy(update=changes)
