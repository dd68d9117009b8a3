import json
import subprocess
import sys
from dataclasses import replace

import pytest
from folders import count, parabola, until
from report.tables import FAILING, MARKUP, two_fidelities, x_of

from matloop.report.terminal import render
from matloop.stages import select
from matloop.stages.inline import finish
from matloop.stages.publish import publish
from matloop.stages.setup import Setup
from matloop.stages.views import tally as tallying
from matloop.stages.views.status import status
from matloop.store.locks import hold


def status_of(folder):
    return status(Setup.open(folder.path))


def test_it_counts_what_the_table_holds(finished):
    found, failed = status_of(finished), {x_of(id) for id in finished.ids("dear")} & FAILING
    assert (found["state"], found["best"][0]["id"]) == ("stopped", MARKUP)
    assert (found["budget"]["done"], found["budget"]["cost"]) == (18, pytest.approx(1800.4))
    assert found["failures"] == [
        {"oracle": "dear", "reason": "no value for y", "count": len(failed)}
    ]
    assert found["core_hours"] == {"spent": 0, "saved": 0}  # a table's cost is not in hours
    assert "18 of 18 calls of dear" in render(found)


def test_reasons_that_differ_in_a_number_are_one(copied):
    campaign, reasons = copied.campaign(), ["left 0.25 eV", "left 1e-05 eV", "at 1.5 K", "at 1.5 K"]
    pairs = zip(campaign.picks(), reasons, strict=False)
    campaign.append(replace(entry, status="failed", reason=reason) for entry, reason in pairs)
    counts = {one["reason"]: one["count"] for one in status_of(copied)["failures"]}
    assert (counts["left … eV"], counts["at 1.5 K"]) == (2, 2)


def test_the_command_loads_no_campaign_and_takes_no_lock(finished):
    script = (
        "import sys; from matloop.cli import main; main();"
        "assert not {'numpy', 'pandas', 'torch'} & sys.modules.keys()"
    )
    with hold(Setup.open(finished.path).lock):
        printed = finished.call(sys.executable, "-c", script, "status", "--json")
    assert json.loads(printed)["state"] == "running"


def test_a_missing_or_damaged_summary_changes_nothing(copied):
    before, summary = status_of(copied), copied.path / "work" / "tally.json"
    summary.write_text("{")
    assert status_of(copied) == before
    summary.unlink()
    assert status_of(copied) == before


def test_an_edited_config_is_obeyed(copied):
    copied.edit(constraints={"z": {"min": 14}})
    found = status_of(copied)
    assert (found["state"], found["best"][0]["id"]) == ("paused", "c14")


def test_picks_since_the_summary_are_added_and_answers_outdate_it(tmp_path, monkeypatch):
    folder = two_fidelities(tmp_path)
    assert status_of(folder)["state"] == "not started"
    campaign = folder.campaign()
    finish(campaign, select.next_entries(campaign, 0)[0])
    publish(campaign)
    picks, _ = select.next_entries(campaign, 0)
    with monkeypatch.context() as patch:
        patch.setattr(tallying, "open_to_read", None)
        quick = status_of(folder)
    assert quick["budget"]["pending"] == 3
    assert quick == quick | tallying.tally(campaign)
    finish(campaign, picks)
    assert status_of(folder)["budget"]["done"] == 3


def test_the_cache_saves_what_another_campaign_paid(tmp_path, monkeypatch):
    monkeypatch.setenv("MATLOOP_CACHE", str(tmp_path / "cache"))
    first, second = (parabola(tmp_path, name, size=4, budget=4) for name in "ab")
    first.run()
    second.run()
    spent = sum(float(row["cost"]) for row in first.rows())
    assert status_of(first)["core_hours"] == pytest.approx({"spent": spent, "saved": 0})
    assert status_of(second)["core_hours"] == pytest.approx({"spent": 0, "saved": spent})


def test_a_shared_reference_is_paid_for_once(copied):
    campaign = copied.campaign()
    campaign.append(replace(entry, references={"method/O2": 7.0}) for entry in campaign.picks())
    assert status_of(copied)["oracles"][-1]["spent"] == 1807


def test_a_competing_phase_that_is_also_a_candidate_is_paid_for_once(copied):
    campaign = copied.campaign()
    first, second, *_ = campaign.picks()
    campaign.append([replace(second, references={first.calculations[0]: first.cost})])
    assert status_of(copied)["oracles"][-1]["spent"] == 1800


def test_it_sees_jobs_in_slurm_even_after_the_controller_died(tmp_path, slurm, monkeypatch):
    folder = parabola(tmp_path, budget=2, batch=2)
    profile = folder.path / "slurm" / "config.yaml"
    # Each job takes most of the node, so the second has to queue.
    profile.write_text(profile.read_text().replace("  disk_mb:", "  cpus_per_task: 9\n  disk_mb:"))
    (tmp_path / "hold").touch()
    for name in ("PATH", "SLURM_CONF"):
        monkeypatch.setenv(name, slurm[name])
    controller = folder.start("--profile", "slurm")

    def queue():
        return [(job["state"], job["slurm_id"].isdigit()) for job in status_of(folder)["jobs"]]

    try:
        until(lambda: count(tmp_path) and queue() == [("running", True), ("queued", True)])
        assert status_of(folder)["state"] == "running"
        controller.kill()
        controller.wait()
        found = status_of(folder)
        assert (found["state"], len(found["jobs"])) == ("paused", 2)
        assert "1 running, 1 queued" in render(found)
    finally:
        controller.kill()
        subprocess.run(["scancel", *(job["slurm_id"] for job in status_of(folder)["jobs"])])
