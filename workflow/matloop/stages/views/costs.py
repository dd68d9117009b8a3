"""What the calculations cost, with each that candidates share counted once."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from matloop.report.words import HOURS
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import FINALISTS
from matloop.stages.panel import Member
from matloop.store.keys import Json
from matloop.store.ledger import Entry


def cost_unit(member: Member) -> str:
    return HOURS if getattr(member.oracle.config, "cost", None) is None else "cost units"


def account(campaign: Campaign, member: Member) -> Json:
    """What this campaign has `spent` on an oracle, and `saved` because another had paid."""
    entries = campaign.history.entries[member.name].values()
    total, saved = 0.0, 0.0
    for entry, references in _with_new_references(entries):
        total += entry.cost + sum(references.values())
        saved += entry.saved
        saved += sum(cost for key, cost in references.items() if _paid_by_another(campaign, key))
    return {"spent": max(total - saved, 0.0), "saved": saved, "unit": cost_unit(member)}


def outlay(campaign: Campaign) -> dict[str, tuple[int, float]]:
    """For each candidate of the last oracle, by key: the calls and the cost up to its result."""
    # The finalists' rattled cells stand among their references, but come after the search.
    answered = (
        replace(entry, references={}) if FINALISTS in entry.asked else entry
        for entry in campaign.history
        if entry.status != "pending"
    )
    steps, calls, cost = {}, 0, 0.0
    for entry, references in _with_new_references(sorted(answered, key=lambda e: e.round)):
        cost += entry.cost + sum(references.values())
        if entry.oracle == campaign.last.name:
            calls += entry.origin == "pick"
            steps[entry.candidate.key] = calls, cost
    return steps


def _with_new_references(entries: Collection[Entry]) -> Iterator[tuple[Entry, dict[str, float]]]:
    """One candidate's own relaxation may be a competing phase in the hull of another."""
    counted = {address for entry in entries for address in entry.calculations}
    for entry in entries:
        yield entry, {key: cost for key, cost in entry.references.items() if key not in counted}
        counted.update(entry.references)


def _paid_by_another(campaign: Campaign, address: str) -> bool:
    result = campaign.cache.get(address)
    return bool(result and result.provenance.get("campaign") != campaign.identity)
