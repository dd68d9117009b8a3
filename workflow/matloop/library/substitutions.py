"""The candidates that substitutions on a prototype give, described without building any."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from matloop.config.base import suggest
from matloop.config.elements import shares, variables
from matloop.config.library import LibraryConfig, check_size
from matloop.config.sites import site_sources
from matloop.errors import InputError
from matloop.library.builder import Builder
from matloop.library.formulas import rank, write_formula
from matloop.library.frames import cross, map_distinct
from matloop.store.keys import digest


def sources(config: LibraryConfig, builder: Builder) -> dict[str, str]:
    """For each site that the config fills, the name that it uses."""
    names = [*config.sites, *config.site_columns]
    if not isinstance(config.prototype, Path):
        return site_sources(str(config.prototype), names)
    present = builder.prototype.counts
    for name in set(names) - present.keys():
        raise InputError(f"{config.prototype} holds no {name}: {suggest(name, present)}")
    return {site: site for site in present if site in names}


def combinations(config: LibraryConfig, builder: Builder) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The occupants of the sites in every combination, and the alloy fractions that they have."""
    named = sources(config, builder)
    lists: dict[str, list] = {name: list(listed) for name, listed in config.sites.items()}
    for variable in config.variables:
        lists[variable] = _fractions(variable, config, builder)
    try:
        check_size(prod(map(len, lists.values())))
    except ValueError as error:
        raise InputError(f"library: {error}") from None
    grid = cross(lists)
    sites = pd.DataFrame(index=grid.index)
    for site, name in named.items():
        codes, cases = pd.MultiIndex.from_frame(grid[[name, *config.variables]]).factorize()
        realised = [
            _realise(builder, site, occupant, dict(zip(config.variables, values, strict=True)))
            for occupant, *values in cases
        ]
        sites[site] = np.array(realised, dtype=object)[codes]
    possible = (sites != "").all(axis=1)
    return sites[possible], grid.loc[possible, config.variables]


def _fractions(variable: str, config: LibraryConfig, builder: Builder) -> list[float]:
    """The values that put a whole number of atoms on every site that uses them."""
    uses = [
        (builder.prototype.counts[site] * builder.copies, _span(occupant, variable))
        for site, name in sources(config, builder).items()
        for occupant in config.sites[name]
        if variable in variables(occupant)
    ]
    steps, span = min(uses)
    wanted = config.fractions.get(variable, np.linspace(0, span, steps + 1).tolist())
    if max(wanted) > span:
        raise InputError(f"library.fractions: {variable} runs from 0 to {span:g}")
    return list(dict.fromkeys(round(value / span * steps) * span / steps for value in wanted))


def _span(occupant: str, variable: str) -> float:
    """The value that fills the site: 1 in Pb(1-x)Sn(x), and 3 in I(3-x)Br(x)."""
    zeros = dict.fromkeys(variables(occupant), 0.0)
    start, moved = shares(occupant, **zeros), shares(occupant, **zeros | {variable: 0.125})
    gained = sum(max(moved[symbol] - start[symbol], 0) for symbol in start)
    return round(0.125 / gained, 6) if gained else 1.0


def _realise(builder: Builder, site: str, occupant: str, fractions: dict[str, float]) -> str:
    """Empty for fractions that cannot be, such as x + y above one."""
    wanted = shares(occupant, **fractions)
    return builder.realised(site, wanted) if min(wanted.values()) > -1e-9 else ""


def _each(sites: pd.DataFrame, builder: Builder, function: Callable) -> dict[str, np.ndarray]:
    """`function` of each site and its occupant. A template's other sites keep their element."""
    return {
        site: map_distinct(sites.get(site, pd.Series(site, sites.index)), partial(function, site))
        for site in builder.prototype.counts
    }


def formulas(sites: pd.DataFrame, builder: Builder) -> np.ndarray:
    """In the order of the sites, as in MAPbI3. Like neighbours are joined, as in Cs2AgBiBr6."""
    occupants = _each(sites, builder, lambda _, occupant: occupant)
    counts = builder.prototype.counts
    written = np.full(len(sites), "", dtype=object)
    positions = np.zeros(len(sites), dtype=int)
    order = sorted(counts, key=rank) if builder.prototype.template else list(counts)
    for site, following in pairwise([*order, ""]):
        positions += counts[site]
        ends = occupants[site] != occupants.get(following, "")
        for count in set(positions[ends].tolist()):
            rows = ends & (positions == count)
            written[rows] += map_distinct(
                occupants[site][rows], partial(builder.formula_part, count)
            )
        positions[ends] = 0
    return written


def _alloys(sites: pd.DataFrame, builder: Builder) -> np.ndarray:
    mixed = _each(sites, builder, lambda _, occupant: len(shares(occupant)) > 1)
    return np.logical_or.reduce(np.array(list(mixed.values()), dtype=bool))


def atom_counts(sites: pd.DataFrame, builder: Builder) -> np.ndarray:
    per_cell = np.sum(list(_each(sites, builder, builder.atoms_on).values()), axis=0, dtype=float)
    return np.rint(per_cell * np.where(_alloys(sites, builder), builder.copies, 1)).astype(int)


def crystals(sites: pd.DataFrame, builder: Builder, config: LibraryConfig) -> np.ndarray:
    """Text that is the same for two rows just if they are the same crystal."""
    parts = _each(sites, builder, lambda _, one: write_formula(sorted(shares(one).items())) + " ")
    for first, second in builder.prototype.exchangeable:
        parts[first], parts[second] = np.sort([parts[first], parts[second]], axis=0)
    name = str(config.prototype)
    if builder.prototype.template:
        from matloop.store.structures import structure_from_json, structure_key  # imports ASE

        name = structure_key(structure_from_json(builder.prototype.template))
    alloy = np.where(_alloys(sites, builder), digest([builder.repeats, builder.draws]), "")
    return f"{name} " + np.sum(list(parts.values()), axis=0) + alloy.astype(object)
