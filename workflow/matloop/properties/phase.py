"""A structure that candidates are compared with, and the request that relaxes it."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ase import Atoms

from matloop.oracles.geometry import has_vacuum
from matloop.oracles.protocol import Oracle
from matloop.store.calculation import Request


@dataclass(frozen=True, eq=False)
class Phase:
    """An element, a gas or a competing compound. It is never changed."""

    structure: Atoms
    settled: bool = False
    """It is at a DFT minimum already, from which an MLIP could only lead DFT away."""

    @cached_property
    def elements(self) -> list[str]:
        return sorted(set(self.structure.symbols))

    @property
    def lacks_moments(self) -> bool:
        """An element without moments is left to the oracle, which knows its own f shell."""
        return len(self.elements) > 1 and not self.structure.has("initial_magmoms")

    def request(
        self,
        oracle: Oracle,
        compound: frozenset[str],
        parent: Request | None,
        guess: Request | None,
    ) -> Request:
        """At the cutoffs of a compound of these elements, and on `parent`'s geometry if given."""
        method = _unrestrained(oracle).method(self.elements, sorted(compound.union(self.elements)))
        return _request(self, json.dumps(method), parent, guess)


@lru_cache(maxsize=16)
def _unrestrained(oracle: Oracle) -> Oracle:
    """A singlet O2 or an unrelaxed metal would shift every energy that is measured from it."""
    config, changes = oracle.config, {}
    if getattr(config, "magnetic", None) is False:
        changes["magnetic"] = "auto"
    if getattr(config, "ionic", None) == "none" and not config.borrows_geometry:
        changes["ionic"] = "native"
    return type(oracle)(config.model_copy(update=changes)) if changes else oracle


@lru_cache(maxsize=8192)
def _request(phase: Phase, method: str, parent: Request | None, guess: Request | None) -> Request:
    """A screen asks for the same few thousands of times, and hashing is most of its work."""
    if parent:
        return Request("single_point", json.loads(method), parent=parent)
    options = {"cell": "fixed" if has_vacuum(phase.structure) else "full", "symmetry": True}
    return Request("relax", json.loads(method), options, phase.structure, guess=guess)
