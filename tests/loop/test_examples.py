"""What the manual shows: the default campaign, every example, the wheel and the reference."""

import os
import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
from folders import Folder, parabola

from matloop.config.source import read_source
from matloop.stages import inline
from matloop.stages.campaign import Campaign
from matloop.stages.ending import finalists
from matloop.stages.init import examples, init
from matloop.stages.results import standings
from matloop.stages.setup import Setup

ROOT = Path(__file__).parents[2]


def best(folder, count=5, **overrides):
    campaign = Campaign(Setup.open(folder, overrides=overrides))
    inline.run(campaign)
    return [standing for standing in standings(campaign) if standing.feasible][:count]


def test_the_default_campaign_beats_random_picks(tmp_path, monkeypatch):
    monkeypatch.setenv("MATLOOP_CACHE", str(tmp_path / "cache"))
    moduli = {}
    for way in ("auto", "random"):
        init(tmp_path / way)
        found = best(tmp_path / way, finalists=0, search={"acquisition": way})
        assert all(standing.values["formation_energy"] < -1 for standing in found)
        moduli[way] = fmean(standing.values["bulk_modulus"] for standing in found)
    assert moduli["auto"] > moduli["random"] + 20


@pytest.mark.parametrize("name", examples())
def test_an_example_starts(tmp_path, name):
    """Their results are tested with the recipes and searches that they show."""
    init(tmp_path, name)
    oracles = Setup.open(tmp_path).config.oracles
    rehearse = any(oracle.kind == "espresso" for oracle in oracles)
    overrides = {"mlip_only": rehearse, "finalists": 0, "search": {"budget": 2}}
    campaign = Campaign(Setup.open(tmp_path, overrides=overrides))
    inline.run(campaign)
    assert [entry.status != "pending" for entry in campaign.picks()] == [True, True]
    assert (campaign.setup.results / "report.html").exists()
    assert f"`{name}`" in (ROOT / "docs" / "first-campaign.md").read_text()


def test_init_keeps_the_users_config(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    init(tmp_path)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_the_wheel_finishes_a_campaign_locally_and_on_slurm(tmp_path, slurm):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    tracked = {p.relative_to(ROOT / "workflow") for p in (ROOT / "workflow/matloop").rglob("*.*")}
    assert [p for p in tracked if p.suffix != ".pyc" and not (tmp_path / "site" / p).exists()] == []

    env = slurm | {"PYTHONPATH": str(tmp_path / "site")}
    env["PATH"] = f"{tmp_path / 'site' / 'bin'}{os.pathsep}{env['PATH']}"
    made = parabola(tmp_path, "made", budget=1)
    made.call("matloop", "init", "../installed", env=env)
    folder = Folder(tmp_path / "installed", made.settings)
    (made.path / "library.csv").rename(folder.path / "library.csv")
    where = folder.call(sys.executable, "-c", "import matloop; print(matloop.RULES)", env=env)
    assert where.startswith(str(tmp_path / "site"))
    folder.snakemake(env=env)
    folder.snakemake("--profile", "slurm", "--config", "search={budget: 2}", env=env)
    assert [row["status"] for row in folder.rows()] == ["ok", "ok"]
    assert (folder.path / "results" / "report.html").exists()


def test_the_config_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "scripts" / "config-reference"], text=True
    )
    assert (ROOT / "docs" / "config.md").read_text() == made


@pytest.mark.parametrize("page", ["README.md", "docs/first-campaign.md"])
def test_the_campaigns_in_the_manual_are_valid(tmp_path, page):
    (tmp_path / "cifs").mkdir()
    (block,) = re.findall(r"```yaml\n(library:.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (tmp_path / "config.yaml").write_text(block)
    assert read_source([tmp_path / "config.yaml"]).config().oracles[-1].kind == "espresso"


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_finalists_beyond_a_lowered_budget_keep_their_rows(tmp_path):
    library = {"prototype": "rock_salt", "sites": {"A": "Li", "X": ["F", "Cl", "Br"]}}
    settings = {"library": library, "objectives": {"volume_per_atom": "maximize"}}
    folder = Folder(tmp_path, settings | {"finalists": 0})
    folder.run()
    folder.edit(finalists=3, search={"budget": 1})
    campaign = folder.campaign()
    assert len(finalists(campaign, 0)) == len(campaign.pending()) == 3
    folder.run()
    assert [float(row["distortion_energy"]) < 0.005 for row in folder.rows()] == [True] * 3
