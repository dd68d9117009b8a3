"""What is left to spend."""

from math import inf, isnan
from statistics import fmean

from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member


def budget_spent(campaign: Campaign) -> str | None:
    settings, left = campaign.config.search, cost_left(campaign)
    if calls_left(campaign) <= 0:
        return f"the budget of {settings.calls} calls is spent"
    if left is not None and left <= 0:
        return f"the budget of {settings.max_cost:g} in cost is spent"
    return None


def calls_left(campaign: Campaign) -> float:
    return (campaign.config.search.calls or inf) - len(campaign.picks())


def price(campaign: Campaign, member: Member) -> float:
    """What a call is expected to cost, or NaN if nothing is known yet."""
    entries = campaign.history.entries[member.name].values()
    paid = [e.cost for e in entries if e.status != "pending" and e.origin != "import"]
    return fmean(paid) if paid else campaign.nominal_cost(member)


def cost_left(campaign: Campaign) -> float | None:
    """None without `max_cost`. NaN while calls of unknown cost are under way."""
    if (left := campaign.config.search.max_cost) is None:
        return None
    prices = {member.name: price(campaign, member) for member in campaign.members}
    entries = (entry for entry in campaign.history if entry.origin != "import")
    return left - sum(prices[e.oracle] if e.status == "pending" else e.cost for e in entries)


def cost_is_known(campaign: Campaign) -> bool:
    return not isnan(cost_left(campaign) or 0)
