"""The campaign's oracles, and which of them answers which goal."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from matloop.config.base import suggest
from matloop.config.campaign import Config
from matloop.config.goals import Constraint, Objective
from matloop.errors import InputError
from matloop.oracles import make_oracle
from matloop.oracles.protocol import DirectOracle, Oracle
from matloop.properties import ALWAYS, ALWAYS_BY_MLIP
from matloop.properties.recipe import Recipe
from matloop.store.keys import digest


@dataclass(frozen=True, eq=False)
class Member:
    """An oracle in its place in a campaign."""

    oracle: Oracle
    wanted: tuple[str, ...]
    """The properties that it is asked for."""
    required: tuple[str, ...]
    """The goals for which its value is the one that counts."""
    exact: tuple[str, ...]
    """The goals that need no calculation, which stand in the last oracle's rows."""
    mlip: "Member | None"
    geometry: "Member | None"
    recipes_digest: str

    @cached_property
    def name(self) -> str:
        return self.oracle.config.name

    @cached_property
    def physics(self) -> str:
        """Changes whenever its calculations may. What that costs is for the cache to say."""
        parts = [self.oracle.signature(), self.geometry and self.geometry.physics]
        if not isinstance(self.oracle, DirectOracle):
            parts += [self.oracle.config.cell, self.oracle.config.symmetry]
        return digest(parts)

    @cached_property
    def signature(self) -> str:
        """Changes whenever its values may."""
        uses_recipes = self.exact or not isinstance(self.oracle, DirectOracle)
        return f"{self.physics}-{self.recipes_digest if uses_recipes else ''}"


def physics_of(signature: str) -> str:
    return signature.partition("-")[0]


def gives(oracle: Oracle, name: str, recipes: Mapping[str, Recipe]) -> bool:
    if isinstance(oracle, DirectOracle):
        return oracle.gives(name)
    return name in recipes and recipes[name].suits(oracle)


def _offers(oracle: Oracle, recipes: Mapping[str, Recipe]) -> list[str]:
    if isinstance(oracle, DirectOracle):
        return oracle.offers()
    return [name for name in recipes if gives(oracle, name, recipes)]


def _is_exact(name: str, oracles: list[Oracle], recipes: Mapping[str, Recipe]) -> bool:
    """A capacity that a table or a laboratory gives is theirs, and not the recipe's."""
    told = any(isinstance(oracle, DirectOracle) and oracle.gives(name) for oracle in oracles)
    return name in recipes and not recipes[name].tasks and not told


def provider(
    name: str, goal: Objective | Constraint, oracles: list[Oracle], recipes: Mapping[str, Recipe]
) -> Oracle:
    """The oracle whose value of a property counts for this goal."""
    allowed = [oracle for oracle in oracles if goal.oracle in (None, oracle.config.name)]
    if _is_exact(name, oracles, recipes):
        return oracles[-1]
    for oracle in reversed(allowed):
        if gives(oracle, name, recipes):
            return oracle
    place = "objectives" if isinstance(goal, Objective) else "constraints"
    who = " or ".join(oracle.config.name for oracle in allowed)
    if name in recipes and all(oracle.rule == "relax" for oracle in allowed):
        fix = "it needs DFT, so add an oracle such as {kind: espresso}"
    else:
        fix = suggest(name, [item for oracle in allowed for item in _offers(oracle, recipes)])
    raise InputError(f"{place}.{name}: not a property that {who} gives: {fix}")


def assemble(config: Config, recipes: Mapping[str, Recipe]) -> list[Member]:
    oracles = [make_oracle(settings) for settings in config.oracles]
    providers = [(name, provider(name, goal, oracles, recipes)) for name, goal in config.goals]
    exact = tuple(name for name in dict(config.goals) if _is_exact(name, oracles, recipes))
    recipes_digest = digest(config.properties.model_dump(exclude_defaults=True))
    members: dict[str, Member] = {}
    for position, oracle in enumerate(oracles):
        # A cheaper oracle's value helps the search. A dearer one's would only cost.
        names = [name for name, by in providers if by in oracles[position:] and name not in exact]
        if not isinstance(oracle, DirectOracle):
            names = [*ALWAYS, *(ALWAYS_BY_MLIP if oracle.rule == "relax" else ()), *names]
        mlips = [member for member in members.values() if member.oracle.rule == "relax"]
        members[oracle.config.name] = Member(
            oracle,
            wanted=tuple(name for name in dict.fromkeys(names) if gives(oracle, name, recipes)),
            required=tuple(name for name, by in providers if by is oracle and name not in exact),
            exact=exact if oracle is oracles[-1] else (),
            mlip=mlips[-1] if mlips and oracle.rule == "dft" else None,
            geometry=members.get(config.geometry_of(oracle.config.name) or ""),
            recipes_digest=recipes_digest,
        )
    return list(members.values())
