"""What a campaign prints as it goes, and when it stops."""

from matloop.report import terminal
from matloop.report.words import number
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import FINALISTS
from matloop.stages.views.goals import describe_goals
from matloop.stages.views.tally import leaders
from matloop.store.ledger import Entry


def announce(entries: list[Entry]) -> str:
    if FINALISTS in entries[0].asked:
        return f"Rattling the {len(entries)} best, to see whether they keep their structure."
    if entries[-1].origin == "screen":
        return f"Screening {len(entries):,} candidates with {entries[-1].oracle}."
    ids = list(dict.fromkeys(entry.candidate.id for entry in entries))
    more = f" and {len(ids) - 12} more" if len(ids) > 12 else ""
    return f"Round {entries[-1].round}: {', '.join(ids[:12])}{more}"


def progress(campaign: Campaign) -> str:
    done = [entry for entry in campaign.picks() if entry.status != "pending"]
    calls = campaign.config.search.calls
    line = f"{len(done)}{f' of {calls}' if calls else ''} done by {campaign.last.name}"
    if failed := sum(entry.status == "failed" for entry in done):
        line += f", {failed} failed"
    for best in leaders(campaign)[:1]:
        values = ", ".join(f"{name} {number(value)}" for name, value in best["values"].items())
        line += f"; {'best' if best['hit'] else 'nearest'} so far: {best['id']} ({values})"
    return line


def summary(campaign: Campaign, reason: str) -> str:
    best = list(terminal.best(leaders(campaign), describe_goals(campaign), "Best candidates"))
    return "\n".join([*(best or ["No candidate has a result."]), f"Stopped: {reason}."])
