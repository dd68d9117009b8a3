"""Whatever the user changes in mid-campaign, nothing is lost and nothing is paid for twice."""

import errno
import shutil
from unittest.mock import patch

import pytest
from folders import count, parabola, write_library

from matloop.errors import InputError, SiteError
from matloop.stages.replay import replay
from matloop.stages.setup import Setup
from matloop.store.cache import Cache


@pytest.fixture
def done(tmp_path):
    folder = parabola(tmp_path)
    assert "budget" in folder.run()
    return folder


def each_once(root, total):
    return list(count(root).values()) == [1] * total


def test_the_table_holds_what_the_oracle_said(done, tmp_path):
    assert [row["round"] for row in done.rows()] == list("111222")
    for row in done.rows():
        assert float(row["y"]) == -((int(row["id"][1:]) - 13) ** 2)
        assert (row["status"], row["cached"]) == ("ok", "False")
    assert each_once(tmp_path, 6)


def test_a_raised_budget_carries_on_to_the_optimum(done, tmp_path):
    before = done.ids()
    done.edit(search={"budget": 13, "batch": 2, "lanes": 2})
    done.run()
    assert done.ids()[:6] == before
    assert "c13" in done.ids()
    assert each_once(tmp_path, 13)


def test_renamed_candidates_keep_their_results(done, tmp_path):
    before = done.ids()
    write_library(done.path / "library.csv", reversed(range(30)), name="=new/{} $(x)")
    done.run()
    assert done.ids() == [f"'=new/{name[1:]} $(x)" for name in before]
    assert each_once(tmp_path, 6)


def test_a_new_objective_uses_what_was_computed(done, tmp_path):
    done.edit(objectives={"z": "minimize"}, search={"budget": 10, "batch": 2})
    done.run()
    assert "c0" in done.ids()
    assert each_once(tmp_path, 10)


def test_results_outlive_their_place_in_the_library(done, tmp_path):
    before = done.ids()
    write_library(done.path / "library.csv", range(100, 110))
    done.edit(search={"budget": 8, "batch": 2})
    done.run()
    assert done.ids()[:6] == before
    assert each_once(tmp_path, 8)


def test_an_edited_script_recomputes_the_same_picks(done, tmp_path):
    before, script = done.ids(), tmp_path / "oracle.sh"
    script.write_text(script.read_text().replace("13", "0"))
    done.run()
    assert done.ids() == before
    assert all(float(row["y"]) == -(float(row["z"]) ** 2) for row in done.rows())


def test_a_renamed_oracle_keeps_its_results(done, tmp_path):
    before = done.ids()
    done.edit(oracles=[done.settings["oracles"][0] | {"name": "model"}])
    done.run()
    assert done.ids("model") == before
    assert each_once(tmp_path, 6)


def test_a_second_campaign_picks_the_same_and_pays_nothing(done, tmp_path, monkeypatch):
    monkeypatch.setenv("MATLOOP_CACHE", str(done.path / "cache"))
    second = parabola(tmp_path, "second")
    second.run()
    assert second.rows() == [row | {"cached": "True"} for row in done.rows()]
    assert each_once(tmp_path, 6)


@pytest.mark.parametrize("number", range(1, 6))
def test_a_truncated_ledger_record_costs_nothing(done, tmp_path, number):
    before, record = done.ids(), sorted((done.path / "ledger").glob("*.json"))[number]
    record.write_text(record.read_text()[:40])
    done.run()
    assert sorted(done.ids()) == sorted(before)
    assert each_once(tmp_path, 6)


def test_the_ledger_alone_restores_the_table(done, tmp_path):
    before = done.rows()
    for name in ("cache", "results", "work"):
        shutil.rmtree(done.path / name)
    done.run()
    assert done.rows() == before
    assert each_once(tmp_path, 6)


def test_a_failed_candidate_spends_budget_and_the_campaign_goes_on(tmp_path):
    folder = parabola(tmp_path, size=5, budget=9)
    (tmp_path / "crash-2").touch()
    assert "exhausted" in folder.run()
    failed = [row for row in folder.rows() if row["status"] == "failed"]
    assert [(row["id"], row["reason"]) for row in failed] == [("c2", "exit status 1: diverged")]
    assert each_once(tmp_path, 5)
    (tmp_path / "crash-2").unlink()
    folder.matloop("retry", "c2")
    folder.run()
    assert [row["status"] for row in folder.rows()] == ["ok"] * 5
    assert count(tmp_path).total() == 6


@pytest.mark.parametrize(("status", "budget"), [(1, 6), (1, 20), (127, 6)])
def test_a_broken_program_spends_no_budget(tmp_path, status, budget):
    folder = parabola(tmp_path, budget=budget, batch=5)
    (tmp_path / "broken").write_text(str(status))
    with pytest.raises(SiteError, match="no licence"):
        folder.run()
    assert not [entry for entry in folder.campaign().history if entry.status != "pending"]
    tried = set(count(tmp_path))
    assert len(tried) <= 10
    (tmp_path / "broken").unlink()
    folder.run()
    assert [row["status"] for row in folder.rows()] == ["ok"] * budget
    assert tried <= set(count(tmp_path, "ended"))


def test_a_goal_that_the_program_does_not_print_is_the_users_to_fix(tmp_path):
    folder = parabola(tmp_path)
    folder.edit(objectives={"why": "maximize"})
    with pytest.raises(InputError, match="only: y, z"):
        folder.run()
    folder.edit(objectives={"y": "maximize"})
    folder.run()
    assert each_once(tmp_path, 6)


def test_one_odd_answer_is_that_candidates_failure(tmp_path):
    folder, script = parabola(tmp_path, size=4, batch=4), tmp_path / "oracle.sh"
    odd = """[ "$x" != 2 ] || { echo '{"converged": 0}'; exit; }\nwhile"""
    script.write_text(script.read_text().replace("while", odd, 1))
    folder.run()
    assert [row["id"] for row in folder.rows() if row["status"] == "failed"] == ["c2"]


def test_a_new_oracle_may_take_the_name_of_a_renamed_one(done, tmp_path):
    old, before = done.settings["oracles"][0], done.ids()
    new = old | {"command": [*old["command"], "--dear"]}
    done.edit(oracles=[old | {"name": "cheap"}, new])
    campaign = done.campaign()
    assert [entry.candidate.id for entry in campaign.history.entries["cheap"].values()] == before
    assert not campaign.picks()


def test_a_replay_leaves_the_campaign_beside_it_alone(done, tmp_path):
    before = done.rows()
    (tmp_path / "broken").write_text("1")
    done.edit(search={"budget": 4, "batch": 1, "first_batch": "random", "seed": 5})
    (done.path / "library.csv").write_text("id,x\na,50\nb,51\n")
    with pytest.raises(SiteError):
        replay(Setup.open(done.path), 1)
    assert done.rows() == before
    (tmp_path / "broken").unlink()
    assert replay(Setup.open(done.path), 1)[0]["calls"][0]["status"] == "ok"


def test_a_program_that_met_a_full_disk_runs_again(tmp_path):
    folder = parabola(tmp_path, budget=1)
    script = tmp_path / "oracle.sh"
    script.write_text(script.read_text().replace("no licence", "No space left on device"))
    (tmp_path / "broken").write_text("0")
    with pytest.raises(SiteError, match="No space"):
        folder.run()
    (tmp_path / "broken").unlink()
    folder.run()
    assert [row["status"] for row in folder.rows()] == ["ok"]


def test_a_campaign_that_is_kept_open_catches_up_with_the_ledger(done):
    kept = done.campaign()
    assert len(kept.picks()) == 6
    done.edit(search={"budget": 8, "batch": 2})
    done.run()
    kept.catch_up()
    assert list(kept.history) == list(done.campaign().history)
    sorted((done.path / "ledger").glob("*.json"))[2].unlink()
    kept.catch_up()
    assert list(kept.history) == list(done.campaign().history)


def test_an_answer_that_could_not_be_stored_is_not_computed_again(tmp_path):
    folder = parabola(tmp_path, budget=1)
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch.object(Cache, "add", side_effect=full), pytest.raises(OSError, match="No space"):
        folder.run()
    assert count(tmp_path, "ended").total() == 1
    folder.run()
    assert [row["status"] for row in folder.rows()] == ["ok"]
    assert each_once(tmp_path, 1)
