"""What a campaign is about to do, and what that may cost."""

from collections.abc import Iterator
from math import isfinite
from statistics import fmean

import numpy as np

from matloop.oracles.dft.oracle import DftOracle
from matloop.report.words import counted, listed, number, span
from matloop.stages.budget import price
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.stages.views.costs import cost_unit
from matloop.store.structures import structure_key

SAMPLE = 12
"""Candidates whose cost is estimated."""
INCLUDED = {"energy_per_atom", "volume_per_atom", "band_gap", "magnetisation"}
"""The properties that need no calculation beyond those in an estimate."""


def outlook(campaign: Campaign) -> Iterator[str]:
    search, last = campaign.config.search, campaign.last
    done = sum(entry.status != "pending" for entry in campaign.picks())
    calls = max(search.calls - done, 0) if search.calls else None
    if calls and not campaign.config.library.space:
        calls = min(calls, _unanswered(campaign, last))
    yield f"Picks come in batches of {search.batch}, on {counted(search.lanes, 'lane')}."
    if done:
        yield f"Done already: {counted(done, 'call')} of {last.name}."
    if search.max_cost:
        yield f"It stops at a total cost of {search.max_cost:g}."
    count: int | None
    for member in campaign.members:
        if member in campaign.screens:
            count = _unanswered(campaign, member)
            task = f"screens {counted(count, 'candidate')}"
        elif member is last or member in (last.mlip, last.geometry) or member.required:
            count = calls
            task = "is called for each pick" if calls is None else f"up to {counted(calls, 'call')}"
        else:
            count, task = None, "is called where that is worth its cost"
        plan = "has no call left to make." if count == 0 else task + _cost(campaign, member, count)
        yield f"{member.name}: {plan}"


def _unanswered(campaign: Campaign, member: Member) -> int:
    known = campaign.history.entries[member.name].values()
    return len(campaign.library) - sum(
        e.status != "pending" and campaign.is_listed(e) for e in known
    )


def _cost(campaign: Campaign, member: Member, count: int | None) -> str:
    each, remark = price(campaign, member), ""
    if isinstance(member.oracle, DftOracle):
        hours, megabytes = _estimates(campaign, member.oracle)
        if isfinite(each):
            remark = " That goes by the calls so far."
        else:
            each = fmean(hours)
            remark = f" A call takes {span(hours, 2)}, good to a factor of about three."
            if more := [name for name in member.wanted if name not in INCLUDED]:
                remark += f" The further calculations for {listed(more)} come on top."
        remark += f" A job needs up to about {max(megabytes) / 1000:.1f} GB."
    if not isfinite(each):
        return ", at a cost that is known only once it is paid."
    total, per = (each, " a call") if count is None else (each * count, " in all")
    return f", about {number(float(f'{total:.2g}'), 3)} {cost_unit(member)}{per}.{remark}"


def _estimates(campaign: Campaign, oracle: DftOracle) -> tuple[list[float], list[float]]:
    """Core-hours and megabytes of a sample of the library. An alloy pays for each ordering."""
    hours, megabytes = [], []
    for row in np.random.default_rng(0).permutation(len(campaign.library))[:SAMPLE]:
        distinct = {structure_key(atoms): atoms for atoms in campaign.library.structures(row)}
        estimates = [oracle.estimate(atoms) for atoms in distinct.values()]
        hours.append(sum(estimate.core_hours for estimate in estimates))
        megabytes += [estimate.memory_mb for estimate in estimates]
    return hours, megabytes
