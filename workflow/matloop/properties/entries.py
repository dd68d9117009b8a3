"""A file of pymatgen entries, and whether its energies are on the MP2020 scale."""

import gzip
import json
import math
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ase import Atoms
from ase.data import atomic_numbers

from matloop.errors import InputError
from matloop.store.keys import Json

ANIONS = frozenset(("H", "N", "F", "Si", "S", "Cl", "Se", "Br", "Sb", "Te", "I"))
"""MP2020 corrects these where they are anions, and oxygen in every compound."""


@dataclass(frozen=True)
class Entry:
    id: str
    amounts: dict[str, float]
    energy: float
    """eV/atom, with the corrections."""
    corrections: list[str]
    run_type: str | None
    structure: Json | None


def read_entries(path: Path) -> list[Entry]:
    """Read as plain JSON: pymatgen's decoder is slow, and imports whatever a file names."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            entries = json.load(file)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"properties.hull: {path} is not a JSON file: {error}") from error
    if isinstance(entries, dict):  # an EntrySet, or entries by id
        entries = entries.get("entries") or list(entries.values())
    try:
        return [_entry(entry) for entry in entries]
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"properties.hull: {path} is not a list of pymatgen entries ({error!r}). "
            "Write it with monty.serialization.dumpfn(entries, path)."
        ) from error


def _entry(entry: Json) -> Entry:
    amounts: dict[str, float] = defaultdict(float)
    for species, amount in entry["composition"].items():
        amounts[species.split(",")[0].rstrip("0123456789.+-")] += amount  # Fe2+ is Fe
    energy = (entry["energy"] + entry.get("correction", 0)) / sum(amounts.values())
    if not (amounts.keys() <= atomic_numbers.keys() and math.isfinite(energy)):
        raise ValueError(f"{entry['composition']} at {energy} eV/atom")
    id = entry.get("entry_id") or ""
    adjustments = entry.get("energy_adjustments", ())
    return Entry(
        str(id.get("identifier", "") if isinstance(id, dict) else id),
        dict(amounts),
        energy,
        [one.get("name", "") for one in adjustments if one.get("value") != 0],
        (entry.get("parameters") or {}).get("run_type"),
        entry.get("structure"),
    )


def off_scale(entries: list[Entry]) -> str:
    """Why the energies are not on the MP2020 scale. Empty if they are."""
    for entry in entries:
        name, run_type = f"the entry {entry.id or entry.amounts}", entry.run_type
        if run_type not in ("GGA", "GGA+U"):
            return f"{name} is {run_type}" if run_type else f"{name} does not name its method"
        if not all(correction.startswith("MP2020") for correction in entry.corrections):
            return f"{name} has corrections other than MP2020"
        if len(entry.amounts) > 1 and "O" in entry.amounts and not entry.corrections:
            return f"{name} lacks the MP2020 corrections"
    correctable = any(len(one.amounts) > 1 and ANIONS & one.amounts.keys() for one in entries)
    if correctable and not any(entry.corrections for entry in entries):
        return "every entry lacks the MP2020 corrections"
    return ""


def to_atoms(structure: Json) -> Atoms:
    """Without the entry's final moments: a competitor starts from the same order as a candidate."""
    sites = structure["sites"]
    if any(len(site["species"]) > 1 or site["species"][0]["occu"] != 1 for site in sites):
        raise InputError("properties.hull: an entry has partly filled sites. Remove it.")
    return Atoms(
        [site["species"][0]["element"] for site in sites],
        scaled_positions=[site["abc"] for site in sites],
        cell=structure["lattice"]["matrix"],
        pbc=True,
    )
