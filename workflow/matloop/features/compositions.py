"""Many compositions in two arrays."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from matloop.config.elements import NUMBER, SYMBOL
from matloop.features.elements import SIZE
from matloop.library import parse_formula

CHUNK = 2048
"""Rows at a time, which keeps the work in the processor's cache."""
_TERM = re.compile(rf"(?>{SYMBOL})(?:[\d.]*[1-9]0*+)?+")


@dataclass(frozen=True)
class Compositions:
    numbers: np.ndarray
    """Atomic numbers, a row for each composition. A short row repeats its first element."""
    fractions: np.ndarray
    """Atomic fractions, which are zero for the repeats."""

    @classmethod
    def from_amounts(cls, amounts: sparse.csr_array) -> Self:
        """From a matrix with a column for each atomic number, in the order of its entries.

        An empty row is all element 0.
        """
        counts = np.diff(amounts.indptr)
        present = np.arange(max(counts.max(), 1)) < counts[:, None]
        numbers, shares = np.zeros(present.shape, np.uint8), np.zeros(present.shape)
        numbers[present], shares[present] = amounts.indices, amounts.data
        shares[counts == 0, 0] = 1
        return cls(np.where(present, numbers, numbers[:, :1]), shares / shares.sum(1)[:, None])

    @classmethod
    def from_formulas(cls, formulas: Iterable[str], as_written: bool = False) -> Self:
        """Each element once, by atomic number, or else term by term as written.

        Libraries repeat their terms, such as O3, so each distinct term is parsed once.
        """
        rows, distinct = pd.factorize(np.array(list(formulas), dtype=object))
        split = [_terms(formula) for formula in distinct]
        uses, terms = pd.factorize(np.array(list(chain.from_iterable(split)), dtype=object))
        parsed = [parse_formula(term) for term in terms]
        by_term = sparse.csr_array(
            (
                [amount for term in parsed for amount in term.values()],
                [NUMBER[symbol] for term in parsed for symbol in term],
                np.cumsum([0, *map(len, parsed)]),
            ),
            shape=(len(terms), SIZE),
        )[uses]
        starts = by_term.indptr[np.cumsum([0, *map(len, split)])]
        amounts = sparse.csr_array((by_term.data, by_term.indices, starts), (len(distinct), SIZE))
        if not as_written:
            amounts.sum_duplicates()
        return cls.from_amounts(amounts)[rows]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        fractions = self.fractions[rows]
        width = np.flatnonzero(fractions.any(axis=0)).max() + 1
        return type(self)(self.numbers[rows, :width], fractions[:, :width])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over each row's atoms. The first two axes of `values` are those of `numbers`."""
        return np.einsum("nk,nk...->n...", self.fractions, values)


def _terms(formula: str) -> list[str]:
    """A formula with brackets, fractions or zeros is left whole."""
    terms = _TERM.findall(formula)
    return terms if "".join(terms) == formula else [formula]


def in_chunks(describe: Callable[..., np.ndarray], *parts: Compositions) -> np.ndarray:
    """`describe(*parts)` as float32, without the memory that a million rows at once would take."""
    width = describe(*(part[:1] for part in parts)).shape[1]
    block = np.empty((len(parts[0]), width), np.float32)
    for start in range(0, len(block), CHUNK):
        rows = slice(start, start + CHUNK)
        block[rows] = describe(*(part[rows] for part in parts))
    return block
