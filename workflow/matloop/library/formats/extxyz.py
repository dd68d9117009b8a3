"""Extended XYZ, a frame at a time so that a damaged one spoils no other."""

import io
import re
from collections.abc import Iterator

import numpy as np
from ase import Atoms
from ase.io.extxyz import read_xyz

from matloop.errors import InputError
from matloop.library.formats.checks import check_atom_count
from matloop.library.formats.text import decode

_ID = re.compile(r"""(?:^|\s)id\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+))""")
_PLAIN = re.compile(r"Properties=species:S:1:pos:R:3(\s|$)")
_SPECIAL = re.compile(r'occupancy|pbc=(?!"T T T")')
_LATTICE = re.compile(r'(?:^|\s)Lattice="([-+.\deE\s]*)"')


def read(data: bytes) -> Iterator[tuple[str, Atoms | str]]:
    lines = decode(data).splitlines()
    # A frame starts at a line that is one whole number, unless that line is a frame's comment.
    starts: list[int] = []
    for number, line in enumerate(lines):
        if line.strip().isdecimal() and not (starts and starts[-1] == number - 1):
            starts.append(number)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        comment = lines[start + 1] if start + 1 < end else ""
        # Read here, because ASE would turn 007 into 7 and F into False.
        found = _ID.search(comment)
        label = re.sub(r"\\(.)", r"\1", "".join(found.groups(""))).strip() if found else ""
        body = [line for line in lines[start + 2 : end] if line.strip()]
        try:
            yield label, _frame(int(lines[start]), comment, body)
        except InputError as error:
            yield label, str(error)
        except (ValueError, KeyError, IndexError, OSError, AssertionError) as error:
            yield label, f"the frame at line {start + 1} is damaged ({error!r})"


def _frame(count: int, comment: str, body: list[str]) -> Atoms:
    check_atom_count(count)
    if len(body) != count:
        raise InputError(f"incomplete: it declares {count} atoms and lists {len(body)}")
    lattice = _LATTICE.search(comment)
    if lattice and _PLAIN.search(comment) and not _SPECIAL.search(comment):  # faster than ASE
        cells = [line.split() for line in body]
        return Atoms(
            [cell[0].capitalize() for cell in cells],
            positions=np.array([cell[1:4] for cell in cells], dtype=float).reshape(count, 3),
            cell=np.array(lattice[1].split(), dtype=float).reshape(3, 3),
        )
    atoms = next(read_xyz(io.StringIO("\n".join([str(count), comment, *body, ""])), index=0))
    return with_moments(atoms)


def with_moments(atoms: Atoms) -> Atoms:
    """Moments from an earlier calculation become the starting ones, unless those are given."""
    computed = atoms.calc.results.get("magmoms") if atoms.calc else None
    moments = atoms.arrays.get("magmom", computed)
    if moments is not None and not atoms.has("initial_magmoms"):
        atoms.set_initial_magnetic_moments(moments)
    atoms.calc = None
    return atoms
