"""The competing phases of a hull, from pymatgen entries or from structures."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ase import Atoms
from ase.formula import Formula

from matloop.config.properties import HullConfig
from matloop.errors import InputError
from matloop.oracles.protocol import Oracle
from matloop.properties.entries import off_scale, read_entries, to_atoms
from matloop.properties.phase import Phase
from matloop.properties.references import element
from matloop.store.keys import Json


@dataclass(frozen=True, eq=False)
class Competitor:
    id: str
    amounts: Mapping[str, float]
    source: Atoms | Json | None
    """Its structure, which stays as pymatgen wrote it until an oracle needs it."""
    energy: float | None = None
    """eV/atom with corrections, if it is an entry."""

    @cached_property
    def fractions(self) -> dict[str, float]:
        total = sum(self.amounts.values())
        return {symbol: round(amount / total, 12) for symbol, amount in self.amounts.items()}

    @cached_property
    def name(self) -> str:
        counts = {symbol: round(amount) for symbol, amount in self.amounts.items()}
        formula = str(Formula.from_dict(counts).reduce()[0])
        if self.id.startswith(formula):
            return self.id
        return f"{formula} ({self.id})" if self.id else formula

    def phase(self, oracle: Oracle) -> Phase:
        """An element that comes without a structure takes its ground state."""
        return element(min(self.amounts), oracle) if self.source is None else self._phase

    @cached_property
    def _phase(self) -> Phase:
        source = self.source
        assert source is not None
        if isinstance(source, Atoms):
            return Phase(source)
        return Phase(to_atoms(source), settled=True)


@dataclass(frozen=True, eq=False)
class Competitors:
    by_system: dict[frozenset[str], list[Competitor]]
    off_scale: str
    """Why their energies are not on the MP2020 scale. Empty if they are."""

    def within(self, elements: Iterable[str]) -> list[Competitor]:
        return _within(self, frozenset(elements))


@lru_cache(maxsize=4096)
def _within(competitors: Competitors, elements: frozenset[str]) -> list[Competitor]:
    systems = competitors.by_system
    return [one for system in systems if system <= elements for one in systems[system]]


def load_competitors(config: HullConfig) -> Competitors:
    path = config.entries or config.structures
    assert path
    return _load(config, path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load(config: HullConfig, path: Path, _modified: int) -> Competitors:
    competitors, reason = _entries(path) if config.entries else _structures(path)
    by_system = defaultdict(list)
    for competitor in competitors:
        by_system[frozenset(competitor.amounts)].append(competitor)
    if all(len(system) == 1 for system in by_system):
        raise InputError(
            f"properties.hull: {path} has no compound, and everything looks stable against the "
            "elements alone. Add the competing compounds, or use formation_energy."
        )
    reasons = {"auto": reason, "mp2020": "", "recompute": "the config says `recompute`"}
    return Competitors(dict(by_system), reasons[config.energies])


def _structures(path: Path) -> tuple[list[Competitor], str]:
    from matloop.library.structure_files import read_structures  # imports pandas

    found, refused = read_structures(path)
    if refused:
        raise InputError(f"properties.hull: {refused[0]}. A hull needs all of its phases.")
    competitors = [Competitor(id, Counter(atoms.symbols), atoms) for id, atoms in found.items()]
    return competitors, "structures have no energies"


def _entries(path: Path) -> tuple[list[Competitor], str]:
    entries = read_entries(path)
    # An element is recomputed as for formation energies: with its moments, and only once.
    return [
        Competitor(one.id, one.amounts, one.structure if len(one.amounts) > 1 else None, one.energy)
        for one in entries
    ], off_scale(entries)
