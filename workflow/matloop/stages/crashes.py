"""Go on without a candidate on which a program keeps crashing, unless the site is to blame.

Once all its attempts have crashed, a candidate is set aside as a `suspect`. It is `crashed` if the
program has worked on another in between. Neither is cached, spends budget or teaches the search.
"""

import shutil
from dataclasses import replace

from matloop.errors import SiteError
from matloop.properties.calculator import Calculation
from matloop.stages.budget import budget_spent
from matloop.stages.campaign import Campaign
from matloop.store.crash_log import Case
from matloop.store.ledger import Entry

BROKEN_FROM = 3
"""This many suspects, on none of which a success has followed, mean that the site is broken."""


def open_log(campaign: Campaign) -> None:
    """The site may have changed since the last run."""
    shutil.rmtree(campaign.crash_log, ignore_errors=True)


def set_aside(campaign: Campaign, entry: Entry, missing: list[Calculation]) -> Entry:
    """The entry as it was, unless a calculation that it lacks has been given up."""
    for calculation in missing if campaign.crash_log.is_dir() else ():
        oracle, request = calculation.oracle.config.name, calculation.request
        case = Case.of(campaign.crash_log, oracle, request.task, request.key)
        if not case.given_up:
            continue
        last = case.crashes()[-1]
        if calculation.shared:  # or the search would pay for one candidate after another in vain
            raise SiteError(f"a reference that candidates share keeps crashing: {last['reason']}")
        aside = replace(entry, reason=last["reason"], notes={"log": case.folder.name})
        return replace(aside, status="crashed" if last["proven"] else "suspect")
    return entry


def reopen(campaign: Campaign, lane: int) -> None:
    """Try a suspect again once the program has worked on another, and in each new run."""
    due = [
        (entry, case)
        for entry, case in _suspects(campaign)
        if not case.crashes() or (case.others_worked and not case.had_second_trial)
    ]
    for entry, case in due:
        if entry.origin == "screen" or not budget_spent(campaign):
            campaign.append([replace(entry, status="pending", lane=lane, reason="", notes={})])
            if case.crashes():
                case.note_second_trial()


def check_after(campaign: Campaign, answers: list[Entry]) -> None:
    """The next picks put the site to the test. A screen has none, so it is judged at once."""
    for oracle in {entry.oracle for entry in answers if entry.status == "suspect"}:
        suspects = _unexplained(campaign, oracle)
        tested = any(entry.origin == "screen" or entry not in answers for entry in suspects)
        if tested and len(suspects) >= BROKEN_FROM:
            raise _broken(suspects)


def check_at_the_end(campaign: Campaign) -> None:
    for oracle, entries in campaign.history.entries.items():
        suspects = _unexplained(campaign, oracle)
        has_worked = any(entry.status == "ok" for entry in entries.values())
        if len(suspects) >= (BROKEN_FROM if has_worked else 1) and unsettled(campaign):
            raise _broken(suspects)


def unsettled(campaign: Campaign) -> bool:
    """Whether a new run would have a suspect to try again."""
    return bool(_suspects(campaign)) and not budget_spent(campaign)


def notices(campaign: Campaign) -> list[str]:
    return [notice(campaign, entry) for entry in campaign.history.crashed.values()]


def notice(campaign: Campaign, entry: Entry) -> str:
    if entry.status == "crashed":
        verdict = "but works on others. `matloop retry` tries it again"
    else:
        verdict = "perhaps by the site's fault. It is tried again if the budget allows"
    name = campaign.id_of(entry)
    return f"Set aside {name}: {entry.oracle} keeps crashing on it, {verdict} ({entry.reason})."


def _suspects(campaign: Campaign) -> list[tuple[Entry, Case]]:
    entries = (entry for entry in campaign.history.crashed.values() if entry.status == "suspect")
    return [(entry, Case(campaign.crash_log / entry.notes["log"])) for entry in entries]


def _unexplained(campaign: Campaign, oracle: str) -> list[Entry]:
    """This run's suspects for which no success can clear the site."""
    return [
        entry
        for entry, case in _suspects(campaign)
        if entry.oracle == oracle and case.crashes()
        if case.had_second_trial or not case.others_worked
    ]


def _broken(suspects: list[Entry]) -> SiteError:
    return SiteError(
        f"oracle '{suspects[-1].oracle}' keeps crashing, on {len(suspects)} of the latest "
        f"candidates ({suspects[-1].reason}). They have not been counted, and will run again."
    )
