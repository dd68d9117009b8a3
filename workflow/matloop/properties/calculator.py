"""How a recipe asks for calculations.

A recipe is run again and again. Asking for a calculation costs nothing; reading one that is not
done yet interrupts the recipe, and everything asked for by then is computed side by side. So ask
for all that you can before you read anything.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ase import Atoms

from matloop.oracles.protocol import Oracle
from matloop.properties.phase import Phase
from matloop.store.calculation import Request, Result
from matloop.store.keys import Json


class Pending(BaseException):
    """A recipe read a calculation that is not done yet. `except Exception` lets it through."""


class Failed(Exception):
    """The candidate has no value for this property. The message is the reason."""


@dataclass(frozen=True, eq=False)
class Calculation:
    oracle: Oracle
    request: Request
    outcome: Result | None
    """None until it is done. A failure is inherited from the parent."""
    shared: bool
    """A reference that many candidates use: it is not part of any one's cost."""

    @property
    def result(self) -> Result:
        if self.outcome is None:
            raise Pending
        if self.outcome.failure is None:
            return self.outcome
        if self.shared and self.request.structure is not None:
            formula = self.request.structure.get_chemical_formula()
            raise Failed(f"reference {formula}: {self.outcome.failure}")
        raise Failed(self.outcome.failure)

    def __getitem__(self, name: str) -> Any:
        """One of the result's values, such as `energy` or `stress`."""
        value = self.result.values.get(name)
        if value is None:
            raise Failed(f"{self.oracle.config.name} gave no {name}")
        return value

    @property
    def structure(self) -> Atoms:
        """The final structure, which may be a primitive cell of the one asked for."""
        return self.result.structure

    @property
    def energy_per_atom(self) -> float:
        return self["energy"] / len(self.structure)


@dataclass(frozen=True)
class Calculator:
    """One oracle, at the service of one candidate."""

    oracle: Oracle
    elements: frozenset[str]
    """The candidate's. They set the cutoffs of everything that is compared with it."""
    fetch: Callable[[Request], Result | None]
    mlip: Calculator | None = None
    """The MLIP before this oracle, if there is one. Relaxations start from its minimum."""
    geometry: Calculator | None = None
    """The oracle that relaxes structures for this one, which then takes single points."""
    asked: dict[str, Calculation] = field(default_factory=dict)
    """By key, prerequisites first. Shared with `mlip` and `geometry`."""

    def relax(self, structure: Atoms, shared: bool = False, **options: Any) -> Calculation:
        """Relax a structure that was built, not computed. `cell` and `symmetry` may be given."""
        if self.geometry:
            parent = self.geometry.relax(structure, shared, **options)
            request = Request("single_point", self._method(structure), parent=parent.request)
            return self._ask(request, shared)
        config = self.oracle.config
        options = {"cell": config.cell, "symmetry": config.symmetry} | options
        guess = self.mlip.relax(structure, shared, **options).request if self.mlip else None
        method = self._method(structure)
        return self._ask(Request("relax", method, options, structure.copy(), guess=guess), shared)

    def reference(self, phase: Phase) -> Calculation:
        """A phase at its own minimum and with its own moments, whatever holds the candidates."""
        parent = self.geometry.reference(phase).request if self.geometry else None
        guess = self.mlip._head_start(phase) if self.mlip and not parent else None
        return self._ask(phase.request(self.oracle, self.elements, parent, guess), True)

    def single_point(self, structure: Atoms, shared: bool = False) -> Calculation:
        request = Request("single_point", self._method(structure), {}, structure.copy())
        return self._ask(request, shared)

    def strain(self, parent: Calculation, strain: Sequence[float]) -> Calculation:
        """Strain a relaxed structure (Voigt order, engineering shears) and relax its ions."""
        options = {"strain": [float(component) for component in strain]}
        request = Request("strain", parent.request.method, options, parent=parent.request)
        return self._ask(request, parent.shared)

    def band_edges(self, parent: Calculation) -> Calculation:
        request = Request("band_edges", parent.request.method, parent=parent.request)
        return self._ask(request, parent.shared)

    def evaluate(self, inputs: Json) -> Calculation:
        """Ask a table or a program."""
        return self._ask(Request("evaluate", self.oracle.signature(), {"inputs": inputs}), False)

    def including(self, elements: Iterable[str]) -> Calculator:
        """With cutoffs that also suit these elements, for structures that gain some."""
        added = frozenset(elements)
        geometry = self.geometry and self.geometry.including(added)
        return replace(self, elements=self.elements | added, geometry=geometry)

    def _head_start(self, phase: Phase) -> Request | None:
        """What this MLIP offers DFT. From other moments than a candidate's, the same compound
        could end in another spin state, and would then lie off its own hull."""
        if not phase.settled:
            return self.reference(phase).request
        return self.single_point(phase.structure, True).request if phase.lacks_moments else None

    def _method(self, structure: Atoms) -> Json:
        elements = set(structure.symbols)
        return self.oracle.method(sorted(elements), sorted(elements | self.elements))

    def _ask(self, request: Request, shared: bool) -> Calculation:
        if request.key not in self.asked:
            before = self.asked[request.parent.key].outcome if request.parent else None
            outcome = Result(failure=before.failure) if before and before.failure else None
            self.asked[request.key] = Calculation(
                self.oracle, request, outcome or self.fetch(request), shared
            )
        return self.asked[request.key]
