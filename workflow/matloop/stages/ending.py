"""What happens once no lane has anything left to do."""

from dataclasses import replace

from matloop.stages import crashes
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import FINALISTS
from matloop.stages.progress import summary
from matloop.stages.publish import publish, publishing_on_error
from matloop.stages.record import take_back_errors
from matloop.stages.rehearsal_inputs import write_dft_inputs
from matloop.stages.results import standings
from matloop.store.ledger import Entry


def wind_up(campaign: Campaign, lane: int, reason: str, fingerprint: str) -> list[Entry]:
    """Give the lane the finalists to look at or, once that is done, stop the campaign."""
    if entries := finalists(campaign, lane):
        return entries
    with publishing_on_error(campaign):
        blame_the_site(campaign)
    lines = [summary(campaign, reason), *crashes.notices(campaign)]
    if campaign.config.mlip_only:
        lines += write_dft_inputs(campaign)
    publish(campaign, reason)
    again = crashes.unsettled(campaign)
    campaign.append(stop=reason, fingerprint=fingerprint, summary="\n".join(lines), again=again)
    return []


def blame_the_site(campaign: Campaign) -> None:
    """Raise SiteError if the campaign has come to its end only because a program is broken."""
    take_back_errors(campaign)
    crashes.check_at_the_end(campaign)


def finalists(campaign: Campaign, lane: int) -> list[Entry]:
    """Ask the MLIP whether symmetry alone holds the best candidates in their structure."""
    mlips = [member for member in campaign.members if member.oracle.rule == "relax"]
    if not mlips or campaign.pending() or campaign.last.oracle.rule not in ("relax", "dft"):
        return []
    known = campaign.history.entries[mlips[-1].name]
    best = [standing.entry for standing in standings(campaign) if standing.feasible]
    entries = [known.get(entry.candidate.key) for entry in best[: campaign.config.finalists]]
    reopened = [
        replace(entry, status="pending", lane=lane, asked=(*entry.asked, FINALISTS))
        for entry in entries
        if entry and entry.status == "ok" and entry.origin != "import"
        if FINALISTS not in entry.asked and campaign.is_listed(entry)
    ]
    if reopened:
        campaign.append(reopened)
    return reopened
