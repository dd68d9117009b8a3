"""How far the forecasts and the cheaper oracles could be trusted."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from matloop.report.chart import Chart, Dot
from matloop.report.facts import Facts, Goal
from matloop.report.words import counted, label, number

FEWEST = 5
"""Forecasts from which a calibration curve says anything."""


@dataclass(frozen=True)
class Forecast:
    """Made when the candidate was picked, and so before its result was known."""

    id: str
    round: int
    mean: float
    std: float
    truth: float

    @property
    def level(self) -> float:
        """The probability of the narrowest central interval that holds the result."""
        return 2 * NormalDist().cdf(abs(self.truth - self.mean) / self.std) - 1


def forecasts(facts: Facts, goal: Goal) -> list[Forecast]:
    """A value that was already known has no deviation, and is no forecast."""
    return [
        Forecast(one.id, one.entry.round, why["mean"][goal.name], std, one.values[goal.name])
        for one in facts.ranked
        for why in [one.entry.why]
        if (std := why.get("std", {}).get(goal.name, 0)) > 0
        and math.isfinite(one.values[goal.name])
    ]


def predictions(facts: Facts) -> Iterator[Chart]:
    for goal in facts.properties:
        if not (made := forecasts(facts, goal)):
            continue
        dots = [
            Dot(one.truth, one.mean, f"{one.id}, round {one.round}", "round", one.round, one.std)
            for one in made
        ]
        error, inside = _scores(made)
        yield Chart(
            f"{goal.name}: predicted against computed",
            f"computed {goal.label}",
            "predicted when picked, ± 1σ",
            dots,
            diagonal=True,
            caption=f"Mean absolute error {f'{number(error, 3)} {goal.unit}'.strip()} "
            f"over {counted(len(made), 'forecast')}.",
        )
        if len(made) >= FEWEST:
            yield _calibration(goal, made, inside)


def _scores(made: list[Forecast]) -> tuple[float, int]:
    """The mean absolute error, and how many results fell in their 90% interval."""
    return fmean(abs(one.truth - one.mean) for one in made), sum(one.level <= 0.9 for one in made)


def _calibration(goal: Goal, made: list[Forecast], inside: int) -> Chart:
    levels = np.array([100 * one.level for one in made])
    curve = [(stated, 100 * float(np.mean(levels <= stated))) for stated in range(10, 100, 10)]
    return Chart(
        f"{goal.name}: calibration",
        "stated probability of the interval (%)",
        "results inside it (%)",
        [Dot(x, y, f"{y:.0f}% inside the {x}% interval") for x, y in curve],
        [(0, 0), *curve, (100, 100)],
        diagonal=True,
        caption=f"{inside:,} of {len(made):,} fell in their 90% interval. "
        "A curve below the diagonal means too narrow intervals.",
    )


def by_round(facts: Facts) -> Iterator[dict]:
    """The forecasts of each round's picks, beside the surrogate's own test before that round."""
    for goal in facts.properties:
        made = defaultdict(list)
        for one in forecasts(facts, goal):
            made[one.round].append(one)
        for round, group in sorted(made.items()):
            error, inside = _scores(group)
            row = {"round": round, "goal": goal, "count": len(group), "error": error}
            yield row | {"inside": inside, "test": facts.diagnostics.get((round, goal.name), {})}


def fidelities(facts: Facts) -> Iterator[Chart]:
    """Each cheaper oracle against the last, on every property that both gave."""
    *cheaper, last = facts.entries
    goals = [goal.name for goal in facts.properties]
    # Total energies of two methods have different zeros.
    names = dict.fromkeys([*goals, *(name for name in facts.units if name != "energy_per_atom")])
    for oracle in cheaper:
        found = facts.entries[oracle]
        pairs = [(one, found[key]) for key, one in facts.entries[last].items() if key in found]
        for name in names:
            dots = [
                Dot(dear.values[name], cheap.values[name], dear.candidate.id)
                for dear, cheap in pairs
                if name in dear.values and name in cheap.values
            ]
            unit = facts.units.get(name, "")
            yield Chart(
                f"{name}: {oracle} against {last}",
                f"{label(name, unit)} by {last}",
                f"by {oracle}",
                dots,
                diagonal=True,
                caption=_agreement(dots, unit),
            )


def _agreement(dots: list[Dot], unit: str) -> str:
    from scipy.stats import spearmanr

    if not dots:
        return ""
    dear, cheap = np.array([dot[:2] for dot in dots]).T
    parts = [counted(len(dots), "candidate")]
    if len(dots) > 2 and np.ptp(dear) and np.ptp(cheap):
        parts.append(f"rank correlation {spearmanr(dear, cheap).statistic:.2f}")
    if unit == "eV/atom":
        return f"{', '.join(parts)}. Each energy is on its own method's scale."
    parts.append(f"mean absolute difference {number(np.abs(dear - cheap).mean(), 3)} {unit}")
    return f"{', '.join(parts).strip()}."
