"""The elements and gases that energies are measured from."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import yaml
from ase import Atoms

from matloop.oracles.protocol import Oracle
from matloop.properties.calculator import Failed
from matloop.properties.phase import Phase
from matloop.properties.recipe import is_mlip

GASES = {"H": "H2", "N": "N2", "O": "O2", "F": "F2", "Cl": "Cl2"}
GAP = 7.5
"""Å between a molecule and its images: beyond an MLIP's reach, and a few meV in DFT."""


@cache
def solids() -> dict[str, Any]:
    return yaml.safe_load(files(__package__).joinpath("elements.yaml").read_text("utf-8"))


def element(symbol: str, oracle: Oracle) -> Phase:
    """The ground state of an element, with its magnetic order."""
    # MLIPs learned H2 and O2 as crystals. CHGNet puts a lone O2 0.13 eV/atom too high.
    if symbol in GASES and not (is_mlip(oracle) and symbol in solids()):
        return gas(GASES[symbol])
    if symbol not in solids():
        raise Failed(f"{symbol} has no known ground state to measure energies from")
    return solid(symbol)


@cache
def solid(symbol: str) -> Phase:
    from ase.spacegroup import Spacegroup, crystal  # slow to import

    entry = solids()[symbol]
    sites, group = entry["sites"], Spacegroup(entry["group"])
    # Asked to reduce a cell that is primitive already, ASE loses the atoms on its faces.
    centred = group.lattice != "P"
    symbols = [symbol] * len(sites)
    atoms = crystal(symbols, sites, spacegroup=group, cellpar=entry["cell"], primitive_cell=centred)
    moments = entry.get("moments", [0] * len(sites))
    if moments != "auto":
        atoms.set_initial_magnetic_moments(np.take(moments, atoms.arrays["spacegroup_kinds"]))
    return Phase(atoms, settled=True)


@cache
def gas(name: str) -> Phase:
    """A molecule of the G2 set in its ground state, which for O2 is the triplet."""
    from ase.collections import g2

    molecule = g2[name]
    molecule.set_initial_magnetic_moments(molecule.get_initial_magnetic_moments())
    return Phase(boxed(molecule), settled=True)


def boxed(molecule: Atoms) -> Atoms:
    atoms = molecule.copy()
    atoms.set_cell(np.ptp(atoms.positions, axis=0) + GAP)
    atoms.center()
    atoms.pbc = True
    return atoms
