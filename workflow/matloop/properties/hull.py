"""The energy of a candidate above the convex hull of the phases that it competes with."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache

from matloop.config.properties import HullConfig
from matloop.errors import InputError
from matloop.oracles.protocol import Oracle
from matloop.properties.calculator import Calculator, Failed
from matloop.properties.competitors import Competitor, load_competitors
from matloop.properties.recipe import Subject, is_mlip
from matloop.properties.scale import energy, on_mp_scale

Energies = dict[Competitor, float]
"""eV/atom, all on one scale."""


def energy_above_hull(config: HullConfig, subject: Subject, calculator: Calculator) -> float:
    """Negative for a candidate that lies below the hull, and so would be a new stable phase."""
    fractions = Competitor("", Counter(subject.structure.symbols), None).fractions
    known = load_competitors(config).within(fractions)
    if len(fractions) > 1 and all(len(one.amounts) == 1 for one in known):
        raise Failed(f"the hull has no compound of {'-'.join(sorted(fractions))}")
    candidate = calculator.relax(subject.structure)
    energies, failed = _energies(config, known, fractions, calculator)
    own, shares = energy(candidate), decompose(fractions, energies)
    subject.notes["decomposition"] = " + ".join(
        f"{share:.3f} {one.name}" for one, share in sorted(shares.items(), key=lambda x: -x[1])
    )
    if failed:
        subject.notes["hull_without"] = ", ".join(one.name for one in failed)
    return own - sum(share * energies[one] for one, share in shares.items())


def decompose(fractions: Mapping[str, float], energies: Energies) -> dict[Competitor, float]:
    """The mixture of lowest energy with this composition, as each phase's share of the atoms."""
    from scipy.optimize import linprog  # slow to import

    balance = [[one.fractions.get(symbol, 0) for one in energies] for symbol in fractions]
    best = linprog(list(energies.values()), A_eq=balance, b_eq=list(fractions.values()))
    if not best.success:
        raise Failed("no mixture of the hull's phases has this composition")
    return {one: share for one, share in zip(energies, best.x, strict=True) if share > 1e-8}


def check(config: HullConfig, oracle: Oracle, elements: Collection[str]) -> None:
    competitors = load_competitors(config)
    path, known = config.entries or config.structures, competitors.within(elements)
    if len(elements) > 1 and all(len(one.amounts) == 1 for one in known):
        raise InputError(f"properties.hull: {path} has no compound of the library's elements")
    if _compares_directly(config, oracle):
        if missing := _missing(known, elements):
            raise InputError(
                f"properties.hull: {path} has no entry for {', '.join(sorted(missing))}. "
                "Fetch each candidate's whole chemical system, elements included."
            )
    elif any(one.source is None and len(one.amounts) > 1 for one in known):
        reason = competitors.off_scale or f"{oracle.config.name} is not on their MP2020 scale"
        raise InputError(
            f"properties.hull: the energies in {path} cannot be used ({reason}), and it has no "
            "structures to recompute them from. Fetch the entries with their structures."
        )


def _missing(known: list[Competitor], elements: Collection[str]) -> set[str]:
    return set(elements) - {min(one.amounts) for one in known if len(one.amounts) == 1}


def _published(known: list[Competitor]) -> Energies:
    return {one: one.energy for one in known if one.energy is not None}


def _compares_directly(config: HullConfig, oracle: Oracle) -> bool:
    return on_mp_scale(oracle) and not load_competitors(config).off_scale


def _energies(
    config: HullConfig,
    known: list[Competitor],
    fractions: Mapping[str, float],
    calculator: Calculator,
) -> tuple[Energies, list[Competitor]]:
    """The phases that matter on this oracle's scale, and those that an MLIP could not relax."""
    if _compares_directly(config, calculator.oracle):
        return _published(known), []
    needed = [*known, *map(_ground_state, sorted(fractions))]
    if calculator.mlip:
        rough, unranked = _energies(config, known, fractions, calculator.mlip)
        with suppress(Failed):  # the MLIP lacks an element, and so can rule nothing out
            needed = [*_near_hull(config, fractions, rough), *unranked]
    elif not load_competitors(config).off_scale and not _missing(known, fractions):
        needed = _near_hull(config, fractions, _published(known))
    relaxations = {one: calculator.reference(one.phase(calculator.oracle)) for one in needed}
    energies, failed = {}, []
    for one, relaxation in relaxations.items():
        try:
            energies[one] = energy(relaxation)
        except Failed:
            if not is_mlip(calculator.oracle):
                raise
            failed.append(one)
    return energies, failed


def _near_hull(
    config: HullConfig, fractions: Mapping[str, float], rough: Energies
) -> list[Competitor]:
    """The phases that could be among the products, given the error of the rough energies."""
    seen: Counter[frozenset] = Counter()
    best = {}
    for one in sorted(rough, key=rough.__getitem__):
        composition = frozenset(one.fractions.items())
        seen[composition] += 1
        if seen[composition] <= config.polymorphs:
            best[one] = rough[one]
    near = decompose(fractions, best)
    for one in best:
        near |= decompose(fractions, best | {one: best[one] - config.window})
    return list(near)


@cache
def _ground_state(symbol: str) -> Competitor:
    return Competitor("", {symbol: 1}, None)
