"""CIF's syntax, read leniently: a slip in an author's name must not cost the structure."""

import re
from dataclasses import dataclass, field

import numpy as np

from matloop.errors import InputError

_TOKEN = re.compile(
    r"""^;(?P<text>(?s:.*?))^;
    | \#.*
    | (?P<quote>['"])(?P<quoted>.*?)(?P=quote)(?!\S)
    | (?P<bare>(?:\S*,[ \t]+)*\S+)""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class _Entry:
    """A loop, or one tag with its value."""

    looped: bool
    tags: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


class Block:
    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = {tag: entry for entry in entries for tag in entry.tags}

    def values(self, *tags: str) -> list[str]:
        """Under the first of these tags that has any. An unknown value is empty."""
        for tag in map(_spelling, tags):
            entry = self._entries.get(tag, _Entry(looped=False))
            if entry.looped and len(entry.words) % len(entry.tags):
                raise InputError(f"damaged: a row of the loop with _{tag} is too short or too long")
            if entry.looped:
                found = entry.words[entry.tags.index(tag) :: len(entry.tags)]
            else:
                found = [" ".join(entry.words).strip()]
            if any(found):
                return found
        return []

    def value(self, *tags: str) -> str:
        return next(iter(self.values(*tags)), "")


def numbers(texts: list[str]) -> np.ndarray:
    """Without their uncertainties, as in 0.25(3). An unknown one is NaN."""
    try:
        return np.array([float(text.partition("(")[0] or "nan") for text in texts])
    except ValueError as error:
        raise InputError(f"damaged: {error}") from None


def _spelling(tag: str) -> str:
    return re.sub("[.-]", "_", tag.lower()).strip("_")


def blocks(text: str) -> list[Block]:
    found = [[_Entry(looped=False)]]
    for token in _TOKEN.finditer(text.rstrip("\x1a")):
        bare, entries = token["bare"] or "", found[-1]
        if bare.lower().startswith("data_"):
            found.append([_Entry(looped=False)])
        elif bare.lower() == "loop_":
            entries.append(_Entry(looped=True))
        elif bare.startswith("_"):
            if entries[-1].words or not entries[-1].looped:
                entries.append(_Entry(looped=False))
            entries[-1].tags.append(_spelling(bare))
        elif token.lastgroup:  # a comment has no group
            word = token[token.lastgroup].strip()
            entries[-1].words.append("" if word in ("?", ".") else word)
    return [Block(entries) for entries in found]
