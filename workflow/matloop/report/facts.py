"""All that the report is made from."""

import math
from dataclasses import dataclass

import numpy as np
from ase import Atoms

from matloop.report.citations import Paragraph
from matloop.report.words import label
from matloop.store.keys import Json
from matloop.store.ledger import Entry

ROWS = 200
"""The longest table. results.csv has every row."""


@dataclass(frozen=True)
class Goal:
    name: str
    role: str
    """`objective` or `constraint`."""
    wish: str
    unit: str
    oracle: str
    method: str
    caution: str
    bounds: tuple[float, float] | None
    """Of a constraint or a window. One end may be infinite."""
    target: float | None

    @property
    def marks(self) -> list[float]:
        ends = self.bounds or [self.target]
        return [end for end in ends if end is not None and math.isfinite(end)]

    @property
    def label(self) -> str:
        return label(self.name, self.unit)


@dataclass(frozen=True)
class Ranked:
    """A candidate that the last oracle has answered for."""

    entry: Entry
    values: dict[str, float]
    errors: dict[str, float]
    scores: dict[str, float]
    """By objective, turned so that higher is better."""
    feasible: bool
    hit: bool
    """Feasible, and inside every window."""
    front: int
    caveat: str

    @property
    def id(self) -> str:
        return self.entry.candidate.id


@dataclass(frozen=True)
class Prospect:
    """A candidate that is only forecast. `why` has the form of an entry's."""

    id: str
    why: Json


@dataclass(frozen=True)
class Atlas:
    """Places on the first two principal components of the features."""

    library: np.ndarray
    """Of the library, or of a sample of a large one."""
    picks: dict[str, tuple[float, float]]
    """By candidate key."""


@dataclass(frozen=True)
class Facts:
    title: str
    state: str
    tally: Json
    """As in `matloop status --json`."""
    goals: list[Goal]
    entries: dict[str, dict[str, Entry]]
    """By oracle, cheapest first, and by candidate key, in the order of picking."""
    units: dict[str, str]
    """Of the last oracle's properties."""
    ranked: list[Ranked]
    """Best first."""
    outlay: dict[str, tuple[int, float]]
    """By candidate key, in the order of the results: the calls and the cost up to each."""
    structures: list[tuple[Ranked, Atoms]]
    diagnostics: dict[tuple[int, str], Json]
    """By round and goal: how the surrogate did on results held out from it."""
    prospects: list[Prospect] | None
    """None if no forecast was made."""
    atlas: Atlas | None
    binary: tuple[str, dict[str, float]] | None
    """In a library of two elements: the second, and its atomic fraction by candidate key."""
    failures: list[tuple[Entry, str]]
    """Some of them, each with the folder of its logs if there is one."""
    merged: list[tuple[str, str]]
    """A candidate's id, and that of the one whose structure it relaxed to."""
    left_out: tuple[str, ...]
    methods: Paragraph
    settings: str

    @property
    def last(self) -> str:
        return list(self.entries)[-1]

    @property
    def objectives(self) -> list[Goal]:
        return [goal for goal in self.goals if goal.role == "objective"]

    @property
    def rivals(self) -> list[Goal]:
        """The objectives that have to be traded against one another, if there are several."""
        ranking = [goal for goal in self.objectives if not goal.bounds]
        return ranking if len(ranking) > 1 else []

    @property
    def winners(self) -> list[Ranked]:
        """The best candidate that meets the goals, or their Pareto front."""
        front = [one for one in self.ranked if one.hit and one.front == 0]
        return front if self.rivals else front[:1]

    @property
    def properties(self) -> list[Goal]:
        """One goal for each property, which may be both an objective and a constraint."""
        return list({goal.name: goal for goal in self.goals}.values())
