"""A campaign in a few numbers, for the status and the head of the report."""

import math
import re
from collections import Counter, defaultdict

from matloop.report.words import HOURS
from matloop.stages.campaign import Campaign
from matloop.stages.crashes import notices
from matloop.stages.panel import Member
from matloop.stages.results import Standing, standings
from matloop.stages.setup import Setup
from matloop.stages.views.costs import account
from matloop.stages.views.goals import describe_goals
from matloop.store.keys import Json

LEADERS = 5
NOTICEABLE = 0.005
"""eV/atom. A smaller gain by distorting is within an MLIP's noise."""


def open_to_read(setup: Setup) -> Campaign:
    """Refuses a shell without the run's pseudopotentials, where its results would seem undone."""
    campaign = Campaign(setup)
    for member in campaign.members:
        states = {entry.status for entry in campaign.history.entries[member.name].values()}
        if member.oracle.rule == "dft" and states == {"pending"}:
            member.oracle.prepare(campaign.library.elements)
    return campaign


def tally(campaign: Campaign) -> Json:
    oracles = [_oracle(campaign, member) for member in campaign.members]
    in_hours = [oracle for oracle in oracles if oracle["unit"] == HOURS]
    search, picks = campaign.config.search, Counter(e.status for e in campaign.picks())
    return {
        "candidates": None if campaign.config.library.space else len(campaign.library),
        "rounds": len(campaign.history.rounds),
        "budget": {
            "oracle": campaign.last.name,
            "calls": search.calls,
            "done": picks["ok"] + picks["failed"],
            "pending": picks["pending"],
            "max_cost": search.max_cost,
            "cost": sum(entry.cost for entry in campaign.history),
        },
        "core_hours": {name: sum(one[name] for one in in_hours) for name in ("spent", "saved")},
        "goals": describe_goals(campaign),
        "best": leaders(campaign),
        "oracles": oracles,
        "failures": _failures(campaign),
        "set_aside": notices(campaign),
    }


def _oracle(campaign: Campaign, member: Member) -> Json:
    entries = campaign.history.entries[member.name].values()
    states = Counter(entry.status for entry in entries)
    return {
        "name": member.name,
        "method": member.oracle.describe(),
        **{state: states[state] for state in ("ok", "failed", "pending")},
        "pending_ids": [campaign.id_of(entry) for entry in entries if entry.status == "pending"],
        "cached": sum(entry.cached for entry in entries),
        **account(campaign, member),
    }


def leaders(campaign: Campaign) -> list[Json]:
    """The best few that meet the goals, or if none does, the nearest."""
    ranked = standings(campaign)[:LEADERS]
    return [
        {
            "id": campaign.id_of(one.entry),
            "formula": one.entry.candidate.formula,
            "values": {name: x if math.isfinite(x) else None for name, x in one.values.items()},
            "feasible": one.feasible,
            "hit": one.hit,
            "caveat": caveats(campaign, one),
        }
        for one in [one for one in ranked if one.hit] or ranked
    ]


def caveats(campaign: Campaign, standing: Standing) -> str:
    """Why its structure may not be the one that the library names."""
    key = standing.entry.candidate.key
    entries = [known[key] for known in campaign.history.entries.values() if key in known]
    found = ["changed structure"] if standing.entry.notes.get("structure_changed") else []
    gains = [e.values["distortion_energy"] for e in entries if "distortion_energy" in e.values]
    if gains and gains[-1] > NOTICEABLE:
        found.append(f"gains {gains[-1]:.3f} eV/atom by distorting")
    return "; ".join(found)


def _failures(campaign: Campaign) -> list[Json]:
    """Commonest first. Reasons that differ only in a measured number are one."""
    groups = defaultdict(list)
    for entry in campaign.history:
        if entry.status == "failed":
            kind = re.sub(r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]\d+)", "…", entry.reason)
            groups[entry.oracle, kind].append(entry.reason)
    return [
        {"oracle": oracle, "reason": kind if len(set(alike)) > 1 else alike[0], "count": len(alike)}
        for (oracle, kind), alike in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
