"""How candidates are chosen."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from matloop.config.base import Section, suggest
from matloop.config.surrogates import AutoSurrogate, SurrogateConfig, by_kind

Featuriser = Literal[
    "auto",
    "magpie",
    "sites",
    "soap",
    "acsf",
    "embedding",
    "morgan",
    "columns",
    "ions",
    "bonds",
    "descriptors",
]


class Acquisition(Section):
    kind: Literal["auto", "ei", "ucb", "thompson", "ehvi", "kg", "random"] = "auto"
    """`auto` looks for many good candidates, `ei` for the single best."""
    beta: PositiveFloat = 2.0
    """For `ucb`: the number of standard deviations of optimism."""
    batch: Literal["auto", "greedy", "believer", "liar", "qei"] = "auto"
    """How a pick takes account of pending ones and of those before it in the batch. `auto` is
    `believer` when an exact GP looks for the single best, and otherwise `greedy`."""
    diversity: float | None = Field(default=None, ge=0)
    """Also penalises likeness to those picks: 1 is mild and 10 is strong. The default is 1 for
    `kind: auto` in a library and for greedy batches in a continuous space, and otherwise 0."""


class FirstBatch(Section):
    kind: Literal["auto", "random", "lhs", "sobol", "space_filling", "none"] = "auto"
    """`auto` follows a screen or ONNX model that gives an objective, or else fills the space."""
    size: PositiveInt | None = None
    """Results needed before the surrogate takes over. Imports count. The default is `batch`,
    and at least 3."""


class Fidelity(Section):
    kind: Literal["auto", "gate", "single"] = "auto"
    """`auto` chooses candidate and oracle by value per cost. `gate` sends each pick to the cheap
    oracle first. `single` picks for the last oracle only."""
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """For `gate`: the chance of success, given the cheap result, that lets a candidate through."""
    cheap_calls: PositiveInt = 50
    """The most cheap calls for each call of the last oracle."""


class Stop(Section):
    target: dict[str, float] = Field(default_factory=dict)
    """Stop at a feasible result this good, by objective. For `{target: x}`, the distance from x."""
    hits: PositiveInt | None = None
    """Stop at this many results that meet every window and constraint, and `target` if given."""
    plateau: PositiveInt | None = None
    """Stop after this many picks in a row with no better candidate or, for windows, no hit."""
    uncertainty: dict[str, PositiveFloat] = Field(default_factory=dict)
    """Stop when no remaining candidate's standard deviation is above this, by property."""


class SearchConfig(Section):
    budget: PositiveInt | None = None
    """Calls of the last oracle. The default is 40, unless `max_cost` is given."""
    max_cost: PositiveFloat | None = None
    """The total cost of all oracles' calls: core-hours, or a table's own unit."""
    batch: PositiveInt = 4
    """Candidates that a lane picks at a time."""
    lanes: PositiveInt = 1
    """Batches in flight at once."""
    seed: NonNegativeInt = 0
    """The same seed and results give the same picks."""
    features: tuple[Featuriser, ...] = Field(default=("auto",), min_length=1)
    """What describes a candidate to the surrogate: one name or a list."""
    surrogate: SurrogateConfig = Field(default_factory=AutoSurrogate)
    """The model of each property: a name, or `{kind: ..., options}`."""
    acquisition: Annotated[Acquisition, by_kind("acquisition", Acquisition)] = Field(
        default_factory=Acquisition
    )
    """What makes a candidate worth computing: a name, or `{kind: ..., options}`."""
    first_batch: Annotated[FirstBatch, by_kind("first batch", FirstBatch)] = Field(
        default_factory=FirstBatch
    )
    """How to pick before there are results: a name, or `{kind: ..., size: n}`."""
    fidelity: Annotated[Fidelity, by_kind("fidelity", Fidelity)] = Field(default_factory=Fidelity)
    """How to use cheaper oracles that do not screen the whole library."""
    optimiser: Literal["gradient", "cmaes"] = "gradient"
    """What proposes candidates in a space of parameters."""
    learn_failures: bool = True
    """Steer away from candidates like those that failed."""
    stop: Stop = Field(default_factory=Stop)
    """Reasons to stop before the budget is spent."""

    @field_validator("features", mode="before")
    @classmethod
    def _known_features(cls, names: Any) -> Any:
        names = names if isinstance(names, list | tuple) else [names]
        for name in names:
            if name not in get_args(Featuriser):
                raise ValueError(
                    f"unknown features '{name}': {suggest(name, get_args(Featuriser))}"
                )
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _no_idle_options(self) -> Self:
        if self.acquisition.kind != "ucb" and self.acquisition.beta != Acquisition().beta:
            raise ValueError("acquisition: beta needs kind: ucb")
        if self.fidelity.kind != "gate" and self.fidelity.threshold != Fidelity().threshold:
            raise ValueError("fidelity: threshold needs kind: gate")
        return self

    @property
    def calls(self) -> int | None:
        """The limit on calls of the last oracle, if there is one."""
        return self.budget or (None if self.max_cost else 40)
