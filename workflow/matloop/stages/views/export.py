"""Computed structures with their energies, forces and stresses."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator

from matloop.config.base import suggest
from matloop.errors import InputError
from matloop.report.words import counted
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.store.calculation import Result
from matloop.store.files import atomic, write_text
from matloop.store.ledger import Entry
from matloop.store.structures import structure_key


def _sources(campaign: Campaign) -> dict[str, Member]:
    return {m.name: m for m in campaign.members if m.oracle.rule in ("relax", "dft")}


def source(campaign: Campaign, oracle: str | None = None) -> Member:
    """The one oracle to take structures from, since two have no energy scale in common."""
    if not (members := _sources(campaign)):
        raise InputError("no oracle computes structures: all the results are in results.csv")
    if oracle is not None and oracle not in members:
        raise InputError(f"no oracle '{oracle}' computes structures: {suggest(oracle, members)}")
    return members[oracle or list(members)[-1]]


def structures(campaign: Campaign, member: Member, everything: bool = False) -> Iterator[Atoms]:
    """Each candidate's final structure, or an alloy's distinct orderings.

    With `everything`, also what its properties needed, such as strained cells.
    """
    for entry in campaign.history.entries[member.name].values():
        if entry.status != "ok":
            continue
        id, finals = campaign.id_of(entry), 1
        if "energy_per_atom_spread" in entry.values:
            finals = len(set(map(structure_key, campaign.candidate(entry).structures)))
        # The relaxations come first, since every oracle is first asked for the energy.
        for place, address in enumerate(entry.calculations[: None if everything else finals]):
            result = campaign.cache.get(address)
            if result is None:
                raise InputError(
                    f"{campaign.setup.cache} lacks a calculation of {id}. "
                    "If the campaign ran with $MATLOOP_CACHE, set it to the same folder"
                )
            if "energy" in result.values:
                labels = {"id": id, "oracle": member.name, "round": entry.round}
                labels |= {"method": member.oracle.describe(), "final": place < finals}
                own = _properties(entry, finals > 1) if place < finals else {}
                yield _frame(result, own | labels)


def _properties(entry: Entry, averaged: bool) -> dict[str, float]:
    """An alloy's are means over its orderings. A name must not pass for a calculator's result."""
    from ase.calculators.calculator import all_properties

    def renamed(name: str) -> str:
        mean = averaged and not name.endswith("_spread")
        return f"mean_{name}" if mean else name + "_value" * (name in all_properties)

    return {renamed(name): value for name, value in entry.values.items()}


def _frame(result: Result, info: dict) -> Atoms:
    assert result.structure is not None
    atoms, values = result.structure.copy(), result.values
    atoms.info = info
    arrays = {
        n: np.array(values[n], float) for n in ("forces", "stress", "magmoms") if values.get(n)
    }
    atoms.calc = SinglePointCalculator(atoms, energy=values["energy"], **arrays)
    return atoms


def export(campaign: Campaign, path: Path, oracle: str | None, everything: bool = False) -> str:
    """Replace the file, and say what it holds."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: end the name in .extxyz or .xyz, or in .db for an ASE database")
    if path.resolve() in {given.resolve() for given in campaign.config.files()}:
        raise InputError(f"{path} is an input of this campaign: choose another name")
    member = source(campaign, oracle)
    others = [name for name in _sources(campaign) if name != member.name]
    hint = f" For those of {' or '.join(others)}, add --oracle NAME." * bool(others)
    if not (frames := list(structures(campaign, member, everything))):
        raise InputError(f"{member.name} has computed no structure yet.{hint}")
    WRITERS[path.suffix.lower()](path, frames)
    count = counted(len(frames), "structure")
    return f"Wrote {count} to {path}, all by {member.oracle.describe()}.{hint}"


def _write_extxyz(path: Path, frames: list[Atoms]) -> None:
    from ase.io import write
    from ase.io.extxyz import key_val_dict_to_str, key_val_str_to_dict

    for atoms in frames:
        # ASE would read the id 007 as 7 and T as true, unless they are marked as JSON.
        for key in ("id", "oracle", "method"):
            text = atoms.info[key]
            plain = text.isprintable() and "\\" not in text
            if not (
                plain and str(key_val_str_to_dict(key_val_dict_to_str({key: text}))[key]) == text
            ):
                atoms.info[key] = "_JSON " + json.dumps(text).replace("\\", "\\\\")
    text = io.StringIO()
    write(text, frames, format="extxyz")
    write_text(path, text.getvalue())


def _write_database(path: Path, frames: list[Atoms]) -> None:
    from ase.db import connect
    from ase.db.core import check

    def searchable(key: str, value: object) -> bool:
        """ASE keeps some names for itself, and refuses text that looks like a number."""
        try:
            check({key: value})
        except ValueError:
            return False
        return True

    # SQLite cannot lock its file on many shared disks.
    with tempfile.TemporaryDirectory() as scratch:
        with connect(local := Path(scratch, "export.db")) as database:
            for atoms in frames:
                pairs = (atoms.info | {"candidate": atoms.info["id"]}).items()
                database.write(atoms, dict(p for p in pairs if searchable(*p)), data=atoms.info)
        with local.open("rb") as made, atomic(path) as file:
            shutil.copyfileobj(made, file)


WRITERS = {".extxyz": _write_extxyz, ".xyz": _write_extxyz, ".db": _write_database}
