"""The status as text."""

from collections import Counter
from collections.abc import Iterator

from matloop.report.words import HOURS, columns, counted, label, listed, number
from matloop.store.keys import Json

SHOWN = 10


def render(status: Json) -> str:
    sections = (
        _head(status),
        best(status["best"], status["goals"]),
        _under_way(status),
        _oracles(status),
        _failures(status),
    )
    return "\n\n".join(filter(None, map("\n".join, sections)))


def _head(status: Json) -> Iterator[str]:
    yield f"{status['state'].capitalize()}: {status['detail']}."
    budget, hours = status["budget"], status["core_hours"]
    limit = f" of {budget['calls']:,}" if budget["calls"] else ""
    line = f"Budget: {budget['done']:,}{limit} calls of {budget['oracle']} done"
    line += f", {budget['pending']:,} pending" * bool(budget["pending"])
    if budget["max_cost"]:
        line += f"; {number(budget['cost'])} of {number(budget['max_cost'])} in cost"
    yield f"{line}."
    if any(hours.values()):
        spent, saved = (number(hours[name], 3) for name in ("spent", "saved"))
        yield f"Spent {spent} {HOURS}. The cache saved {saved}."


def best(leaders: list[Json], goals: list[Json], title: str = "Best so far") -> Iterator[str]:
    """A table of the leaders, with the method behind each of its columns."""
    if not leaders:
        return
    yield f"{title}:" if leaders[0]["hit"] else "No candidate meets the goals so far. The nearest:"
    named = {goal["name"]: goal for goal in goals}
    head = [label(name, goal["unit"]) for name, goal in named.items()]
    rows = [[one["id"], *map(number, one["values"].values()), one["caveat"]] for one in leaders]
    yield from columns([["id", *head, ""], *rows])
    for method in dict.fromkeys(goal["method"] for goal in named.values()):
        yield f"  {listed(name for name in named if named[name]['method'] == method)}: {method}"


def _under_way(status: Json) -> Iterator[str]:
    for oracle in status["oracles"]:
        if ids := oracle["pending_ids"]:
            more = f" and {len(ids) - SHOWN:,} more" * (len(ids) > SHOWN)
            yield f"Pending at {oracle['name']}: {', '.join(ids[:SHOWN])}{more}"
    if jobs := status["jobs"]:
        states = Counter(job["state"] for job in jobs)
        yield "Jobs: " + ", ".join(f"{count} {state}" for state, count in states.items())
        cells = ("oracle", "state", "slurm_id", "detail")
        yield from columns([[job[cell] for cell in cells] for job in jobs[:SHOWN]])


def _oracles(status: Json) -> Iterator[str]:
    counts = ("ok", "failed", "pending", "cached")
    rows = [
        [one["name"], *(f"{one[name]:,}" for name in counts), *costs, one["unit"]]
        for one in status["oracles"]
        for costs in [(number(one["spent"], 3), number(one["saved"], 3))]
    ]
    yield from columns([["oracle", *counts, "spent", "saved", ""], *rows])


def _failures(status: Json) -> Iterator[str]:
    if failures := status["failures"]:
        yield "Failures, which the report lists by candidate:"
        rows = [[f"{one['count']:,}", one["oracle"], one["reason"]] for one in failures]
        yield from columns(rows[:SHOWN])
    if len(failures) > SHOWN:
        yield f"  and {counted(len(failures) - SHOWN, 'other reason')}"
    yield from status["set_aside"][:SHOWN]
    if status["site_errors"]:
        yield "Faults of the machine or the set-up, which count against no candidate:"
        yield from columns([[str(n), text] for text, n in status["site_errors"].items()][:SHOWN])
