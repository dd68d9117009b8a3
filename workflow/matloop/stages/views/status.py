"""Where a campaign stands. Takes no lock, and loads the campaign only if its tally is outdated."""

import json
from contextlib import suppress
from pathlib import Path

from matloop.stages.setup import Setup
from matloop.stages.views.jobs import activity
from matloop.store.files import write_text
from matloop.store.keys import Json, digest
from matloop.store.locks import holder


def status(setup: Setup) -> Json:
    tally, (word, detail) = _tally(setup), state(setup)
    return {"state": word, "detail": detail, **tally, **activity(setup, word == "running")}


def keep(setup: Setup, tally: Json, events: int) -> None:
    """Leave the tally of the ledger's first events for `status` to find."""
    names = setup.ledger.names()[:events]
    kept = {"stamp": _stamp(setup, names), "events": events, "tally": tally}
    write_text(setup.work / "tally.json", json.dumps(kept))


def _stamp(setup: Setup, events: list[str]) -> str:
    release = Path(__file__).with_name("tally.py").stat().st_mtime_ns  # may tally other things
    return digest([json.dumps(setup.source.settings, default=str), setup.stamp(), release, events])


def _tally(setup: Setup) -> Json:
    names = setup.ledger.names()
    with suppress(FileNotFoundError, ValueError):
        kept = json.loads((setup.work / "tally.json").read_bytes())
        if kept["stamp"] == _stamp(setup, names[: kept["events"]]):
            later = (setup.ledger.folder / name for name in names[kept["events"] :])
            if all(_add_picks(kept["tally"], json.loads(path.read_bytes())) for path in later):
                return kept["tally"]

    from matloop.stages.views.tally import open_to_read, tally

    made = tally(open_to_read(setup))
    if names and names == setup.ledger.names():
        with suppress(OSError):  # the campaign may be someone else's
            keep(setup, made, len(names))
    return made


def _add_picks(tally: Json, event: Json) -> bool:
    """Bring the tally up to date with a selection or a stop. False for any other event."""
    if "round" not in event:
        return not event["entries"]
    tally["rounds"] += 1
    oracles = {oracle["name"]: oracle for oracle in tally["oracles"]}
    for entry in event["entries"]:
        if entry["oracle"] not in oracles:
            return False
        oracles[entry["oracle"]]["pending"] += 1
        oracles[entry["oracle"]]["pending_ids"].append(entry["candidate"]["id"])
        tally["budget"]["pending"] += entry["oracle"] == tally["budget"]["oracle"]
    return True


def state(setup: Setup) -> tuple[str, str]:
    """A word, and what there is to add."""
    if controller := holder(setup.lock):
        return "running", controller
    if not (event := setup.ledger.last()):
        hint = ", or add --rehearsal to see its rehearsal"
        rehearsed = (setup.ledger.folder / "rehearsal").is_dir()
        return "not started", f"run snakemake in its folder{hint * rehearsed}"
    if "stop" not in event:
        return "paused", "nothing is running it, and snakemake will carry on from here"
    if event["fingerprint"] != setup.fingerprint():
        return "paused", "its settings or inputs differ from those that it stopped with"
    return "stopped", event["stop"]
