"""pw.x inputs, with any `ibrav` or `space_group`."""

import re
from collections.abc import Iterator

import gemmi
import numpy as np
from ase import Atoms
from ase.constraints import FixCartesian
from ase.io.espresso import infix_float
from ase.units import Bohr

from matloop.errors import InputError
from matloop.library.formats.bravais import conventional, lattice
from matloop.library.formats.checks import check_atom_count
from matloop.library.formats.expansion import expanded, primitive
from matloop.library.formats.fixed import fixing
from matloop.library.formats.text import decode, element_of
from matloop.library.formulas import NOBLE_GASES

System = dict[str, float]
"""The numbers and flags of &system."""

LENGTHS = ("a", "b", "c", "cosab", "cosac", "cosbc")
OLDER_SETTINGS = (
    "B 1 1 2",
    "B 1 1 m",
    "B 1 1 b",
    "B 1 1 2/m",
    "B 1 1 2/b",
    "P 1 1 b",
    "P 1 1 2/b",
    "P 1 1 21/b",
)


def read(data: bytes) -> Iterator[tuple[str, Atoms]]:
    text = re.sub("[!#].*", "", re.sub(r"'.*?'|\".*?\"", "''", decode(data)))
    system = _system(text)
    unit, rows = _card(text, "ATOMIC_POSITIONS", system.get("nat", 0))
    labels = [row[0] for row in rows]
    if any(re.fullmatch(r"\d+[a-zA-Z]", row[1]) for row in rows):
        raise InputError("it places atoms by Wyckoff letters: write out their three coordinates")
    atoms = Atoms([element_of(label.capitalize()) for label in labels])
    coordinates = np.array([[_number(word) for word in row[1:4]] for row in rows])
    origins = np.arange(len(rows))
    if system.get("space_group"):
        group, ibrav = _space_group(system)
        atoms.cell = _alat(system) * conventional(ibrav, _celldm(system, ibrav))
        if group.ext == "H":  # the positions are in hexagonal axes, but the cell is not
            atoms.cell = [(1, -1, 0), (0, 1, -1), (1, 1, 1)] @ atoms.cell.array
        atoms.set_scaled_positions(coordinates)
        atoms, origins = expanded(atoms, list(group.operations()))
        atoms, kept = primitive(atoms, group)
        origins = origins[kept]
    else:
        atoms.cell, alat = _cell(text, system)
        lengths = {"alat": alat, "": alat, "bohr": Bohr, "angstrom": 1.0}
        crystal = unit == "crystal"
        if not crystal and unit not in lengths:
            raise InputError(f"ATOMIC_POSITIONS {unit}: use crystal, angstrom, bohr or alat")
        atoms.positions = coordinates @ atoms.cell if crystal else coordinates * lengths[unit]
    fixed = [[flag == "0" for flag in (row[4:7] + ["1"] * 3)[:3]] for row in rows]
    atoms.set_constraint(fixing(np.array(fixed)[origins], FixCartesian))
    if any(name.startswith("starting_magnetization") for name in system):
        species = [row[0] for row in _card(text, "ATOMIC_SPECIES", system.get("ntyp", 0))[1]]
        kinds = [species.index(labels[at]) + 1 for at in origins]
        atoms.set_initial_magnetic_moments(_moments(system, kinds, atoms.numbers))
    yield "", atoms


def _number(word: str) -> float:
    return infix_float(word.lower().replace("d", "e"))


def _system(text: str) -> System:
    namelist = re.search("&system([^/]*)", text, re.IGNORECASE)
    if not namelist:
        raise InputError("it is no pw.x input: it has no &system")
    system: System = {}
    parts = re.split(r"(\w+)\s*(?:\(([^)]*)\))?\s*=", namelist[1].lower())[1:]
    for name, index, written in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # Strings have been emptied, and 2*0.5 is Fortran for two values.
        found = re.findall(r"(?:(\d+)\*)?([^\s,']+)", written)
        words = [word for repeats, word in found for _ in range(min(int(repeats or 1), 100))]
        if name in ("celldm", "starting_magnetization"):  # a list fills an array from its index
            first = int(index.partition(":")[0]) if index else 1
            system |= {f"{name}({at})": _number(word) for at, word in enumerate(words, first)}
        elif name in LENGTHS and len(words) > 1:
            raise InputError(f"damaged: {name} has several values. Write it with a decimal point")
        elif words:
            flag = re.match(r"\.?([tf])", words[0])
            system[name] = float(flag[1] == "t") if flag else _number(words[0])
    return system


def _card(text: str, name: str, length: float) -> tuple[str, list[list[str]]]:
    """Its unit, and its rows of words."""
    check_atom_count(int(length))
    card = re.search(rf"^[ \t]*{name}\b(.*)", text, re.IGNORECASE | re.MULTILINE)
    lines = text[card.end() :].replace(",", " ").splitlines() if card else []
    rows = [words for line in lines if (words := line.split())][: int(length)]
    if (
        not card
        or not length
        or sum(not re.match("[A-Z_]{6}", r[0].upper()) for r in rows) < length
    ):
        raise InputError(f"incomplete: {name} is missing, or has too few lines")
    return re.sub(r"[^a-z_0-9.=]", "", card[1].lower()), rows


def _alat(system: System) -> float:
    """Å, or zero if there is none."""
    return system.get("celldm(1)", 0) * Bohr or system.get("a", 0)


def _celldm(system: System, ibrav: int) -> list[float]:
    if not _alat(system):
        raise InputError("incomplete: it has neither celldm(1) nor A")
    if system.get("celldm(1)"):
        return [system.get(f"celldm({number})", 0) for number in range(2, 7)]
    cosines = ("cosbc" if ibrav == 14 else "cosab", "cosac", "cosab")
    ratios = [system.get(name, 0) / system["a"] for name in "bc"]
    return ratios + [system.get(name, 0) for name in cosines]


def _cell(text: str, system: System) -> tuple[np.ndarray, float]:
    """The cell and the lattice parameter, in Å."""
    alat = _alat(system)
    if ibrav := int(system.get("ibrav", 0)):
        return alat * lattice(ibrav, _celldm(system, ibrav)), alat
    unit, rows = _card(text, "CELL_PARAMETERS", 3)
    scale = 1.0 if "angstrom" in unit else Bohr if "bohr" in unit else alat or Bohr
    if unit.startswith("alat") and not alat:
        raise InputError("incomplete: CELL_PARAMETERS alat needs celldm(1) or A")
    cell = scale * np.array([[_number(word) for word in row[:3]] for row in rows])
    return cell, alat or float(np.linalg.norm(cell[0]))


def _space_group(system: System) -> tuple[gemmi.SpaceGroup, int]:
    """The setting that pw.x means, and the `ibrav` of its conventional cell."""
    number = int(system["space_group"])
    settings = [group for group in gemmi.spacegroup_table_itb() if group.number == number]
    axis = "b" if system.get("uniqueb") else "c"
    axes = "R" if system.get("rhombohedral", True) else "H"
    wanted = ("\0", str(int(system.get("origin_choice", 1))), axes)
    fitting = [
        g for g in settings if g.ext in wanted and g.monoclinic_unique_axis() in ("\0", axis)
    ]
    # With c unique, pw.x takes the setting of the older tables, as in B112/b.
    group = next((g for g in fitting if g.hm in OLDER_SETTINGS), fitting[0])
    lattices = {"triclinic": 14, "orthorhombic": 8, "tetragonal": 6, "cubic": 1}
    lattices["monoclinic"] = -12 if axis == "b" else 12
    return group, lattices.get(group.crystal_system_str(), 5 if group.ext in "RH" else 4)


def _moments(system: System, kinds: list[int], numbers: np.ndarray) -> np.ndarray:
    """μB. Values that are all at most one are fractions of the valence electrons."""
    given = np.array([system.get(f"starting_magnetization({kind})", 0) for kind in kinds])
    if np.abs(given).max() > 1:
        return given
    outer = numbers - np.take(NOBLE_GASES, np.searchsorted(NOBLE_GASES, numbers) - 1)
    outer -= 14 * ((numbers > 71) & (numbers < 87))  # the filled 4f shell
    most = np.where((numbers > 57) & (numbers < 71), 7, 5)
    return np.clip(given * outer, -most, most).round(4)
