import pickle
from collections import Counter

import numpy as np
import pytest
import spglib
from ase.build import bulk, fcc111
from ase.constraints import FixAtoms, FixBondLength
from hypothesis import given
from hypothesis import strategies as st

from matloop.config.sites import SITES
from matloop.errors import InputError
from matloop.library import parse_formula
from matloop.library.alloys import nearest_counts
from matloop.store.structures import structure_key

pytestmark = pytest.mark.filterwarnings("ignore:Set OLD_ERROR_HANDLING")

# Formula, space group, and the measured volume of a formula unit (Å³).
CRYSTALS = [
    ("perovskite", "Sr Ti O", "SrTiO3", 221, 3.905**3),
    ("perovskite", "Cs Pb I", "CsPbI3", 221, 6.29**3),
    ("perovskite", "MA Pb I", "MAPbI3", 160, 6.31**3),
    ("perovskite", "FA Pb Br", "FAPbBr3", 25, 5.99**3),
    ("tilted_perovskite", "Ca Ti O", "CaTiO3", 62, 5.44 * 7.64 * 5.38 / 4),
    ("tilted_perovskite", "MA Pb I", "MAPbI3", 62, 8.84 * 12.58 * 8.56 / 4),
    ("tilted_perovskite", "FA Pb I", "FAPbI3", 62, 6.36**3),
    ("double_perovskite", "Cs Cs Ag Bi Br", "Cs2AgBiBr6", 225, 11.27**3 / 4),
    ("rock_salt", "Na Cl", "NaCl", 225, 5.64**3 / 4),
    ("zinc_blende", "Ga As", "GaAs", 216, 5.653**3 / 4),
    ("zinc_blende", "Si Si", "Si2", 227, 5.431**3 / 4),
    ("wurtzite", "Ga N", "GaN", 186, 3.189**2 * 5.185 * 0.75**0.5 / 2),
    ("spinel", "Mg Al O", "MgAl2O4", 227, 8.083**3 / 8),
    ("half_heusler", "Ti Ni Sn", "TiNiSn", 216, 5.93**3 / 4),
    ("full_heusler", "Co Mn Si", "Co2MnSi", 225, 5.654**3 / 4),
]


def space_group(atoms):
    cell = (atoms.cell.array, atoms.get_scaled_positions(), atoms.numbers)
    return spglib.get_symmetry_dataset(cell, symprec=1e-5).number


def neighbours(atoms, centre, element, count):
    """Distances from the first `centre` atom to its nearest `element` atoms."""
    large = atoms.repeat(3)
    others = np.flatnonzero(large.symbols == element)
    return np.sort(large.get_distances(large.symbols.index(centre), others, mic=True))[:count]


def one(load, prototype, occupants):
    return load(
        prototype=prototype, sites=dict(zip(SITES[prototype], occupants.split(), strict=True))
    )


@pytest.mark.parametrize(("prototype", "occupants", "formula", "group", "volume"), CRYSTALS)
def test_known_crystals(load, prototype, occupants, formula, group, volume):
    library = one(load, prototype, occupants)
    (atoms,) = library.structures(0)
    amounts = parse_formula(formula)
    units = len(atoms) / sum(amounts.values())
    assert library.table.id[0] == library.table.formula[0] == formula
    assert atoms.symbols.formula.count() == {e: n * units for e, n in amounts.items()}
    assert library.atom_counts[0] == len(atoms)
    assert library.elements == tuple(sorted(amounts))
    assert space_group(atoms) == group
    assert (atoms.cell.volume / units / volume) ** (1 / 3) == pytest.approx(1.01, abs=0.04)


@pytest.mark.parametrize(
    ("prototype", "occupants", "centre", "ligand", "coordination"),
    [
        ("spinel", "Mg Al O", "Mg", "O", 4),
        ("spinel", "Mg Al O", "Al", "O", 6),
        ("tilted_perovskite", "Ca Ti O", "Ti", "O", 6),
        ("double_perovskite", "Cs Cs Ag Bi Br", "Bi", "Br", 6),
        ("double_perovskite", "Cs Cs Ag Bi Br", "Cs", "Br", 12),
        ("half_heusler", "Ti Ni Sn", "Ti", "Sn", 6),
        ("wurtzite", "Ga N", "Ga", "N", 4),
    ],
)
def test_coordination(load, prototype, occupants, centre, ligand, coordination):
    (atoms,) = one(load, prototype, occupants).structures(0)
    distances = neighbours(atoms, centre, ligand, 20)
    assert (distances < 1.05 * distances[0]).sum() == coordination


@pytest.mark.parametrize("prototype", ["perovskite", "tilted_perovskite"])
@pytest.mark.parametrize(("cation", "bond"), [("MA", 1.49), ("FA", 1.31)])
def test_a_molecule_is_whole_and_clear_of_its_cage(load, prototype, cation, bond):
    (atoms,) = one(load, prototype, f"{cation} Pb I").structures(0)
    distances = atoms.get_all_distances(mic=True)
    hydrogen, symbols = atoms.symbols == "H", np.array(atoms.symbols)
    assert neighbours(atoms, "C", "N", 1) == pytest.approx(bond, abs=0.01)
    bonds = distances[hydrogen][:, np.isin(symbols, ["C", "N"])].min(axis=1)
    assert bonds == pytest.approx(1.06, abs=0.05)
    assert distances[hydrogen][:, symbols == "I"].min() > 2.2


def test_equivalent_substitutions_are_one_candidate_with_one_structure(load):
    def double(b1, b2):
        return load(prototype="double_perovskite", sites={"A": "Cs", "B": b1, "B'": b2, "X": "Br"})

    both = double(["Ag", "Bi", "Ag"], ["Ag", "Bi"])
    assert list(both.table.id) == ["Cs2Ag2Br6", "Cs2AgBiBr6", "Cs2Bi2Br6"]
    swapped = double("Bi", "Ag").candidate(0)
    assert (swapped.key, swapped.geometries) == (both.table.key[1], both.candidate(1).geometries)


def test_swapping_a_and_b_makes_another_perovskite(load):
    library = load(prototype="perovskite", sites={"A": ["Sr", "Ti"], "B": ["Sr", "Ti"], "X": "O"})
    assert library.table.key.nunique() == 4


def test_charge_neutrality(load):
    sites = {"A": ["K", "Sr", "Y", "MA"], "B": ["Mg", "Al", "Hf"], "X": ["O", "F"]}
    library = load(prototype="perovskite", sites=sites, charge_neutral=True)
    assert set(library.table.id) == {"KMgF3", "MAMgF3", "SrHfO3", "YAlO3"}
    with pytest.raises(InputError, match="neutral"):
        load(prototype="rock_salt", sites={"A": "Na", "X": "O"}, charge_neutral=True)


def test_released_keys_and_structures_never_change(load):
    """Other values orphan every user's ledger and cache."""
    library = load(prototype="perovskite", sites={"A": "MA", "B": ["Pb", "Pb0.5Sn0.5"], "X": "I"})
    found = [library.table.key[row] + structure_key(library.structures(row)[-1]) for row in (0, 1)]
    assert found == [
        "c756f8bbb232a2e117df5a6b7a86cbb252097789b52b70efdf534aee91567200",
        "a0e76cdbadcafdf43b85efba77ed8ebaac3f6dc4834f46ef83845c0f2512732e",
    ]


def test_an_alloy_has_orderings_at_the_nearest_composition(load):
    sites = {
        "A": "Cs",
        "B": ["Pb0.6Sn0.4", "Sn0.375Pb0.625", "Pb0.9Sn0.1", "Pb0.99Sn0.01"],
        "X": "I",
    }
    library = pickle.loads(pickle.dumps(load(prototype="perovskite", sites=sites, orderings=8)))
    assert list(library.table.id) == ["CsPb0.625Sn0.375I3", "CsPb0.875Sn0.125I3", "CsPbI3"]
    assert list(library.atom_counts) == [40, 40, 5]
    drawn = library.structures(0)
    assert [atoms.get_chemical_formula() for atoms in drawn] == ["Cs8I24Pb5Sn3"] * 8
    # Three corners of a cube can be chosen in three ways, and one corner in only one.
    # Of the 56 choices, those three ways make up 24, 24 and 8.
    assert sorted(Counter(map(structure_key, drawn)).values()) in ([1, 3, 4], [2, 3, 3])
    assert len(library.structures(1)) == 1


def test_fractions_as_the_search_variables(load):
    sites = {"A": "Cs", "B": "Pb(1-x)Sn(x)", "X": "I"}
    library = load(prototype="perovskite", sites=sites)
    assert list(library.inputs.x) == [n / 8 for n in range(9)]
    assert [library.structures(n)[0].symbols.count("Sn") for n in range(8)] == list(range(8))
    assert [len(library.structures(n)) for n in range(9)] == [1, 1, 3, 3, 3, 3, 3, 1, 1]
    assert library.table.key[0] == one(load, "perovskite", "Cs Pb I").table.key[0]
    assert list(load(prototype="perovskite", sites=sites, fractions={"x": 0.3}).inputs.x) == [0.25]
    halides = load(prototype="perovskite", sites={"A": "Cs", "B": "Pb", "X": "I(3-x)Br(x)"})
    assert list(halides.inputs.x) == [n / 8 for n in range(25)]
    assert halides.table.id[6] == "CsPbI2.25Br0.75"
    ternary = load(prototype="rock_salt", sites={"A": "Mg(1-x-y)Ca(x)Sr(y)", "X": "O"})
    assert len(ternary) == 9 * 10 / 2


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=5), st.integers(1, 64))
def test_counts_fill_the_site_and_are_near(weights, positions):
    shares = {str(number): weight / sum(weights) for number, weight in enumerate(weights)}
    counts = nearest_counts(shares, positions)
    assert sum(counts.values()) == positions
    assert all(abs(counts.get(name, 0) - share * positions) < 1 for name, share in shares.items())


def test_a_slab_as_the_template_keeps_its_fixed_atoms(load, tmp_path):
    slab = fcc111("Pt", (1, 1, 4), a=3.92, vacuum=8, periodic=True)
    slab.symbols[3] = "Pd"
    slab.set_constraint(FixAtoms([0, 1]))
    slab.write(tmp_path / "slab.vasp")
    sites = {"Pt": ["Pt", "Cu"], "Pd": ["Pd", "Cu", "Pd0.5Cu0.5"]}
    library = load(prototype=tmp_path / "slab.vasp", sites=sites, supercell=(2, 1, 1))
    built = {name: library.structures(row)[0] for row, name in enumerate(library.table.id)}
    assert structure_key(built["Pt3Pd"]) == structure_key(slab)
    assert built["Cu4"].cell[0, 0] * 2**0.5 == pytest.approx(3.615, rel=0.025)
    alloy = built["Pt3Pd0.5Cu0.5"]
    assert sorted(alloy.constraints[0].index) == sorted(np.argsort(alloy.positions[:, 2])[:4])
    with pytest.raises(InputError, match="holds no Au"):
        load(prototype=tmp_path / "slab.vasp", sites={"Au": "Cu"})


def test_a_template_cannot_pass_on_a_fixed_bond(load, tmp_path):
    salt = bulk("NaCl", "rocksalt", a=5.64)
    salt.set_constraint(FixBondLength(0, 1))
    salt.write(tmp_path / "salt.traj")
    with pytest.raises(InputError, match="remove the FixBondLengths"):
        load(prototype=tmp_path / "salt.traj", sites={"Na": "K"})


def test_a_template_passes_on_its_magnetic_order(load, tmp_path):
    oxide = bulk("NiO", "rocksalt", a=4.18).repeat((2, 1, 1))
    oxide.set_initial_magnetic_moments([2, 0, -2, 0])
    oxide.write(tmp_path / "NiO.extxyz")
    sites = {"Ni": ["Mn", "Mg", "Na"]}
    library = load(prototype=tmp_path / "NiO.extxyz", sites=sites, charge_neutral=True)
    moments = [candidate.geometries[0]["magmoms"] for candidate in map(library.candidate, (0, 1))]
    assert list(library.table.id) == ["MnO", "MgO"]
    assert moments == [[2, 0, -2, 0], [0, 0, 0, 0]]
