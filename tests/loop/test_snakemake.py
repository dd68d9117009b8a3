"""The real Snakemake on this machine."""

import os
import shutil
import subprocess

import psutil
import pytest
from folders import Folder, count, parabola, until, write_library


def test_reruns_start_no_calculation(tmp_path):
    folder = parabola(tmp_path, budget=4, batch=2)
    folder.snakemake("-n")
    assert not count(tmp_path)
    output = folder.snakemake()
    assert all(words in output for words in ("Round 2", "budget of 4", "results/results.csv"))
    table, ledger = folder.rows(), sorted((folder.path / "ledger").iterdir())
    copy = Folder(shutil.copytree(folder.path, tmp_path / "a copy"), folder.settings)
    for arguments in ([], ["--forceall"], ["--delete-all-output"], ["--cores", "1"]):
        assert "Best candidates" in folder.snakemake(*arguments)
    copy.snakemake()
    assert sorted((folder.path / "ledger").iterdir()) == ledger
    shutil.rmtree(folder.path / "results")
    folder.snakemake()
    assert folder.rows() == copy.rows() == table
    assert list(count(tmp_path).values()) == [1] * 4


def test_a_slow_calculation_holds_up_only_its_own_lane(tmp_path):
    folder = parabola(tmp_path, budget=4, batch=1, lanes=2)
    slow = f'mkdir "$dir/slow" && until [ -s "$dir/ended" ] && [ $(wc -l <"$dir/ended") = 3 ]; do sleep 0.1; done\n'  # noqa: E501, F541
    script = tmp_path / "oracle.sh"
    script.write_text(script.read_text().replace("while", slow + "while", 1))
    folder.snakemake("--cores", "3")
    assert list(count(tmp_path, "ended"))[-1] == next(iter(count(tmp_path)))
    assert len(folder.rows()) == 4


@pytest.mark.parametrize("jobs_survive", [True, False])
def test_a_killed_controller_is_resumed_and_a_second_one_refused(tmp_path, jobs_survive):
    folder = parabola(tmp_path, budget=2, batch=2)
    (tmp_path / "hold").touch()
    first = folder.start("--cores", "2")
    until(lambda: len(count(tmp_path)) == 2)
    assert "already running" in folder.snakemake(ok=False)
    jobs = psutil.Process(first.pid).children(recursive=True)
    first.kill()
    first.wait()
    for job in () if jobs_survive else jobs:
        subprocess.run(["kill", "-9", str(job.pid)], check=False)
    second = folder.start()
    until(lambda: "Round 1" in (folder.path / "log").read_text())
    (tmp_path / "hold").unlink()
    assert second.wait() == 0
    assert list(count(tmp_path).values()) == [1 if jobs_survive else 2] * 2
    assert list(count(tmp_path, "ended").values()) == [1] * len(folder.rows()) == [1, 1]


def test_two_campaigns_that_want_one_key_compute_it_once(tmp_path, monkeypatch):
    monkeypatch.setenv("MATLOOP_CACHE", str(tmp_path / "cache"))
    folders = [parabola(tmp_path, name, budget=2, batch=2) for name in "ab"]
    (tmp_path / "hold").touch()
    runs = [folder.start() for folder in folders]
    until(lambda: all("Round 1" in (folder.path / "log").read_text() for folder in folders))
    until(lambda: count(tmp_path))
    (tmp_path / "hold").unlink()
    assert [run.wait() for run in runs] == [0, 0]
    assert folders[0].ids() == folders[1].ids()
    assert list(count(tmp_path).values()) == [1, 1]


def test_a_worker_is_replaced_when_an_input_is_edited_during_the_run(tmp_path):
    folder = parabola(tmp_path, size=2, budget=3, batch=2, acquisition="random")
    (tmp_path / "hold").touch()
    run = folder.start()
    until(lambda: count(tmp_path))
    write_library(folder.path / "library.csv", range(3))
    (tmp_path / "hold").unlink()
    assert run.wait() == 0
    assert sorted(folder.ids()) == ["c0", "c1", "c2"]


def test_an_idle_worker_that_is_killed_is_replaced(tmp_path):
    folder = parabola(tmp_path, size=1, acquisition="random")
    (tmp_path / "hold").touch()
    run = folder.start()
    until(lambda: count(tmp_path))
    children = psutil.Process(run.pid).children()
    (worker,) = (one for one in children if "matloop.stages.workflow.worker" in one.cmdline())
    worker.kill()
    until(lambda: worker.status() == psutil.STATUS_ZOMBIE)
    (tmp_path / "hold").unlink()
    assert run.wait() == 0
    assert folder.ids() == ["c0"]


def test_a_goal_that_no_oracle_gives_is_refused_by_a_dry_run(tmp_path):
    folder = parabola(tmp_path)
    folder.edit(oracles=[{"kind": "manual", "properties": ["z"]}])
    output = folder.snakemake("-n", ok=False)
    assert "objectives.y" in output
    assert "Traceback" not in output


def test_a_bad_config_is_a_message_and_no_traceback(tmp_path):
    output = parabola(tmp_path, bacth=2).snakemake("-n", ok=False)
    assert "did you mean 'batch'" in output
    assert "Traceback" not in output


def test_the_snakefile_loads_neither_torch_nor_pymatgen(tmp_path):
    oracles = ["chgnet", "vasp", "espresso"]
    library = {"prototype": "rock_salt", "sites": {"A": ["Mg"], "X": ["O"]}}
    folder = Folder(
        tmp_path, {"library": library, "objectives": {"band_gap": "maximize"}, "oracles": oracles}
    )
    imports = folder.snakemake("-n", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "matloop.stages.campaign" in imports
    assert " torch" not in imports
    assert " pymatgen" not in imports
