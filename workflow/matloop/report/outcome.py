"""Charts of what a campaign found."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from matloop.report.chart import Chart, Dot
from matloop.report.facts import Facts, Goal, Ranked
from matloop.report.words import HOURS, number

VERDICTS = {"plain": "meets the goals", "out": "misses a constraint or window"}


def progress(facts: Facts) -> Iterator[Chart]:
    """The best value so far, against calls and against cost."""
    ranked = {one.entry.candidate.key: one for one in facts.ranked}
    steps = [(*paid, ranked[key]) for key, paid in facts.outlay.items() if key in ranked]
    units = {oracle["unit"] for oracle in facts.tally["oracles"]}
    cost = f"{HOURS if units == {HOURS} else 'cost'}, cached calls included"
    for goal in facts.objectives:
        by_calls = [(calls, one) for calls, _, one in steps]
        yield _best_so_far(goal, by_calls, "calls", f"calls of {facts.last}")
        if any(paid for _, paid, _ in steps):
            yield _best_so_far(goal, [step[1:] for step in steps], "cost", cost)


def _best_so_far(goal: Goal, steps: Sequence[tuple[float, Ranked]], by: str, axis: str) -> Chart:
    """A window's line shows the approach to it. Any other counts only what is inside them all."""
    line: list[tuple[float, float]] = []
    best = -math.inf
    for x, one in steps:
        if (one.feasible if goal.bounds else one.hit) and one.scores[goal.name] > best:
            best = one.scores[goal.name]
            line += [*((x, y) for _, y in line[-1:]), (x, one.values[goal.name])]
    line += [(steps[-1][0], y) for _, y in line[-1:]]
    dots = [_dot(one, x, one.values[goal.name], goal) for x, one in steps]
    legend = {"line": "best so far", "mark": "window" if goal.bounds else "target"}
    return Chart(
        f"Best {goal.name} against {by}",
        axis,
        goal.label,
        dots,
        line,
        goal.marks,
        whole_x=by == "calls",
        legend=legend | _verdicts(dots),
    )


def _dot(one: Ranked, x: float, y: float, *goals: Goal, best: bool = False) -> Dot:
    values = ", ".join(f"{goal.name} {number(one.values[goal.name])}" for goal in goals)
    kind = "best" if best else "plain" if one.hit else "out"
    return Dot(x, y, f"{one.id}: {values}".removesuffix(": "), kind)


def _verdicts(dots: Sequence[Dot]) -> dict[str, str]:
    return VERDICTS if any(dot.kind == "out" for dot in dots) else {}


def _winners(facts: Facts) -> tuple[set[str], dict[str, str]]:
    """Their keys, and their entry in a legend."""
    keys = {one.entry.candidate.key for one in facts.winners}
    return keys, {"best": "Pareto front" if facts.rivals else "the best"}


def pareto(facts: Facts) -> Iterator[Chart]:
    """For each pair of the first four objectives."""
    winners, legend = _winners(facts)
    for across, up in combinations(facts.objectives[:4], 2):
        dots = [
            _dot(one, one.values[across.name], one.values[up.name], across, up, best=best)
            for one in facts.ranked
            for best in [one.entry.candidate.key in winners]
        ]
        front = sorted(dot[:2] for dot in dots if dot.kind == "best")
        # Only two objectives that each have a direction make the front a curve.
        line = front if facts.rivals == [across, up] and not (across.marks or up.marks) else []
        title = f"{up.name} against {across.name}"
        yield Chart(title, across.label, up.label, dots, line, legend=legend | _verdicts(dots))


def hulls(facts: Facts) -> Iterator[Chart]:
    for goal in facts.properties:
        if goal.name == "energy_above_hull":
            known = (one for one in facts.ranked if math.isfinite(one.values[goal.name]))
            ordered = enumerate(sorted(known, key=lambda one: one.values[goal.name]), 1)
            dots = [_dot(one, place, one.values[goal.name], goal) for place, one in ordered]
            yield Chart(
                "Distance from the convex hull",
                "candidates, the most stable first",
                goal.label,
                dots,
                marks=[0],
                whole_x=True,
                legend={"mark": "the hull"} | _verdicts(dots),
                caption="At or below zero, no mixture of the known phases is lower in energy.",
            )
    if facts.binary:
        yield _binary_hull(facts, *facts.binary)


def _binary_hull(facts: Facts, element: str, fractions: dict[str, float]) -> Chart:
    dots = [
        _dot(one, fractions[one.entry.candidate.key], one.entry.values["formation_energy"])
        for one in facts.ranked
        if "formation_energy" in one.entry.values and one.entry.candidate.key in fractions
    ]
    hull = lower_hull([(0, 0), (1, 0), *(dot[:2] for dot in dots)])
    return Chart(
        "Convex hull of the computed candidates",
        f"atomic fraction of {element}",
        "formation_energy (eV/atom)",
        [dot._replace(kind="best") if dot[:2] in hull else dot for dot in dots],
        hull,
        legend={"best": "on the hull"} | _verdicts(dots),
        caption="With the two elements. A phase that was not computed may lie lower.",
    )


def lower_hull(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """From left to right."""
    hull: list[tuple[float, float]] = []
    for x, y in sorted(dict(sorted(points, reverse=True)).items()):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    return hull


def atlas(facts: Facts) -> Iterator[Chart]:
    if not facts.atlas:
        return
    best, legend = _winners(facts)
    dots = [
        Dot(*facts.atlas.picks[key], f"{e.candidate.id}, round {e.round}", kind, e.round)
        for key, e in facts.entries[facts.last].items()
        if key in facts.atlas.picks
        for kind in ["best" if key in best else "failed" if e.status == "failed" else "round"]
    ]
    yield Chart(
        f"The candidates sent to {facts.last}",
        "first principal component of the features",
        "second principal component",
        dots,
        ticks=False,
        backdrop=facts.atlas.library,
        legend={"backdrop": "the library", **legend, "failed": "failed"},
    )
