"""Append answers to the ledger, unless they say more about the set-up than about candidates."""

from dataclasses import replace
from itertools import takewhile

from matloop.errors import InputError, SiteError
from matloop.stages import crashes
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import ABSENT
from matloop.store.ledger import Entry

ERRORS = 10
"""A program that ends in error on this many candidates in a row is broken."""


def record(campaign: Campaign, answers: list[Entry]) -> None:
    _check_goals(campaign, answers)
    if answers:
        campaign.append(answers)
    take_back_errors(campaign, ERRORS)
    crashes.check_after(campaign, answers)


def _check_goals(campaign: Campaign, answers: list[Entry]) -> None:
    """A program that gives numbers, but never a goal's, is not failing: the goal is misnamed."""
    for entry in answers:
        if not (entry.reason.startswith(ABSENT) and entry.values):
            continue
        known = [*answers, *campaign.history.entries[entry.oracle].values()]
        given = {name for other in known if other.oracle == entry.oracle for name in other.values}
        if not given.issuperset(campaign.by_name[entry.oracle].required):
            raise InputError(
                f"oracle '{entry.oracle}' {entry.reason}. Correct the goal's name, or list what "
                "the oracle gives under `properties`. Its answers are cached."
            )


def take_back_errors(campaign: Campaign, limit: int | None = None) -> None:
    """Reopen a run of a command's errors. Without a limit, only if it has never worked."""
    for member in campaign.members:
        if member.oracle.rule != "command":
            continue
        done = [e for e in campaign.history.entries[member.name].values() if e.status != "pending"]
        errors = list(takewhile(lambda entry: _is_error(campaign, entry), reversed(done)))
        if errors and len(errors) >= (limit or len(done)):
            for entry in errors:
                campaign.cache.forget(entry.calculations[0])
            campaign.append(replace(entry, status="pending") for entry in errors)
            raise SiteError(
                f"oracle '{member.name}' ended in error on {len(errors)} candidates in a row "
                f"({errors[0].reason}). They have not been counted, and will run again. If the "
                'candidates are to blame, have the program print {"failure": "the reason"}.'
            )


def _is_error(campaign: Campaign, entry: Entry) -> bool:
    failed = entry.status == "failed" and entry.calculations
    result = campaign.cache.get(entry.calculations[0]) if failed else None
    return bool(result and result.provenance.get("crashed"))
