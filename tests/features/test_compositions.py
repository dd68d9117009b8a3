import subprocess
import sys

import numpy as np
import pytest
from features.libraries import library_of, table_of
from hypothesis import given
from hypothesis import strategies as st

from matloop.config.elements import ELEMENTS
from matloop.features import featurise
from matloop.features.cations import as_ions
from matloop.features.compositions import CHUNK, Compositions, in_chunks
from matloop.features.magpie import statistics
from matloop.features.oxidation import Filling
from matloop.library import parse_formula

terms = st.tuples(
    st.sampled_from([*ELEMENTS, "MA", "FA", "(OH)"]),
    st.sampled_from(["", "0", "2", "10", "0.5", "0.250", "1.0", "1/3", ".5", "100"]),
)
formulas = st.lists(terms, max_size=5).map(lambda found: "".join(map("".join, found)) + "S")


@given(st.lists(formulas, min_size=1, max_size=6))
def test_parsing_by_terms_agrees_with_parsing_whole(texts):
    found = Compositions.from_formulas(texts)
    for text, numbers, fractions in zip(texts, found.numbers, found.fractions, strict=True):
        amounts = parse_formula(text)
        read = {ELEMENTS[z - 1]: x for z, x in zip(numbers, fractions, strict=True) if x}
        assert read == pytest.approx({el: n / sum(amounts.values()) for el, n in amounts.items()})


def test_magpie_equals_matminer(tmp_path):
    from matminer.featurizers.composition import ElementProperty
    from pymatgen.core import Composition

    texts = [f"{symbol}2O3" for symbol in ELEMENTS] + list(ELEMENTS[::9])
    texts += ["GaAs", "Ca3(PO4)2", "CH3NH3PbI3", "LiNi0.333Mn0.333Co0.334O2", "CoCrFeMnNi"]
    peer = ElementProperty.from_preset("magpie")
    found = featurise(table_of(tmp_path, formula=texts), ["magpie"])["magpie"]
    expected = [peer.featurize(Composition(text)) for text in texts]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_a_row_does_not_depend_on_its_chunk():
    texts = ["NaCl"] * CHUNK + ["CoCrFeMnNi", "ClNa", "Na2Cl2"]
    block = in_chunks(statistics, Compositions.from_formulas(texts))
    assert (block[-2:] == block[0]).all()


@pytest.mark.parametrize(
    ("formula", "charges"),
    {
        "SrTiO3": {"Sr": 2, "Ti": 4, "O": -2},
        "LaTiO3": {"La": 3, "Ti": 3},
        "CsPbI3": {"Cs": 1, "Pb": 2, "I": -1},
        "BaPbO3": {"Pb": 4},
        "BiFeO3": {"Bi": 3, "Fe": 3},
        "AgNbO3": {"Ag": 1, "Nb": 5},
        "LaTiO2N": {"Ti": 4, "N": -3},
        "Fe3O4": {"Fe": 8 / 3},
        "LiFePO4": {"Fe": 2, "P": 5},
        "BaSO4": {"S": 6},
        "Na2O2": {"O": -1},
        "MAPbI3": {"Pb": 2, "I": -1},
        "(CH5N2)2SnI6": {"Sn": 4},
        "(C4H9NH3)2(CH3NH3)Pb2I7": {"Pb": 2, "I": -1},
        "NH4MnF3": {"Mn": 2},
        "NaOH": {"H": 1, "O": -2},
        "CdTe": {"Cd": 2, "Te": -2},
        "LiH": {"H": -1},
        "GaAs": {"Ga": 3, "As": -3},
        "NiAl": {"Ni": 0, "Al": 0},
    }.items(),
)
def test_textbook_oxidation_states(formula, charges):
    numbers = np.array([[ELEMENTS.index(symbol) + 1 for symbol in charges]])
    found = Filling.of(as_ions(Compositions.from_formulas([formula]))).ions(numbers).charge
    assert found[0] == pytest.approx(list(charges.values()), abs=1e-6)


@pytest.mark.parametrize(
    "formula",
    ["MAPbI3", "CH3NH3PbI3", "CH6I3NPb", "[HC(NH2)2]0.5Cs0.5PbI3", "C(NH2)3PbI3", "NH4PbI3"],
)
def test_a_cation_is_found_however_it_is_spelt(tmp_path, formula):
    blocks = featurise(table_of(tmp_path, formula=["CsPbI3", formula]), ["ions"])
    for caesium, hybrid in blocks.values():
        np.testing.assert_allclose(hybrid, caesium, atol=1e-6)


@pytest.mark.parametrize(
    "formula", ["NaNH2", "Co(NH3)6Cl3", "K4Fe(CN)6·3H2O", "Ca(NO3)2·4H2O", "NaHCO3", "LiH"]
)
def test_other_compounds_of_hydrogen_hold_no_such_cation(formula):
    compound = Compositions.from_formulas([formula])
    assert (as_ions(compound).numbers == compound.numbers).all()


def test_formulas_of_one_pattern_have_the_sites_of_their_prototype(tmp_path):
    occupants = {"A": ["Cs", "MA", "Sr"], "B": ["Sr", "Pb0.25Sn0.75", "Ge"], "X": ["I2Br1", "Cl"]}
    occupants["B"] += ["Ca", "Ti", "Mn", "Mg", "Ba"]
    named = library_of(prototype="perovskite", sites=occupants)
    spelt = named.table.formula.str.replace("MA", "(CH3NH3)")
    assert "Sr2Cl3" in set(spelt)
    found = featurise(table_of(tmp_path, formula=spelt), ["auto"])
    for name, block in featurise(named, ["sites"]).items():
        np.testing.assert_allclose(found[name], block, rtol=1e-4, atol=1e-4)


def test_rounded_amounts_spill_on_to_no_other_site(tmp_path):
    library = table_of(tmp_path, formula=["SrTiO3", "Ca0.33Sr0.33Ba0.33TiO3", "CaTiF3"])
    _, titanium, _ = np.hsplit(featurise(library, ["sites"])["sites"], 3)
    assert not np.ptp(titanium, axis=0).any()


@pytest.mark.parametrize(
    "texts", [["NaCl", "TiO2", "Al2O3"], ["AlNi", "NiTi", "AlTi"], ["Fe", "Ni"], ["NaCl", "KCl"]]
)
def test_formulas_whose_order_tells_nothing_have_no_sites(tmp_path, texts):
    assert "sites" not in featurise(table_of(tmp_path, formula=texts), ["auto"])


@given(formulas)
def test_charges_sum_to_zero(text):
    compound = Compositions.from_formulas([text])
    charges = Filling.of(compound).ions(compound.numbers).charge
    assert compound.mean(charges) == pytest.approx(0, abs=1e-5)


def test_the_ionic_gap_orders_known_oxides():
    """Measured: ReO3 is a metal, and the gaps of WO3, SrTiO3, SrZrO3 and MgO rise in turn."""
    filling = Filling.of(Compositions.from_formulas(["WO3", "SrZrO3", "MgO", "ReO3", "SrTiO3"]))
    tungstate, zirconate, magnesia, metal, titanate = filling.full - filling.empty
    assert metal < min(tungstate, titanate) <= max(tungstate, titanate) < min(zirconate, magnesia)


def test_formulas_need_no_slow_imports(tmp_path):
    table_of(tmp_path, formula=["NaCl", "MgO"])
    code = """
import sys
from matloop.config.library import LibraryConfig
from matloop.features import featurise
from matloop.library import load_library
config = LibraryConfig(table="t.csv", inputs=["formula"])
assert featurise(load_library(config), ["auto"])
assert not {"matminer", "pymatgen", "torch", "rdkit", "dscribe"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_every_element_gives_finite_features():
    blocks = featurise(
        library_of(prototype="rock_salt", sites={"A": ELEMENTS[2:94], "X": ["H", "He", "F"]}),
        ["auto"],
    )
    assert all(np.isfinite(block).all() and block.dtype == np.float32 for block in blocks.values())
