"""CIF. Disorder and missing atoms are refused, where ASE and pymatgen return another compound."""

import re
from collections import Counter
from collections.abc import Iterator

import gemmi
import numpy as np
from ase import Atoms
from ase.geometry import cellpar_to_cell

from matloop.config.elements import ELEMENTS, NUMBER, count_elements
from matloop.errors import InputError
from matloop.library.formats.checks import ORDER_IT, check_cell
from matloop.library.formats.cif_syntax import Block, blocks, numbers
from matloop.library.formats.expansion import expanded
from matloop.library.formats.text import decode, element_of, letters_of
from matloop.library.formulas import formula_units, write_formula
from matloop.library.neighbours import pairs_within

CELL = ("length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma")
LOOKALIKES = {"He", "Hf", "Hg", "Ho", "Os"}
"""The elements whose labels, in capitals, are also usual for hydrogen and oxygen atoms."""
LIGHT_BOND = 1.7
"""Å. Longer than O–H, S–O and Si–O, and no longer than Os–O."""


def read(data: bytes) -> Iterator[tuple[str, Atoms | str]]:
    for block in blocks(decode(data)):
        try:
            if block.values("_cell_length_a", "_atom_site_fract_x"):
                yield "", _structure(block)
        except InputError as error:
            yield "", str(error)


def _structure(block: Block) -> Atoms:
    parameters = numbers([block.value(f"_cell_{name}") for name in CELL])
    if np.isnan(parameters).any():
        raise InputError("incomplete: a length or angle of the cell is missing")
    declared = _declared_formula(block)
    sites = _sites(block, cellpar_to_cell(parameters), declared)
    check_cell(sites.cell.array, 1)
    readings = [_unit_cell(sites, group) for group in _symmetries(block, parameters)]
    if declared:
        matching = [atoms for atoms in readings if _formula_units(atoms, declared)]
        if not matching:
            raise InputError(
                f"incomplete: it declares {write_formula(declared.items())}, but its sites make "
                f"{readings[0].get_chemical_formula()}. Add the missing atoms or correct it"
            )
        (units,) = numbers([block.value("_cell_formula_units_Z")])
        readings = [
            a for a in matching if abs(_formula_units(a, declared) - units) < 0.1
        ] or matching
    if not all(_same_sites(readings[0], other) for other in readings[1:]):
        raise InputError("incomplete: its space group has several settings. List its operations")
    return readings[0]


def _declared_formula(block: Block) -> dict[str, float]:
    text = re.sub(r"D(?![a-z])", "H", block.value("_chemical_formula_sum"))
    try:
        return count_elements(text)
    except ValueError:
        return {}


def _formula_units(atoms: Atoms, declared: dict[str, float]) -> float:
    return formula_units(Counter(atoms.get_chemical_symbols()), declared, 0.015)


def _unit_cell(sites: Atoms, operations: list[gemmi.Op]) -> Atoms:
    """HO1 is hydrogen and OS1 is oxygen if they have a bond to show for it, and else Ho and Os."""
    atoms, origins = expanded(sites, operations)
    heavy = np.array(sites.info["lookalikes"])[origins]
    if heavy.any():
        bonded, _, _ = pairs_within(LIGHT_BOND, atoms.cell.array, atoms.positions)
        heavy[bonded] = 0
        atoms.numbers = np.where(heavy, heavy, atoms.numbers)
    return atoms


def _same_sites(first: Atoms, second: Atoms) -> bool:
    rows = (sorted(np.c_[a.numbers, a.positions].round(2).tolist()) for a in (first, second))
    return next(rows) == next(rows)


def _sites(block: Block, cell: np.ndarray, declared: dict[str, float]) -> Atoms:
    names = block.values("_atom_site_type_symbol", "_atom_site_label")
    kind = "fract" if block.values("_atom_site_fract_x") else "Cartn"
    columns = [numbers(block.values(f"_atom_site_{kind}_{axis}")) for axis in "xyz"]
    if not names or any(len(column) != len(names) for column in columns):
        raise InputError("incomplete: it lists no atoms with positions")
    labels = block.values("_atom_site_label") or names
    occupancies = numbers(block.values("_atom_site_occupancy") or ["1"] * len(names))
    dummies = np.array(block.values("_atom_site_calc_flag") or [""] * len(names)) == "dum"
    real = np.flatnonzero((occupancies != 0) & ~dummies)
    for at in real[np.abs(occupancies[real] - 1) > 0.005]:
        raise InputError(
            f"disordered: site {labels[at]} has occupancy {occupancies[at]:g}. {ORDER_IT}"
        )
    coordinates = np.transpose(columns)[real]
    if np.isnan(coordinates).any():
        raise InputError("incomplete: a site has no position")
    symbols = [element_of(names[at] or labels[at], declared or ELEMENTS) for at in real]
    attached = numbers(block.values("_atom_site_attached_hydrogens")) > 0
    implied = attached.any() or any(re.match("OH|O-H|Wat|NH4", name) for name in (*names, *labels))
    if implied and "H" not in symbols:
        raise InputError("incomplete: it declares hydrogen but gives no positions for it. Add them")
    positions = coordinates @ cell if kind == "fract" else coordinates
    lookalikes = {one.upper(): NUMBER[one] for one in LOOKALIKES if one in (declared or ELEMENTS)}
    others = [lookalikes.get(letters_of(names[at] or labels[at]), 0) for at in real]
    return Atoms(symbols, positions=positions, cell=cell, info={"lookalikes": others})


def _symmetries(block: Block, parameters: np.ndarray) -> list[list[gemmi.Op]]:
    """The operations that the file may mean: one set, unless it leaves the setting open."""
    triplets = block.values("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz")
    listed = [gemmi.Op(triplet) for triplet in triplets]
    if len(listed) > 1:
        return [listed]
    named = _named_symmetries(block, parameters)
    if not listed and not named:
        raise InputError("incomplete: it has no symmetry operations, and no known space group")
    # A lone x,y,z under a larger group's name may come with all the atoms or the distinct ones.
    return ([listed] if listed else []) + [one for one in named if not listed or len(one) > 1]


def _named_symmetries(block: Block, parameters: np.ndarray) -> list[list[gemmi.Op]]:
    if hall := block.value("_space_group_name_Hall", "_symmetry_space_group_name_Hall"):
        return [list(gemmi.symops_from_hall(hall))]
    number = block.value("_space_group_IT_number", "_symmetry_Int_Tables_number")
    name = block.value("_space_group_name_H-M_alt", "_symmetry_space_group_name_H-M")
    if not name and not number:
        return [[gemmi.Op("x,y,z")]]
    if not name:
        found = [g for g in gemmi.spacegroup_table_itb() if str(g.number) == number]
        rhombohedral = abs(parameters[5] - 120) > 0.1
        found = [g for g in found if g.ext not in ("R", "H") or (g.ext == "R") == rhombohedral]
    else:
        name = re.sub(" [SZ]$", lambda end: {" S": ":1", " Z": ":2"}[end[0]], name).replace("_", "")
        angles = parameters[3], parameters[5]
        found = [gemmi.find_spacegroup_by_name(name, *angles, prefer=origin) for origin in "12"]
    return [list(group.operations()) for group in {g.xhm(): g for g in found if g}.values()]
