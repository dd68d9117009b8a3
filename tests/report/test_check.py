import json
import re

import pytest
from folders import parabola, write_library

from matloop.errors import MatloopError, SiteError
from matloop.oracles.protocol import Site
from matloop.stages.preflight.findings import preflight
from matloop.stages.preflight.probe import probe
from matloop.stages.setup import Setup


def checked(folder, **options):
    """What was printed, on one line, and the error if there was one."""
    lines, error = [], None
    try:
        for text in preflight(Setup.open(folder.path), **options):
            lines.append(text)
    except MatloopError as raised:
        error = raised
    return " ".join(" ".join(lines).split()), error


@pytest.fixture
def cluster(slurm, monkeypatch):
    """Gives a way to set a folder's resources for DFT."""
    for name in ("PATH", "SLURM_CONF"):
        monkeypatch.setenv(name, slurm[name])

    def ask_for(folder, **resources):
        path = folder.path / "slurm" / "config.yaml"
        lines = [f"    {name}: {json.dumps(value)}\n" for name, value in resources.items()]
        kept = re.sub(rf"(?m)^    ({'|'.join(resources)}):.*\n", "", path.read_text())
        path.write_text(kept.replace("  dft:\n", "  dft:\n" + "".join(lines)))

    return ask_for


def test_a_campaign_of_tables_is_ready_with_its_cost(copied):
    copied.edit(search={"budget": 20})
    printed = copied.matloop("check")
    assert "dear: up to 2 calls, about 200 cost units" in printed
    assert printed.endswith("Ready to run: snakemake\n")


def test_picks_that_left_the_library_do_not_stand_for_those_that_came(tmp_path):
    folder = parabola(tmp_path, size=3, budget=9)
    folder.run()
    write_library(folder.path / "library.csv", [2, 3, 4])
    assert "command: up to 2 calls" in checked(folder, local=True)[0]


def test_a_missing_program_is_a_failure(tmp_path):
    folder = parabola(tmp_path)
    assert checked(folder, local=True)[1] is None
    folder.edit(oracles=[{"kind": "command", "command": ["no-such-program"]}])
    assert "no-such-program" in folder.matloop("check", "--local", ok=False)
    assert not (folder.path / "ledger").exists()


def test_it_finds_the_code_and_doubts_a_semilocal_gap_only(silicon):
    printed, error = checked(silicon, local=True)
    assert error is None
    assert re.search(r"pw\.x, version \d\.\d", printed)
    assert re.search(r"up to 1 call, about [\d.e-]+ core-hours", printed)
    assert re.search(r"pseudopotentials for 1 element in \S+, at cutoffs of 12 Ry", printed)
    assert "is not a measured one" in printed
    silicon.edit(oracles=[silicon.settings["oracles"][0] | {"functional": "hse06"}])
    printed, _ = checked(silicon, local=True)
    assert "HSE06" in printed and "is not a measured one" not in printed


def test_slurm_judges_the_profile(silicon, cluster):
    printed, error = checked(silicon)
    assert error is None and "2 ranks, partition test" in printed and "Warning" not in printed
    cluster(silicon, max_mem_mb=10**6)
    printed, error = checked(silicon)
    assert error is None and "would never start" in printed
    cluster(silicon, slurm_partition="nowhere")
    printed, error = checked(silicon)
    assert isinstance(error, SiteError) and "invalid partition" in printed.lower()


def test_the_profiles_setup_is_where_a_code_may_come_from(silicon, cluster, need_program, tmp_path):
    (tmp_path / "module").mkdir()
    (tmp_path / "module" / "site-pw.x").symlink_to(need_program("pw.x"))
    silicon.edit(oracles=[silicon.settings["oracles"][0] | {"executable": "site-pw.x"}])
    assert "site-pw.x was not found" in checked(silicon)[0]
    cluster(silicon, setup=repr(f"export PATH=$PATH:{tmp_path / 'module'}"))
    assert checked(silicon)[1] is None


def test_a_real_job_confirms_the_ranks(silicon, cluster):
    printed, error = checked(silicon, trial=True)
    assert error is None and "ran on 2 of 2 MPI ranks" in printed
    assert not (silicon.path / "cache").exists()


def test_a_launcher_that_starts_too_few_ranks_is_found_out(silicon, tmp_path):
    with pytest.raises(SiteError, match="1 of 2 MPI ranks"):
        probe(silicon.campaign().last.oracle, ("Si",), Site(2, ("env",)), tmp_path / "job")


def test_a_job_that_fails_gives_its_cause(tmp_path):
    folder = parabola(tmp_path)
    folder.edit(oracles=[{"kind": "command", "command": ["no-such-program"]}])
    _, error = checked(folder, local=True, trial=True)
    assert "the command job failed: no-such-program was not found" in str(error)


def test_a_cost_that_was_paid_replaces_the_estimate(tmp_path):
    folder = parabola(tmp_path, budget=2)
    assert "known only once it is paid" in checked(folder, local=True)[0]
    folder.run()
    assert "command: has no call left" in checked(folder, local=True)[0]
    folder.edit(search={"budget": 4})
    paid = sum(float(row["cost"]) for row in folder.rows())
    hours = re.search(r"up to 2 calls, about (\S+) core-hours", checked(folder, local=True)[0])
    assert float(hours[1]) == pytest.approx(paid, rel=0.06)
