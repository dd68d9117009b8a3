"""Turning the occupants of a prototype's sites into structures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import gcd
from pathlib import Path

import numpy as np

from matloop.config.elements import MOLECULES, NUMBER, shares
from matloop.config.library import MAX_ATOMS, LibraryConfig
from matloop.errors import InputError
from matloop.library.alloys import default_supercell, nearest_counts, orderings
from matloop.library.formulas import write_formula
from matloop.library.molecules import GEOMETRY, molecule
from matloop.library.prototypes import PROTOTYPES, Prototype
from matloop.library.templates import inherited, read_template
from matloop.library.volumes import lattice_scale
from matloop.store.keys import Json


@dataclass(frozen=True, eq=False)
class Builder:
    prototype: Prototype
    repeats: tuple[int, ...]
    """The supercell of an alloy."""
    draws: int
    """The number of an alloy's orderings."""

    @classmethod
    def from_config(cls, config: LibraryConfig) -> Builder:
        source = config.prototype
        prototype = read_template(source) if isinstance(source, Path) else PROTOTYPES[str(source)]
        builder = cls(prototype, config.supercell or default_supercell(prototype), config.orderings)
        if builder.copies * len(prototype.labels) > MAX_ATOMS:
            raise InputError(f"library.supercell: the limit is {MAX_ATOMS:,} atoms in a cell")
        return builder

    @property
    def copies(self) -> int:
        return int(np.prod(self.repeats, dtype=object))

    @cached_property
    def supercell(self) -> Prototype:
        return self.prototype.repeated(self.repeats)

    def realised(self, site: str, wanted: dict[str, float]) -> str:
        """The occupant closest to these shares that the supercell can hold."""
        positions = self.prototype.counts[site] * self.copies
        counts = nearest_counts(wanted, positions)
        return write_formula((symbol, count / positions) for symbol, count in counts.items())

    def formula_part(self, positions: int, occupant: str) -> str:
        """What an occupant of so many of the prototype's positions adds to the formula unit."""
        units = self.copies * gcd(*self.prototype.counts.values())
        counts = nearest_counts(shares(occupant), positions * self.copies)
        return write_formula((symbol, count / units) for symbol, count in counts.items())

    def atoms_on(self, site: str, occupant: str) -> float:
        """The atoms that a site adds to one cell of the prototype."""
        counts = nearest_counts(shares(occupant), self.prototype.counts[site] * self.copies)
        sizes = (n * (len(GEOMETRY[s][0]) if s in MOLECULES else 1) for s, n in counts.items())
        return sum(sizes) / self.copies

    def __call__(self, row: int, sites: dict[str, str]) -> tuple[Json, ...]:
        occupants = {site: shares(sites.get(site, site)) for site in self.prototype.counts}
        for pair in self.prototype.exchangeable:
            ordered = sorted(
                (occupants[site] for site in pair), key=lambda one: sorted(one.items())
            )
            occupants |= dict(zip(pair, ordered, strict=True))
        scale = lattice_scale(self.prototype, occupants)
        if self.prototype.template:
            scale /= lattice_scale(self.prototype, {site: {site: 1.0} for site in occupants})
        scale = round(scale, 3)  # so that no machine's last digits reach a key
        if all(len(one) == 1 for one in occupants.values()):
            species = tuple(next(iter(occupants[site])) for site in self.prototype.labels)
            return (_structure(self.prototype, species, scale),)
        drawn = orderings(self.supercell, occupants, self.draws)
        return tuple(_structure(self.supercell, species, scale) for species in drawn)


def _structure(prototype: Prototype, species: tuple[str, ...], scale: float) -> Json:
    cell = prototype.cell * scale
    numbers: list[int] = []
    positions, origins = [], []
    for at, (symbol, centre) in enumerate(zip(species, prototype.fractional @ cell, strict=True)):
        if symbol in MOLECULES:
            atoms, offsets = molecule(
                symbol, None if prototype.axes is None else prototype.axes[at]
            )
        else:
            atoms, offsets = (NUMBER[symbol],), np.zeros((1, 3))
        numbers += atoms
        positions.append(centre + offsets)
        origins += [at] * len(atoms)
    return {
        "numbers": numbers,
        "cell": (cell.round(10) + 0.0).tolist(),
        "positions": (np.concatenate(positions).round(10) + 0.0).tolist(),
    } | inherited(prototype, numbers, np.array(origins))
