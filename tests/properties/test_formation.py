import subprocess
import sys

import numpy as np
import pytest
import spglib
from ase.build import bulk
from ase.data import chemical_symbols, covalent_radii
from ase.neighborlist import neighbor_list
from properties.harness import make, measure, on_paper, origin, per_atom

from matloop.properties.references import element, solid, solids
from matloop.store.keys import digest
from matloop.store.structures import structure_key

MGO = bulk("MgO", "rocksalt", a=4.2)
ENERGIES = per_atom({"MgO": -6.0, "Mg": -1.6, "O": -5.0})


def test_every_element_of_chgnet_and_sssp_has_a_reference():
    wanted = set(chemical_symbols[1:95]) - {"At", "Fr"}
    for oracle in (make("chgnet"), make("espresso")):
        assert all(set(element(symbol, oracle).structure.symbols) == {symbol} for symbol in wanted)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_solids_have_their_space_groups_and_no_overlaps():
    for symbol, entry in solids().items():
        atoms = solid(symbol).structure
        kinds = atoms.get_initial_magnetic_moments() < 0
        cell = (atoms.cell.array, atoms.get_scaled_positions(), kinds.astype(int))
        assert spglib.get_symmetry_dataset(cell, 1e-3).number == entry["group"], symbol
        assert len(spglib.find_primitive(cell, 1e-3)[2]) == len(atoms), symbol
        shortest = neighbor_list("d", atoms, 5.5).min()
        assert shortest > 1.3 * covalent_radii[atoms.numbers[0]], symbol


def test_the_references_keep_their_keys():
    """A change here makes every user's DFT references run again."""
    oracle = make("espresso")
    keys = [structure_key(element(one, oracle).structure) for one in chemical_symbols[1:85]]
    assert digest(keys) == "1ce5a2d900ff8337b7a508396c3593d9"


@pytest.mark.parametrize(
    ("symbol", "total", "polarised"),
    [("O", 2, True), ("N", 0, False), ("Cr", 0, True), ("Fe", 2.5, True), ("Ti", 0, False)],
)
def test_references_start_in_their_magnetic_ground_states(symbol, total, polarised):
    moments = element(symbol, make("espresso")).structure.arrays["initial_magmoms"]
    assert (moments.sum(), moments.any()) == (total, polarised)


def test_formation_energy_and_what_it_asks_for():
    evaluation, asked = on_paper(MGO, "formation_energy", ENERGIES, make("espresso"))
    assert evaluation.values["formation_energy"] == pytest.approx(-2.7)
    assert [one.shared for one in asked] == [True, True, False]


def test_everything_is_asked_for_at_once():
    evaluation, asked = on_paper(MGO, "formation_energy", lambda request: None)
    assert evaluation.pending
    assert len(asked) == 3


def test_references_are_free_and_magnetic_whatever_holds_the_candidates():
    def references(**settings):
        asked = on_paper(MGO, "formation_energy", ENERGIES, make("espresso", **settings))[1]
        return [one.request.key for one in asked if one.shared]

    assert references(magnetic=False, cell="fixed", symmetry=False, ionic="none") == references()


def test_a_metal_is_computed_at_the_cutoffs_of_its_oxide():
    oracle = make("espresso")
    metal = on_paper(MGO, "formation_energy", ENERGIES, oracle)[1][0].request
    assert metal.method == oracle.method(["Mg"], ["Mg", "O"]) != oracle.method(["Mg"], ["Mg"])


def test_a_failed_reference_is_named():
    respond = per_atom({"MgO": -6.0, "Mg": "no SCF", "O": -5.0})
    failures = on_paper(MGO, "formation_energy", respond)[0].failures
    assert failures == {"formation_energy": "reference Mg2: no SCF"}


def test_mp2020_is_added_to_vasp_mp_alone():
    def respond(request):
        oxide = len(set(origin(request).symbols)) == 2
        provenance = {
            "run_type": "GGA+U" if oxide else "GGA",
            "hubbards": {"Ni": 6.2} if oxide else {},
        }
        return {"energy": 0.0, "provenance": provenance}

    def formed(oracle):
        nio = bulk("NiO", "rocksalt", a=4.2)
        return on_paper(nio, "formation_energy", respond, oracle)[0].values["formation_energy"]

    assert formed(make("vasp", protocol="mp")) == pytest.approx((-0.687 - 2.541) / 2)
    assert formed(make("vasp")) == formed(make("chgnet")) == 0


def test_an_alloy_has_the_mean_and_spread_of_its_orderings():
    cells = [bulk("Cu", "sc", a=edge) for edge in (2, 3)]
    values = on_paper(cells, "volume_per_atom", lambda request: {"energy": 0})[0].values
    assert values["volume_per_atom"] == pytest.approx(17.5)
    assert values["volume_per_atom_spread"] == pytest.approx(np.std([8, 27], ddof=1))


@pytest.mark.parametrize(
    ("moments", "order"),
    [([5, 5], "ferromagnetic"), ([5, -5], "antiferromagnetic"), ([5, -3], "ferrimagnetic")],
)
def test_the_magnetic_order_that_was_tried_is_noted(moments, order):
    answer = {"energy": 0, "provenance": {"starting_moments": moments}}
    notes = on_paper(MGO, "energy_per_atom", lambda request: answer)[0].notes
    assert notes["magnetic_order"] == f"started {order}"


def test_chgnet_agrees_with_the_materials_project(tmp_path):
    structures = [MGO, bulk("NaCl", "rocksalt", a=5.6), bulk("Fe")]
    oxide, salt, iron = measure(tmp_path, structures, "formation_energy magnetisation")
    assert oxide.values["formation_energy"] == pytest.approx(-3.05, abs=0.06)
    assert salt.values["formation_energy"] == pytest.approx(-2.10, abs=0.1)
    assert iron.values["formation_energy"] == pytest.approx(0, abs=0.002)
    assert iron.values["magnetisation"] == pytest.approx(2.2, abs=0.25)
    assert oxide.values["magnetisation"] < 0.05


def test_loading_the_recipes_imports_nothing_heavy():
    code = """
import sys
from matloop.config.properties import PropertiesConfig
from matloop.properties import load_recipes
load_recipes(PropertiesConfig())
sys.exit(" ".join({"torch", "pymatgen", "pandas"} & set(sys.modules)) or None)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_dft_starts_an_element_from_its_own_minimum_and_a_candidate_from_the_mlips():
    """CHGNet pulls the layers of arsenic and phosphorus apart."""
    gaas = bulk("GaAs", "zincblende", a=5.7)
    asked = on_paper(gaas, "formation_energy", lambda _: None, make("espresso"), make("chgnet"))[1]
    guesses = [bool(one.request.guess) for one in asked if one.oracle.rule == "dft"]
    assert guesses == [False, False, True]


@pytest.mark.parametrize(
    ("given", "expected"),
    [(None, 3), ([5, -5], 1), ([-5, 0], 3), ([0.01, -0.01], 3), (np.eye(3)[:2], 5**0.5)],
)
def test_chgnets_moments_take_their_signs_from_the_library(given, expected):
    alloy = bulk("FeCo", "cesiumchloride", a=2.85)
    alloy.set_initial_magnetic_moments(given)
    values = on_paper(alloy, "magnetisation", lambda request: {"magmoms": [4, 2]})[0].values
    assert values["magnetisation"] == pytest.approx(expected)
