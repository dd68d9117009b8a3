"""POSCAR and CONTCAR, from VASP 4 on."""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np
from ase import Atoms
from ase.constraints import FixScaled

from matloop.config.elements import ELEMENTS
from matloop.errors import InputError
from matloop.library.formats.checks import check_atom_count
from matloop.library.formats.fixed import fixing
from matloop.library.formats.text import decode, letters_of

Words = list[str]


def read(data: bytes) -> Iterator[tuple[str, Atoms]]:
    title, *rest = decode(data).splitlines() or [""]
    lines = [words for line in rest if (words := re.split("[!#]", line)[0].split())]
    if len(lines) < 7:
        raise InputError("incomplete: it ends before the positions")
    if not _is_number(lines[0][0]) or not all(map(_is_vector, lines[1:4])):
        raise InputError(
            "damaged: after one line of title come the scale and three cell vectors, "
            "with decimal points"
        )
    cell = np.array([_floats(words[:3]) for words in lines[1:4]])
    scale = np.array(_floats(list(takewhile(_is_number, lines[0][:3]))))
    if len(scale) == 1 and scale[0] < 0:  # the volume
        scale = (-scale / abs(np.linalg.det(cell))) ** (1 / 3)

    del lines[:4]
    names: Words = []
    while not lines[0][0].isdecimal():  # both lists wrap after 20 entries
        names += lines.pop(0)
    counts: list[int] = []
    while lines[0][0].isdecimal():
        counts += map(int, takewhile(str.isdecimal, lines.pop(0)))
    check_atom_count(sum(counts))
    selective = lines[0][0][0] in "sS"
    if _is_vector(lines[selective]):
        raise InputError("incomplete: write Direct or Cartesian on a line above the positions")
    cartesian = lines[selective][0][0] in "cCkK"
    rows = [words for words in lines[selective + 1 :][: sum(counts)] if len(words) >= 3]
    if len(rows) < sum(counts):
        raise InputError(f"incomplete: it declares {sum(counts)} atoms and lists {len(rows)}")

    coordinates = np.array([_floats(words[:3]) for words in rows])
    atoms = Atoms(
        _symbols(names, counts, [words[3 + 3 * selective :] for words in rows], title),
        positions=(coordinates if cartesian else coordinates @ cell) * scale,
        cell=cell * scale,
    )
    if selective:
        flags = [(words[3:6] + ["T"] * 3)[:3] for words in rows]
        fixed = [[flag.lstrip(".")[0] in "fF" for flag in three] for three in flags]
        atoms.set_constraint(fixing(np.array(fixed), FixScaled))
    yield "", atoms


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.][-+\d.eEdD]*", word))


def _is_vector(words: Words) -> bool:
    return len(words) >= 3 and all(map(_is_number, words[:3]))


def _floats(words: Words) -> list[float]:
    return [float(word.lower().replace("d", "e")) for word in words]


def _element(word: str) -> str | None:
    symbol = letters_of(word).capitalize()
    return symbol if symbol in ELEMENTS else None


def _symbols(names: Words, counts: list[int], endings: list[Words], title: str) -> list:
    if names:
        if len(names) != len(counts):
            raise InputError(f"it names {len(names)} species but has {len(counts)} counts")
        for name in (name for name in names if not _element(name)):
            raise InputError(f"incomplete: the species '{name}' is no element")
        return np.repeat([str(_element(name)) for name in names], counts).tolist()
    after_positions = [_element(words[0]) if words else None for words in endings]
    if all(after_positions):
        return after_positions
    # Only a title that lists the species gives their order: BaTiO3 may well start with Ti.
    listed = [re.fullmatch(r"([A-Z][a-z]?)(\d*)", word) for word in title.split()]
    species = [
        found[1]
        for found, count in zip(listed, counts, strict=False)
        if found and found[1] in ELEMENTS and found[2] in ("", str(count))
    ]
    if len(species) == len(counts) == len(listed):
        return np.repeat(species, counts).tolist()
    raise InputError("incomplete: it names no elements. Add them on a line above the counts")
