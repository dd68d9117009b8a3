"""The properties of whatever sits on each site, so that ABO3 and BAO3 differ."""

import numpy as np
from scipy import sparse

from matloop.features.cations import as_ions
from matloop.features.compositions import Compositions, in_chunks
from matloop.features.elements import SIZE, magpie_table
from matloop.features.environments import Environments
from matloop.features.materials import Materials
from matloop.features.oxidation import Filling
from matloop.library.prototypes import PROTOTYPES, Prototype

PROPERTIES = (
    *("MendeleevNumber", "Column", "Row", "CovalentRadius", "Electronegativity"),
    *("FirstIonizationEnergy", "MeltingT", "GSvolume_pa"),
    *("NpValence", "NdValence", "NfValence", "NUnfilled"),
)


def sites(materials: Materials) -> dict[str, np.ndarray]:
    named = materials.occupants
    if len(named.columns):
        atoms = [Compositions.from_formulas(named[site]) for site in named]
        ions = [as_ions(site) for site in atoms]
    elif materials.library.has_structures:  # as given: relaxed, they may have left their prototype
        atoms = ions = _by_coordination(Environments.of(materials.given_structures))
    else:
        atoms, ions = (
            [Compositions(formulas.numbers, shares) for shares in materials.written_sites]
            for formulas in (materials.written, as_ions(materials.written))
        )
    blocks = {"sites": in_chunks(_elements, *atoms)}
    if materials.has_formulas:
        blocks["site_ions"] = in_chunks(_ions, materials.ionic_compositions, *ions)
    if prototype := PROTOTYPES.get(str(materials.library.config.prototype)):
        for block in blocks.values():
            _sort_pairs(dict(zip(named, np.hsplit(block, len(atoms)), strict=True)), prototype)
    return blocks


def _sort_pairs(by_site: dict[str, np.ndarray], prototype: Prototype) -> None:
    """In place, so that swapping two exchangeable sites changes no feature."""
    for first, second in prototype.exchangeable:
        by_site[first][:], by_site[second][:] = np.sort([by_site[first], by_site[second]], axis=0)


def _elements(*occupants: Compositions) -> np.ndarray:
    return np.hstack([site.mean(magpie_table(*PROPERTIES)[site.numbers]) for site in occupants])


def _ions(compound: Compositions, *occupants: Compositions) -> np.ndarray:
    filling = Filling.of(compound)
    return np.hstack([site.mean(np.dstack(filling.ions(site.numbers))) for site in occupants])


def _by_coordination(atoms: Environments) -> list[Compositions]:
    places, shape = (atoms.owner, atoms.numbers), (len(atoms.starts), SIZE)
    return [
        Compositions.from_amounts(sparse.csr_array((weights, places), shape))
        for weights in atoms.site_weights
    ]
