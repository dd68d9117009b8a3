"""The table of featurisers, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from matloop.config.base import suggest
from matloop.errors import InputError, require
from matloop.features.bonds import bonds
from matloop.features.columns import columns
from matloop.features.embedding import embedding
from matloop.features.ions import ions
from matloop.features.local import acsf, soap
from matloop.features.magpie import magpie
from matloop.features.materials import Materials
from matloop.features.molecules import descriptors, molecules, morgan
from matloop.features.sites import sites
from matloop.library import Library

if TYPE_CHECKING:
    from matloop.store.calculation import Result

MAX_STRUCTURES = 200_000
"""For the featurisers that visit every structure."""


@dataclass(frozen=True)
class Need:
    met: Callable[[Materials], object]
    what: str


FORMULAS = Need(lambda m: m.has_formulas, "formulas: add a column named formula to library.inputs")
STRUCTURES = Need(
    lambda m: m.library.has_structures and len(m.library) <= MAX_STRUCTURES,
    f"library.structures or library.prototype, and at most {MAX_STRUCTURES:,} candidates",
)
SITES = Need(
    lambda m: (
        len(m.occupants.columns)
        or (STRUCTURES.met(m) if m.library.has_structures else m.has_formulas and m.written_sites)
    ),
    "input columns that hold elements, formulas such as ABX3 in which two sites vary, "
    f"or {STRUCTURES.what}",
)
SCREEN = Need(
    lambda m: m.screen is not None and STRUCTURES.met(m),
    "a chgnet or mace oracle before the last that screens the whole library. It does so if it is "
    f"no gate and is cheap beside the budget. The limit is {MAX_STRUCTURES:,} candidates",
)
SMILES = Need(lambda m: m.smiles_columns, "an input column with 'smiles' in its name")
COLUMNS = Need(lambda m: m.plain_columns, "columns of numbers or categories in library.inputs")

FEATURISERS: dict[str, tuple[Callable[[Materials], dict[str, np.ndarray]], Need]] = {
    "magpie": (magpie, FORMULAS),
    "ions": (ions, FORMULAS),
    "sites": (sites, SITES),
    "bonds": (bonds, STRUCTURES),
    "soap": (soap, STRUCTURES),
    "acsf": (acsf, STRUCTURES),
    "embedding": (embedding, SCREEN),
    "morgan": (morgan, SMILES),
    "descriptors": (descriptors, SMILES),
    "columns": (columns, COLUMNS),
}


def check_features(library: Library, names: Sequence[str], can_screen: bool = False) -> None:
    """Raise InputError, before any job starts, if `featurise` would."""
    materials = Materials(library, () if can_screen else None)
    chosen = set(_chosen(materials, names))
    if chosen & {"soap", "acsf"}:
        require("dscribe", "descriptors")
    if chosen & {"morgan", "descriptors"}:
        for column in materials.smiles_columns:
            for _ in molecules(materials, column):
                pass  # reading a molecule checks it


def featurise(
    library: Library, names: Sequence[str], screen: Sequence[Result] | None = None
) -> dict[str, np.ndarray]:
    """Finite float32 blocks by name, each with a row for every candidate.

    `screen` is an MLIP's relaxation of each row. Where one failed, the features that come from
    it are the library's medians. A continuous space has no library, and so no blocks.
    """
    if library.config.space:
        return {}
    materials = Materials(library, screen)
    blocks = {
        label: _finite(block)
        for name in _chosen(materials, names)
        for label, block in FEATURISERS[name][0](materials).items()
        if block.shape[1]
    }
    return blocks or {"columns": np.zeros((len(library), 1), np.float32)}


def _chosen(materials: Materials, names: Sequence[str]) -> list[str]:
    chosen = []
    for name in names:
        if name == "auto":
            chosen += [one for one in _useful(materials) if FEATURISERS[one][1].met(materials)]
        elif name not in FEATURISERS:
            raise InputError(f"search.features: unknown '{name}': {suggest(name, FEATURISERS)}")
        elif FEATURISERS[name][1].met(materials):
            chosen.append(name)
        else:
            raise InputError(f"search.features: {name} needs {FEATURISERS[name][1].what}")
    if not chosen:
        raise InputError("library.inputs: no column describes the candidates; an id does not")
    return list(dict.fromkeys(chosen))


def _useful(materials: Materials) -> list[str]:
    """What `auto` takes, of those that the library allows."""
    config = materials.library.config
    names = ["magpie", "ions", "sites", "embedding", "morgan", "descriptors"]
    if config.structures:  # in a prototype, the sites already tell the geometry
        names.append("bonds")
    if not config.prototype or set(materials.plain_columns) - _site_inputs(materials.library):
        names.append("columns")
    return names


def _site_inputs(library: Library) -> set[str]:
    config = library.config
    return {*library.sites, *config.site_columns.values(), *config.variables}


def _finite(block: np.ndarray) -> np.ndarray:
    block = np.asarray(block, np.float32)
    for column in np.flatnonzero(~np.isfinite(block.sum(axis=0))):
        known = np.isfinite(block[:, column])
        block[~known, column] = np.median(block[known, column]) if known.any() else 0
    return block
