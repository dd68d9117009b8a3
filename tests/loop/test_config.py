import pytest
from folders import Folder

from matloop.errors import InputError
from matloop.stages.campaign import Campaign
from matloop.stages.check import check
from matloop.stages.setup import Setup

GOOD = """
library:
  prototype: perovskite
  sites: {A: [Cs, Rb], B: [Pb], X: [I, Br]}
objectives:
  bulk_modulus: maximize
oracles:
  - {kind: chgnet}
search: {budget: 4}
"""


def load(tmp_path, text, **overrides):
    (tmp_path / "config.yaml").write_text(text)
    return Campaign(Setup.open(tmp_path, overrides=overrides))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("budget", "budgte", ["search", "budgte", "'budget'"]),
        ("objectives", "Objectives", ["'objectives'"]),
        ("Rb", "Rbb", ["library.sites.A", "Rbb"]),
        ("bulk_modulus", "bulk_moduls", ["objectives.bulk_moduls", "'bulk_modulus'"]),
        ("bulk_modulus", "band_gap", ["objectives.band_gap", "espresso"]),
        ("chgnet}", "chgnett}", ["oracles", "'chgnet'"]),
        ("chgnet}", "chgnet, symetry: false}", ["oracles[0]", "'symmetry'"]),
        ("chgnet}", "chgnet}\n  - {kind: chgnet}", ["two are called"]),
        ("chgnet}", "espresso, functional: hse06}", ["single point", "before it"]),
        ("maximize", "{between: [2, 1]}", ["objectives.bulk_modulus", "lower bound"]),
        ("maximize", "{goal: maximize, oracle: chgent}", ["'chgnet'"]),
        ("budget: 4", "budget: 0", ["search.budget", "greater than 0"]),
        ("budget: 4", "budget: 4, budget: 5", ["duplicate key"]),
        ("  prototype", "\tprototype", ["line 3"]),
    ],
)
def test_a_mistake_names_its_place_and_fix(tmp_path, old, new, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, GOOD.replace(old, new))
    assert all(word in str(error.value) for word in words), error.value


def test_yaml_as_people_type_it(tmp_path):
    typed = GOOD.replace("maximize", "Maximise").replace(
        "{kind: chgnet}", "{kind: CHGNet, fmax: 1e-2}"
    )
    config = load(
        tmp_path, "\ufeff" + typed.replace("Rb", "No").replace("\n", "\r\n") + "constraints:\n"
    ).config
    assert config.objectives["bulk_modulus"].goal == "maximize"
    assert config.oracles[0].fmax == 0.01
    assert config.library.sites["A"] == ("Cs", "No")


def test_an_override_replaces_one_setting(tmp_path):
    search = load(tmp_path, GOOD, search={"batch": "2"}).config.search
    assert (search.budget, search.batch) == (4, 2)


def test_the_mlip_relaxes_under_the_constraints_of_the_dft(tmp_path):
    text = GOOD.replace("chgnet}", "chgnet}\n  - {kind: espresso, cell: volume}")
    assert load(tmp_path, text).config.oracles[0].cell == "volume"


def test_a_goal_uses_the_last_oracle_that_gives_it_or_the_one_named(tmp_path):
    text = GOOD.replace("chgnet}", "chgnet}\n  - {kind: espresso}")
    text += "constraints: {formation_energy: {max: 0, oracle: chgnet}}"
    members = load(tmp_path, text).members
    assert [member.required for member in members] == [("formation_energy",), ("bulk_modulus",)]
    assert "formation_energy" not in members[1].wanted  # its references would cost DFT


def test_a_hybrid_that_could_not_relax_a_reference_is_refused_before_any_job(tmp_path, espresso):
    """SSSP's files for Ag and Au are norm-conserving, and that for Cu is not."""
    hybrid = {"kind": "espresso", "functional": "hse06", "ionic": "none"}
    library = {"prototype": "rock_salt", "sites": {"A": ["Ag", "Cu"], "X": "Au"}}
    settings = {"library": library, "objectives": {"band_gap": "maximize"}}
    folder = Folder(tmp_path, settings | {"oracles": ["chgnet", hybrid]})
    check(folder.campaign())
    folder.edit(constraints={"formation_energy": {"max": 0}})
    output = folder.snakemake(ok=False).partition("stopped early")[2]
    assert all(words in output for words in ("not norm-conserving", "References are relaxed"))
    assert not (tmp_path / "cache").exists()
    assert not folder.campaign().setup.ledger.names()
