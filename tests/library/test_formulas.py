import pytest
from ase import Atoms
from hypothesis import given
from hypothesis import strategies as st

from matloop.config.elements import ELEMENTS, shares
from matloop.errors import InputError
from matloop.library import parse_formula
from matloop.library.formulas import reduced_formula


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NaN", {"Na": 1, "N": 1}),
        ("No", {"No": 1}),
        ("MAPbI3", {"C": 1, "N": 1, "H": 6, "Pb": 1, "I": 3}),
        ("FAPbI₃", {"C": 1, "N": 2, "H": 5, "Pb": 1, "I": 3}),
        ("FAl", {"F": 1, "Al": 1}),
        ("FA0.5Cs0.5I", {"C": 0.5, "N": 1, "H": 2.5, "Cs": 0.5, "I": 1}),
        ("K4[Fe(CN)6]", {"K": 4, "Fe": 1, "C": 6, "N": 6}),
        ("LiNi1/2Mn½O2", {"Li": 1, "Ni": 0.5, "Mn": 0.5, "O": 2}),
        ("Fe₀.₉₅O", {"Fe": 0.95, "O": 1}),
        ("Fe³⁺₂O₃", {"Fe": 2, "O": 3}),
        ("CuSO4·5H2O", {"Cu": 1, "S": 1, "O": 9, "H": 10}),
        ("CaSO4·0.5H2O", {"Ca": 1, "S": 1, "O": 4.5, "H": 1}),
        ("CsPb(I)3", {"Cs": 1, "Pb": 1, "I": 3}),
        ("C15 H24 O2", {"C": 15, "H": 24, "O": 2}),
        ("CsPb1Sn0I3", {"Cs": 1, "Pb": 1, "I": 3}),
    ],
)
def test_formula(text, expected):
    assert parse_formula(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", ["", "nan", "Xx2", "Ca(OH2", "Ca(OH]2", "Fe3+", "YBa2Cu3O7-x", "H1/0", "Fe1.2.3"]
)
def test_what_is_no_formula_is_refused(text):
    with pytest.raises(InputError, match="formula"):
        parse_formula(text)


@pytest.mark.parametrize("text", ["Fe(III)Cl3", "Cu(I)Cl", "Mn(IV)O2", "CuSO4.5H2O", "NaCl.2H2O"])
def test_what_would_be_read_as_another_compound_is_refused(text):
    with pytest.raises(InputError, match=r"oxidation state|hydrate"):
        parse_formula(text)


@given(
    st.dictionaries(st.sampled_from(ELEMENTS), st.integers(1, 99), min_size=1), st.integers(1, 9)
)
def test_brackets_multiply(amounts, times):
    text = "".join(f"{element}{amount}" for element, amount in amounts.items())
    assert parse_formula(f"({text}){times}") == {e: n * times for e, n in amounts.items()}


@pytest.mark.parametrize("formula", ["LiFePO4", "LaAlO3", "CsPbI3", "NH3", "H2O", "TiNiSn", "SiC"])
def test_formulas_are_written_in_the_usual_order(formula):
    assert reduced_formula(sorted(Atoms(formula).numbers.tolist() * 2)) == formula


def test_shares_of_a_site():
    assert shares("O2N") == pytest.approx({"O": 2 / 3, "N": 1 / 3})
    assert shares("Cs(1-x-y)MA(x)FA(y)", x=0.25, y=0.5) == {"Cs": 0.25, "MA": 0.25, "FA": 0.5}
    assert shares("I(3-3x)Br(3x)", x=0.25) == {"I": 0.75, "Br": 0.25}
