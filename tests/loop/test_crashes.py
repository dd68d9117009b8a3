"""A program that dies without a word: on one candidate, or on all because the site is broken."""

import json
import shutil
from unittest.mock import patch

import pytest
from folders import Folder, count, parabola

from matloop.errors import Crash, OutOfTime, SiteError
from matloop.oracles.command import CommandOracle
from matloop.store.crash_log import ATTEMPTS, Case

# Dies on x if there is a file segv-x, and on every start from the one that `segv-from` numbers.
SEGV = """
[ ! -e "$dir/segv-$x" ] || kill -SEGV $$
[ ! -e "$dir/segv-from" ] || [ $(wc -l <"$dir/started") -lt $(cat "$dir/segv-from") ] || exit 139
while"""


def fragile(root, *crashing, **search):
    folder, script = parabola(root, **{"acquisition": "random"} | search), root / "oracle.sh"
    script.write_text(script.read_text().replace("while", SEGV, 1))
    for x in crashing:
        (root / f"segv-{x}").touch()
    return folder


def aside(folder):
    return {e.candidate.id: e.status for e in folder.campaign().history.crashed.values()}


def cached(folder):
    return len(list(folder.path.glob("cache/calculations/*/*.zip")))


def test_the_workflow_finishes_without_the_candidate_and_says_so(tmp_path):
    folder = fragile(tmp_path, 1, size=4, budget=9, batch=2)
    output = folder.snakemake("--cores", "1")
    assert "exhausted" in output
    assert "Set aside c1: command keeps crashing on it" in output.partition("Stopped")[2]
    assert "Set aside c1" in folder.matloop("status")
    assert sorted(folder.ids()) == ["c0", "c2", "c3"]
    assert cached(folder) == 3


@pytest.mark.parametrize(("batch", "lanes"), [(1, 1), (3, 1), (1, 3)])
@pytest.mark.parametrize("crashing", [(0,), (2,), (4,), (1, 3)])
def test_the_others_are_computed_once_wherever_it_falls(tmp_path, crashing, batch, lanes):
    folder = fragile(tmp_path, *crashing, size=5, budget=9, batch=batch, lanes=lanes)
    assert "exhausted" in folder.run()
    assert aside(folder).keys() == {f"c{x}" for x in crashing}
    assert [row["status"] for row in folder.rows()] == ["ok"] * (5 - len(crashing))
    assert all(n <= (2 * ATTEMPTS if x in crashing else 1) for x, n in count(tmp_path).items())


def test_it_spends_no_budget_and_stays_aside_until_it_is_retried(tmp_path):
    trial = fragile(tmp_path, name="trial", budget=1, batch=1)
    trial.run()
    (first,) = trial.ids()
    folder = fragile(tmp_path, first[1:], budget=3, batch=1)
    folder.run()
    assert (aside(folder), len(folder.rows())) == ({first: "crashed"}, 3)
    (tmp_path / f"segv-{first[1:]}").unlink()
    folder.edit(search=folder.settings["search"] | {"budget": 4})
    folder.run()
    assert first not in folder.ids()
    assert "1 more will be tried once the budget is raised" in folder.matloop("retry", first)
    folder.edit(search=folder.settings["search"] | {"budget": 5})
    folder.run()
    assert (aside(folder), first in folder.ids(), len(folder.rows())) == ({}, True, 5)


@pytest.mark.parametrize(("start", "batch"), [(1, 1), (1, 4), (3, 1), (3, 4), (8, 4)])
def test_a_site_that_breaks_is_not_taken_for_bad_candidates(tmp_path, start, batch):
    folder = fragile(tmp_path, budget=8, batch=batch)
    (tmp_path / "segv-from").write_text(str(start))
    with pytest.raises(SiteError, match="SIGSEGV"):
        folder.run()
    assert set(aside(folder).values()) == {"suspect"}
    assert cached(folder) == start - 1
    (tmp_path / "segv-from").unlink()
    folder.run()
    assert [row["status"] for row in folder.rows()] == ["ok"] * 8
    assert list(count(tmp_path, "ended").values()) == [1] * 8


def test_a_last_crash_that_nothing_followed_is_tried_again_by_the_next_run(tmp_path):
    folder = fragile(tmp_path, size=3, batch=1)
    (tmp_path / "segv-from").write_text("3")
    assert "exhausted" in folder.run()
    assert list(aside(folder).values()) == ["suspect"]
    (tmp_path / "segv-from").unlink()
    folder.snakemake()
    assert (aside(folder), len(folder.rows())) == ({}, 3)


def test_a_program_that_has_never_worked_is_broken(tmp_path):
    with pytest.raises(SiteError, match="keeps crashing"):
        fragile(tmp_path, 0, size=1).run()


def test_a_screen_goes_on_without_it(tmp_path):
    folder = fragile(tmp_path, 2, size=6, budget=6)
    (tmp_path / "known.csv").write_text("id,y\n" + "".join(f"c{x},{x}\n" for x in range(6)))
    dear = {"kind": "table", "path": str(tmp_path / "known.csv")}
    folder.edit(oracles=[folder.settings["oracles"][0] | {"cost": 0}, dear])
    folder.run()
    assert aside(folder) == {"c2": "crashed"}
    assert (
        sorted(folder.ids("command"))
        == sorted(folder.ids("table"))
        == ["c0", "c1", "c3", "c4", "c5"]
    )


def test_a_space_does_not_propose_the_point_again(tmp_path):
    folder = fragile(tmp_path, 13, budget=9, batch=2, acquisition="auto")
    folder.edit(library={"parameters": {"x": {"min": 10, "max": 15, "integer": True}}})
    folder.run()
    assert sorted(row["z"] for row in folder.rows()) == ["10.0", "11.0", "12.0", "14.0", "15.0"]


def test_stray_crashes_do_not_add_up_over_a_long_calculation(tmp_path):
    folder, run = fragile(tmp_path, size=1), CommandOracle.run
    endings = [Crash("stray"), OutOfTime()] * ATTEMPTS

    def faltering(oracle, works, site):
        if endings:
            raise endings.pop()
        return run(oracle, works, site)

    with patch.object(CommandOracle, "run", faltering), patch("time.sleep"):
        folder.run()
    assert (aside(folder), folder.ids()) == ({}, ["c0"])


def test_one_bad_node_proves_nothing(tmp_path):
    case = Case.of(tmp_path, "oracle", "relax", "key")

    def on(node, action, *arguments):
        with patch("socket.gethostname", return_value=node):
            return action(*arguments)

    on("bad", case.note_crash, "", False)
    on("good", case.note_that_another_worked)
    assert not on("bad", case.would_prove)
    assert on("good", case.would_prove)


def crashing_pw(path, pattern, goal):
    """The real pw.x, but for the inputs that match."""
    program = path / "pw.sh"
    oracle = {"kind": "espresso", "ionic": "none", "ecutwfc": 14, "kspacing": 0.9}
    settings = {
        "library": {"prototype": "zinc_blende", "sites": {"A": ["Al", "Si"], "X": "P"}},
        "objectives": {goal: "minimize"},
        "oracles": [oracle | {"protocol": "fast", "executable": str(program)}],
        "search": {"batch": 2, "acquisition": "random"},
    }
    folder, real = Folder(path, settings), json.dumps(shutil.which("pw.x"))
    program.write_text(f'#!/bin/sh\n! grep -q {pattern} pw.in || kill -SEGV $$\nexec {real} "$@"\n')
    program.chmod(0o755)
    return folder


def test_a_segmentation_fault_of_pw_on_one_candidate(tmp_path, espresso):
    folder = crashing_pw(tmp_path, "Al", "volume_per_atom")
    assert "exhausted" in folder.run()
    assert (list(aside(folder)), folder.ids()) == (["AlP"], ["SiP"])


def test_a_reference_that_crashes_stops_the_campaign(tmp_path, espresso):
    folder = crashing_pw(tmp_path, "'ntyp *= *1'", "formation_energy")
    with pytest.raises(SiteError, match="a reference that candidates share"):
        folder.run()
    assert not aside(folder)
