"""What a lane does next: finish what it began, screen the library, or pick a batch."""

from collections.abc import Iterable

from matloop import search
from matloop.stages import crashes
from matloop.stages.budget import budget_spent, cost_is_known
from matloop.stages.campaign import Campaign
from matloop.stages.picks import companions, fit, pick
from matloop.stages.problem import unscreened
from matloop.store.ledger import Entry


def next_entries(
    campaign: Campaign, lane: int, beliefs: "search.Beliefs | None" = None
) -> tuple[list[Entry], str]:
    """What the lane works on next or, if there is nothing, why."""
    # Earlier picks lack companions if a goal was added since.
    done = (entry for entry in campaign.picks() if entry.status == "ok")
    if lacking := [other for entry in done for other in companions(campaign, entry)]:
        campaign.append(lacking)
    crashes.reopen(campaign, lane)
    reason = budget_spent(campaign)
    if may_pick(campaign, lane):
        reason = pick(campaign, lane, beliefs or fit(campaign))
    if awaited := campaign.awaited():
        reason = f"{len(awaited)} measurements are awaited: see `matloop ask` and `matloop tell`"
    return unfinished(campaign, lane), reason or ""


def unfinished(campaign: Campaign, lane: int) -> list[Entry]:
    """What the lane has yet to compute. The first lane also screens the library."""
    pending = _by_lane(campaign, campaign.pending()).get(lane, [])
    entries = [entry for entry in pending if campaign.by_name[entry.oracle].oracle.rule != "manual"]
    for member in campaign.screens if lane == 0 else ():
        candidates = map(campaign.library.candidate, unscreened(campaign, member))
        entries += [Entry(one, member.name, member.signature, "screen") for one in candidates]
    return entries


def may_pick(campaign: Campaign, lane: int) -> bool:
    pending = campaign.pending()
    if lane in _by_lane(campaign, pending) or any(entry.origin == "screen" for entry in pending):
        return False
    return _screened(campaign) and cost_is_known(campaign) and not budget_spent(campaign)


def lanes_with_work(campaign: Campaign, picking: bool) -> list[int]:
    """`picking` says that the search has not stopped, as far as the latest selection knows."""
    if not _screened(campaign):
        return [0]
    if picking and not budget_spent(campaign):
        return list(range(campaign.config.search.lanes))
    waiting = _by_lane(campaign, campaign.awaited())
    return sorted(_by_lane(campaign, campaign.pending()).keys() - waiting.keys())


def all_idle(campaign: Campaign) -> bool:
    """No lane has anything to compute."""
    return len(campaign.pending()) == len(campaign.awaited()) and _screened(campaign)


def _by_lane(campaign: Campaign, entries: Iterable[Entry]) -> dict[int, list[Entry]]:
    """There may be fewer lanes today than when an entry was picked."""
    owned: dict[int, list[Entry]] = {}
    for entry in entries:
        owned.setdefault(entry.lane % campaign.config.search.lanes, []).append(entry)
    return owned


def _screened(campaign: Campaign) -> bool:
    return not any(unscreened(campaign, member) for member in campaign.screens)
