"""Write the report: on request, at the stop, and now and then while the campaign runs."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from matloop.errors import InputError
from matloop.report import page
from matloop.stages.campaign import Campaign
from matloop.stages.setup import Setup
from matloop.stages.views import status
from matloop.stages.views.gather import gather
from matloop.stages.views.tally import open_to_read, tally
from matloop.store.files import write_text
from matloop.store.keys import Json

REST = 20
"""While a campaign runs, the report waits this many times as long as it last took to write."""


def refresh(campaign: Campaign, stopped: str | None) -> None:
    """From within the loop, which no fault in here may stop."""
    setup, timing = campaign.setup, campaign.setup.work / "report.seconds"
    try:
        numbers = tally(campaign)
        status.keep(setup, numbers, len(setup.ledger.names()))
        if stopped is not None:
            write(campaign, numbers, f"Stopped: {stopped}.", forecast=True)
        elif _is_due(timing) or campaign.last.oracle.rule == "manual":
            started = time.monotonic()
            write(campaign, numbers, "Under way.", forecast=False)
            write_text(timing, str(time.monotonic() - started))
    except Exception:
        logging.exception("The report could not be written. No result is affected.")


def _is_due(timing: Path) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - timing.stat().st_mtime) > REST * float(timing.read_text())
    return True


def write_now(setup: Setup) -> Path:
    word, detail = status.state(setup)
    if word == "not started":
        raise InputError(f"this campaign has not started, so there is nothing to report: {detail}")
    campaign = open_to_read(setup)
    return write(campaign, tally(campaign), f"{word.capitalize()}: {detail}.", forecast=True)


def write(campaign: Campaign, numbers: Json, state: str, forecast: bool) -> Path:
    path = campaign.setup.results / "report.html"
    write_text(path, page.render(gather(campaign, numbers, state, forecast)))
    return path
