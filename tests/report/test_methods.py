"""The methods paragraph says what was done, and nothing else."""

import re

import pytest
from ase.build import bulk
from folders import Folder, parabola
from report.tables import page
from vasp.conftest import machine  # noqa: F401

from matloop.config.search import Acquisition
from matloop.errors import InputError
from matloop.report.remarks import RULES
from matloop.search.surrogates import SURROGATES
from matloop.stages.problem import describe
from matloop.stages.setup import Setup
from matloop.stages.views.export import export
from matloop.stages.views.methods import search
from matloop.stages.views.report import write_now
from matloop.stages.views.tally import open_to_read


def methods(folder):
    return page(folder).get_element_by_id("methods")


def test_it_cites_only_what_was_used(finished, crystals):
    assert "Deng" in methods(crystals).text_content()
    assert not re.search("Giannozzi|Kresse|Batatia", methods(crystals).text_content())
    assert not re.search("Deng|Ward|Perdew", methods(finished).text_content())
    for folder in (finished, crystals):
        cited = re.findall(r"\d+", " ".join(re.findall(r"\[[\d, ]+\]", methods(folder)[0].text)))
        assert list(dict.fromkeys(map(int, cited))) == list(range(1, len(methods(folder)[1]) + 1))


def test_it_defines_the_goals_that_were_computed(finished, crystals):
    assert re.search("Voigt–Reuss–Hill.* ±3%.* over its orderings", methods(crystals)[0].text)
    assert not re.search("Voigt|orderings|relaxed", methods(finished)[0].text)


def test_every_way_to_search_has_its_words(crystals):
    kinds = Acquisition.model_json_schema()["properties"]["kind"]["enum"]
    assert {*RULES, "random"} == set(kinds)
    assert search.SURROGATES.keys() == SURROGATES.keys()
    blocks = describe(crystals.campaign()).features
    assert {block.partition(":")[0] for block in blocks} <= search.FEATURES.keys()


def test_random_picks_claim_no_surrogate(tmp_path):
    folder = parabola(tmp_path, acquisition="random")
    folder.run()
    assert "at random" in methods(folder)[0].text
    assert "Gaussian" not in methods(folder)[0].text


def test_a_real_pw_x_campaign(silicon, monkeypatch):
    silicon.edit(oracles=[silicon.settings["oracles"][0] | {"settings": {"system": {"nbnd": 9}}}])
    silicon.run()
    text = methods(silicon).text_content()
    assert re.search(r"level PBE \[\d\].* Quantum ESPRESSO \d\.\d.* SSSP.* 12 Ry", text)
    assert re.search(r"Gaussian smearing of 0.01 Ry, nbnd = 9 and .* 2×2×2.* single points", text)
    assert all(author in text for author in ("Giannozzi", "Prandini", "Perdew"))
    assert not re.search("Deng|Dudarev|Grimme|Kresse|optimiser", text)
    monkeypatch.delenv("ESPRESSO_PSEUDO")
    with pytest.raises(InputError, match="ESPRESSO_PSEUDO"):
        open_to_read(Setup.open(silicon.path))


def on_vasp(machine, path, atoms, **oracle):  # noqa: F811
    oracle |= {"kind": "vasp", "pseudo_dir": str(machine.folder / "potcars")}
    settings = {"library": {"structures": "cell.cif"}, "objectives": {"volume_per_atom": "min"}}
    folder = Folder(path, settings | {"oracles": [oracle]})
    atoms.write(path / "cell.cif")
    folder.run()
    return folder


def test_vasp_is_cited_and_its_potentials_stay_at_home(machine, tmp_path):  # noqa: F811
    folder = on_vasp(machine, tmp_path / "mp", bulk("FeO", "rocksalt", a=4.3), protocol="mp")
    export(folder.campaign(), tmp_path / "out.xyz", None)
    text, exported = methods(folder).text_content(), (tmp_path / "out.xyz").read_text()
    assert re.search(
        r"Fe 5.3 eV.* VASP \d.* Fe_pv 06Sep2000 and O 08Apr2002, a cutoff of 520", text
    )
    assert all(author in text for author in ("Kresse", "Dudarev", "Jain", "Perdew"))
    assert "VASP" in exported and "PAW_PBE" not in exported + page(folder).text_content()


@pytest.mark.parametrize(("ran", "today"), [("native", "guided"), ("guided", "native")])
def test_the_optimiser_is_that_which_ran(machine, tmp_path, ran, today):  # noqa: F811
    folder = on_vasp(machine, tmp_path / "si", bulk("Si", a=5.3), ionic=ran, kmesh=[2, 2, 2])
    folder.edit(oracles=[folder.settings["oracles"][0] | {"ionic": today}])
    write_now(Setup.open(folder.path))
    text = methods(folder).text_content()
    assert ("code's own optimiser" in text, "Deng" in text) == (ran == "native", ran == "guided")


def test_nothing_is_claimed_of_calculations_that_all_failed(machine, tmp_path):  # noqa: F811
    machine.plan(*["nelm"] * 20)
    folder = on_vasp(machine, tmp_path / "si", bulk("Si"), kmesh=[2, 2, 2])
    assert methods(folder)[0].text.endswith("Every call of vasp failed.")
