"""Text in structure files."""

import io
import re
from collections.abc import Container

from matloop.config.elements import ELEMENTS
from matloop.errors import InputError


def decode(data: bytes) -> str:
    """Only names and comments are ever outside ASCII, so a wrong byte in them does no harm."""
    if b"\0" in data[:100]:
        raise InputError("it is not UTF-8 text: save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()


def letters_of(label: str) -> str:
    """Fe, of Fe1, Fe2+, Fe_pv or Fe/3a5c."""
    return re.split("[^A-Za-z]", label)[0]


def element_of(label: str, expected: Container[str] = ELEMENTS) -> str:
    """The element of an atom labelled like Fe1, FE2+, Fe_pv or Ow."""
    letters = letters_of(label)
    readings = [letters[:2].capitalize(), letters[:1].upper()]
    if re.fullmatch("[HO][A-Z]", letters[:2]) and readings[1] in expected:
        readings.reverse()  # HO1 is the hydrogen on oxygen 1
    if letters.lower().startswith("wat"):
        return "O"
    known = [symbol for symbol in readings if symbol in ELEMENTS] or ["H"] * (readings[1] == "D")
    if not known:
        raise InputError(f"incomplete: the label '{label}' names no element")
    return next((symbol for symbol in known if symbol in expected), known[0])
