"""A library as the featurisers see it. What several of them need is worked out once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from matloop.config.elements import ELEMENTS, MOLECULES
from matloop.features.cations import as_ions
from matloop.features.compositions import Compositions
from matloop.features.environments import Environments
from matloop.features.stoichiometry import site_shares
from matloop.library import Library
from matloop.library.table_rows import formula_column

if TYPE_CHECKING:
    from ase import Atoms

    from matloop.store.calculation import Result


@dataclass(frozen=True, eq=False)
class Materials:
    library: Library
    screen: Sequence[Result] | None = None

    @cached_property
    def has_formulas(self) -> bool:
        return bool(self.library.elements)

    @cached_property
    def smiles_columns(self) -> list[str]:
        text = self.library.inputs.dtypes == "object"
        return [name for name in text.index[text] if "smiles" in name.lower()]

    @cached_property
    def plain_columns(self) -> list[str]:
        """The inputs that are numbers or categories."""
        inputs = self.library.inputs
        special = {"id", formula_column(inputs.head(0).select_dtypes(object)), *self.smiles_columns}
        return [name for name in inputs if name not in special]

    @cached_property
    def occupants(self) -> pd.DataFrame:
        """By named site: the prototype's, or else the columns that hold only elements' symbols."""
        if len(self.library.sites.columns):
            return self.library.sites
        text = self.library.inputs[self.plain_columns].select_dtypes(object)
        return text.loc[:, text.isin([*ELEMENTS, *MOLECULES]).all()]

    @cached_property
    def compositions(self) -> Compositions:
        return Compositions.from_formulas(self.library.table.formula)

    @cached_property
    def ionic_compositions(self) -> Compositions:
        return as_ions(self.compositions)

    @cached_property
    def written(self) -> Compositions:
        return Compositions.from_formulas(self.library.table.formula, as_written=True)

    @cached_property
    def written_sites(self) -> list[np.ndarray]:
        """For each site that the formulas have in common, its share of each term of `written`."""
        return site_shares(as_ions(self.written))

    @cached_property
    def relaxations(self) -> list[Result | None]:
        """None for a row that failed, or was not screened."""
        if self.screen is None:
            return [None] * len(self.library)
        return [None if one.failure or one.structure is None else one for one in self.screen]

    @cached_property
    def relaxed(self) -> np.ndarray:
        return np.array([result is not None for result in self.relaxations])

    @cached_property
    def given_structures(self) -> list[Atoms]:
        return [self._given(row) for row in range(len(self.library))]

    def _given(self, row: int) -> Atoms:
        """The first ordering stands for an alloy, and a dummy for a pick from an older library."""
        from ase import Atoms

        return (self.library.structures(row) or [Atoms("X", cell=[3, 3, 3], pbc=True)])[0]

    @cached_property
    def structures(self) -> list[Atoms]:
        """Relaxed where the screen has done so."""
        return [
            result.structure if result else self._given(row)
            for row, result in enumerate(self.relaxations)
        ]

    @cached_property
    def environments(self) -> Environments:
        return Environments.of(self.structures)
