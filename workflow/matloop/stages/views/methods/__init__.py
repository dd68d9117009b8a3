"""The methods paragraph. It names only what has given a result."""

from collections.abc import Sequence

from matloop.oracles.dft.oracle import DftOracle
from matloop.report.citations import Paragraph
from matloop.report.words import counted
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.stages.views.methods import dft, properties, relaxation, search


def methods(campaign: Campaign, features: Sequence[str]) -> Paragraph:
    text = Paragraph()
    search.describe(text, campaign, features)
    for member in campaign.members:
        _oracle(text, campaign, member)
    properties.describe(text, campaign)
    return text


def _oracle(text: Paragraph, campaign: Campaign, member: Member) -> None:
    oracle, entries = member.oracle, campaign.history.entries[member.name].values()
    done = [entry for entry in entries if entry.status == "ok"]
    failed = sum(entry.status == "failed" for entry in entries)
    if not done:
        if failed:
            text.add(f"Every call of {member.name} failed.")
        return
    count = counted(len(done), "candidate")
    if isinstance(oracle, DftOracle):
        dft.describe(text, campaign, member, done)
    elif oracle.rule == "relax":
        relaxation.by_mlip(text, campaign, member, done)
    elif oracle.rule == "manual":
        text.add(f"The results of {count} were entered by hand ({member.name}).")
    else:
        text.add(f"Values for {count} came from {oracle.describe()}.")
    if imported := sum(entry.origin == "import" for entry in done):
        text.add(f"Of the {count}, {imported:,} came from earlier work.")
    if failed:
        text.add(f"For {counted(failed, 'further candidate')}, {member.name} gave no result.")
