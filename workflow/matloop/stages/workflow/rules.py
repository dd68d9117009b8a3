"""The rules that decide, each as a function."""

import json
import pickle
import sys

from matloop.oracles.protocol import Site
from matloop.stages import crashes, picks
from matloop.stages import record as recording
from matloop.stages import select as selection
from matloop.stages.campaign import Campaign
from matloop.stages.check import check, introduction
from matloop.stages.ending import wind_up
from matloop.stages.evaluate import answer
from matloop.stages.problem import describe
from matloop.stages.progress import announce, progress
from matloop.stages.publish import publish, publishing_on_error
from matloop.stages.workflow.dispatch import dispatch
from matloop.stages.workflow.job import Order
from matloop.stages.workflow.plan import Plan, RunFolder
from matloop.store.files import write_text
from matloop.store.ledger import Entry


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def lane_of(step: str) -> int:
    return int(step.split("-")[0])


def featurise(campaign: Campaign, run: RunFolder, step: str) -> None:
    check(campaign)
    campaign.begin()
    crashes.open_log(campaign)
    say(*introduction(campaign))
    if campaign.library.skipped:
        write_text(campaign.setup.results / "left_out.txt", "\n".join(campaign.library.skipped))
    if not campaign.screens:  # whose results are features too
        describe(campaign)


def fit(campaign: Campaign, run: RunFolder, step: str) -> None:
    if selection.may_pick(campaign, lane_of(step)):
        (run.path / f"{step}.beliefs").write_bytes(pickle.dumps(picks.fit(campaign)))


def select(campaign: Campaign, run: RunFolder, step: str) -> None:
    lane, fitted = lane_of(step), run.path / f"{step}.beliefs"
    beliefs = pickle.loads(fitted.read_bytes()) if fitted.exists() else None
    fitted.unlink(missing_ok=True)
    entries, reason = selection.next_entries(campaign, lane, beliefs)
    if not entries and selection.all_idle(campaign):
        entries = wind_up(campaign, lane, reason, (run.path / "fingerprint").read_text())
    missing = [calculation for entry in entries for calculation in answer(campaign, entry)[1]]
    jobs = dispatch(campaign, run, step, missing)
    pairs = [(entry.oracle, entry.candidate.key) for entry in entries]
    run.save_plan(step, Plan(selection.lanes_with_work(campaign, bool(entries)), pairs, jobs))
    if entries:
        say(announce(entries))


def parse(campaign: Campaign, run: RunFolder, step: str) -> None:
    plan = run.plan(step)
    for job in plan.jobs:
        if job.rule == "lookup":
            oracle = campaign.by_name[job.oracle].oracle
            Order.load(run, job.name).serve(oracle, campaign.cache, Site())
    planned = set(map(tuple, plan.entries))
    entries = selection.unfinished(campaign, lane_of(step))
    served = (entry for entry in entries if (entry.oracle, entry.candidate.key) in planned)
    answers = (crashes.set_aside(campaign, *answer(campaign, entry)) for entry in served)
    parsed = [entry.to_json() for entry in answers if entry.status != "pending"]
    write_text(run.path / f"{step}.answers", json.dumps(parsed))


def record(campaign: Campaign, run: RunFolder, step: str) -> None:
    parsed = run.path / f"{step}.answers"
    answers = [Entry.from_json(data) for data in json.loads(parsed.read_bytes())]
    with publishing_on_error(campaign):
        recording.record(campaign, answers)
    publish(campaign)
    aside = (entry for entry in campaign.history.crashed.values() if entry in answers)
    say(*(crashes.notice(campaign, entry) for entry in aside), progress(campaign))
    for path in (parsed, *run.path.glob(f"{step}-*.order")):
        path.unlink()


STAGES = {
    ".featurised": featurise,
    ".fitted": fit,
    ".selected": select,
    ".parsed": parse,
    ".recorded": record,
}
