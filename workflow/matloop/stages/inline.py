"""The loop in this process alone, where no scheduler is needed."""

import os
import time

from matloop.errors import Crash
from matloop.stages import crashes
from matloop.stages.batches import batches
from matloop.stages.campaign import Campaign
from matloop.stages.check import check
from matloop.stages.compute import serve
from matloop.stages.ending import wind_up
from matloop.stages.evaluate import answer
from matloop.stages.launch import site_for
from matloop.stages.publish import publishing_on_error
from matloop.stages.record import record
from matloop.stages.select import next_entries
from matloop.store.ledger import Entry


def run(campaign: Campaign) -> str:
    """Go on until the campaign stops or waits for a person, and say why."""
    check(campaign)
    campaign.begin()
    crashes.open_log(campaign)
    fingerprint = campaign.setup.fingerprint()
    with publishing_on_error(campaign):
        reason = run_lanes(campaign)
    while finalists := wind_up(campaign, 0, reason, fingerprint):
        finish(campaign, finalists)
    return reason


def run_lanes(campaign: Campaign) -> str:
    """Lanes end their batches in the order in which they began them."""
    running: dict[int, list[Entry]] = {}
    while True:
        for lane in sorted(range(campaign.config.search.lanes) - running.keys()):
            entries, reason = next_entries(campaign, lane)
            if entries:
                running[lane] = entries
        if not running:
            return reason
        finish(campaign, running.pop(next(iter(running))))


def finish(campaign: Campaign, entries: list[Entry]) -> None:
    cores = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
    answers: dict[int, Entry] = {}
    before: set[str] = set()
    while len(answers) < len(entries):
        missing = []
        for number, entry in enumerate(entries):
            if number not in answers:
                answered, calculations = answer(campaign, entry)
                answered = crashes.set_aside(campaign, answered, calculations)
                if answered.status == "pending":
                    missing += calculations
                else:
                    answers[number] = answered
        keys = {calculation.request.key for calculation in missing}
        if keys and keys == before:
            time.sleep(1)  # another campaign is at work on them
        before = keys
        for batch in batches(missing):
            site = site_for(batch.oracle, cores, device="auto")
            places = campaign.cache, site, campaign.identity, campaign.crash_log
            try:
                serve(batch.oracle, batch.requests, *places)
            except Crash:
                before = set()  # it is tried again at once
    record(campaign, [answers[number] for number in range(len(entries))])
