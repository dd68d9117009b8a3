"""Have the search pick a batch, and enter it in the ledger."""

from numpy import nan_to_num

from matloop import search
from matloop.search.problem import Choice
from matloop.stages.budget import calls_left, cost_left, price
from matloop.stages.campaign import Campaign
from matloop.stages.problem import first_oracle, pose
from matloop.store.candidate import Candidate
from matloop.store.ledger import Entry


def fit(campaign: Campaign) -> "search.Beliefs":
    return search.fit(pose(campaign), campaign.config.search)


def pick(campaign: Campaign, lane: int, beliefs: "search.Beliefs") -> str | None:
    """Add a batch to the ledger, or say why there is none."""
    settings, problem = campaign.config.search, pose(campaign)
    if reason := search.stop_reason(problem, beliefs, settings):
        return reason
    count = int(min(settings.batch, calls_left(campaign)))
    choices = search.select(problem, beliefs, settings, count, cost_left(campaign))
    number = max((facts["round"] for facts in campaign.history.rounds), default=0) + 1
    entries = _affordable(campaign, [_entries(campaign, c, number, lane) for c in choices])
    if not entries and settings.max_cost and problem.open_for(problem.last).any():
        return f"no further call fits in the budget of {settings.max_cost:g} in cost"
    if not entries:
        return "the library is exhausted"
    campaign.append(entries, round=number, lane=lane, diagnostics=beliefs.diagnostics)
    return None


def _affordable(campaign: Campaign, picks: list[list[Entry]]) -> list[Entry]:
    """The search priced its choices, but not the cheaper calls that go with them."""
    left, entries = cost_left(campaign), []
    prices = {member.name: nan_to_num(price(campaign, member)) for member in campaign.members}
    for pick in picks:
        if left is not None and (left := left - sum(prices[e.oracle] for e in pick)) < -1e-9:
            break
        entries += pick
    return entries


def _entries(campaign: Campaign, choice: Choice, number: int, lane: int) -> list[Entry]:
    member = campaign.members[choice.oracle - first_oracle(campaign)]
    candidate = _candidate(campaign, choice)
    entry = Entry(candidate, member.name, member.signature, "pick", number, lane, choice.why)
    return [*companions(campaign, entry), entry]


def _candidate(campaign: Campaign, choice: Choice) -> Candidate:
    if choice.row is None:
        return campaign.library.candidate_at(choice.point or {})
    if choice.row < len(campaign.library):
        return campaign.library.candidate(choice.row)
    return list(campaign.history.outsiders.values())[choice.row - len(campaign.library)]


def companions(campaign: Campaign, entry: Entry) -> list[Entry]:
    """For the cheaper oracles that give this one its structure, or answer a goal in its place."""
    member, why = campaign.by_name[entry.oracle], {"by": f"needed for {entry.oracle}"}
    return [
        Entry(entry.candidate, other.name, other.signature, "pick", entry.round, entry.lane, why)
        for other in campaign.members[: campaign.members.index(member)]
        if other in (member.mlip, member.geometry) or (other.required and member is campaign.last)
        if not campaign.history.was_asked(other.name, entry.candidate.key)
        if other not in campaign.screens
    ]
