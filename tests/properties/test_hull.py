from functools import cache
from importlib.resources import files

import pytest
from ase import Atoms
from ase.io import write
from hypothesis import given, settings
from hypothesis import strategies as st
from monty.serialization import dumpfn, loadfn
from properties.harness import make, measure, on_paper, origin, per_atom, recipes
from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram
from pymatgen.entries.compatibility import MaterialsProject2020Compatibility
from pymatgen.entries.computed_entries import ComputedEntry, ComputedStructureEntry
from pymatgen.io.ase import AseAtomsAdaptor

from matloop.errors import InputError
from matloop.oracles.dft.start import first_step
from matloop.oracles.protocol import Work

NAME = "energy_above_hull"
GGA = {"run_type": "GGA"}
ROUGH = {"Mg": 0, "Si": 0, "Mg2Si": -0.3, "Mg3Si": -0.2, "MgSi2": -0.12, "MgSi3": 0.4, "MgSi": 0}


def cell(formula, spacing=2.7):
    atoms = Atoms(formula, pbc=True)
    atoms.set_cell([spacing * len(atoms), spacing, spacing])
    atoms.positions[:, 0] = [spacing * index for index in range(len(atoms))]
    return atoms


@cache
def materials_project(corrected=True):
    """The real entries to which pymatgen fits its corrections."""
    entries = loadfn(files("pymatgen.analysis.compatibility") / "calc_compounds.json.gz").values()
    entries = [one for one in entries if one.composition.chemical_system_set <= {"Li", "Fe", "O"}]
    if corrected:
        return MaterialsProject2020Compatibility(check_potcar=False).process_entries(entries)
    return entries


def from_entries(folder, entries, **options):
    dumpfn(entries, folder / "entries.json.gz")
    return {"hull": {"entries": folder / "entries.json.gz", **options}}


def from_structures(folder, formulas, **options):
    write(folder / "phases.extxyz", [cell(formula) for formula in formulas])
    return {"hull": {"structures": folder / "phases.extxyz", **options}}


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    return from_entries(tmp_path_factory.mktemp("mp"), materials_project())


@settings(max_examples=20)
@given(st.integers(0, 4), st.integers(1, 4), st.integers(1, 6), st.floats(-8, -4))
def test_the_signed_energy_is_pymatgens(download, li, fe, o, energy):
    atoms = cell(f"Li{li}Fe{fe}O{o}")
    total = energy * len(atoms)
    evaluation, asked = on_paper(atoms, NAME, lambda request: {"energy": total}, **download)
    products, expected = PhaseDiagram(materials_project()).get_decomp_and_e_above_hull(
        PDEntry(atoms.get_chemical_formula(), total), allow_negative=True
    )
    assert evaluation.values[NAME] == pytest.approx(expected, abs=1e-6)
    assert all(f"({one.entry_id})" in evaluation.notes["decomposition"] for one in products)
    assert len(asked) == 1


@pytest.mark.parametrize("oracle", [make("espresso"), make("vasp"), make("chgnet", model="r2scan")])
def test_energies_of_another_scale_are_refused(download, oracle):
    with pytest.raises(InputError, match="not on their MP2020 scale"):
        recipes(**download)[NAME].check(oracle, ["Fe", "O"])


def test_vasp_with_the_mp_protocol_may_compare_directly(download):
    def respond(request):
        return {"energy": -14.0, "provenance": {"run_type": "GGA", "hubbards": {}}}

    def above(oracle):
        return on_paper(cell("Li2O"), NAME, respond, oracle, **download)[0].values[NAME]

    corrected = above(make("vasp", protocol="mp"))
    assert corrected - above(make("chgnet")) == pytest.approx(-0.687 / 3)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (lambda: materials_project(corrected=False), "lacks the MP2020 corrections"),
        (lambda: [ComputedEntry({"Fe2+": 1, "O2-": 1}, -9, parameters=GGA)], "lacks the MP2020"),
        (lambda: [ComputedEntry("FeO", -9, parameters={"run_type": "R2SCAN"})], "is R2SCAN"),
        (lambda: [ComputedEntry("FeS", -9, parameters=GGA)], "every entry lacks"),
        (lambda: [PDEntry("FeO", -9)], "does not name its method"),
        (lambda: [one for one in materials_project() if one.is_element], "elements alone"),
        (lambda: [one for one in materials_project() if one.name != "O2"], "no entry for O, S"),
        (lambda: [PDEntry("NaCl", -9)], "no compound of the library's elements"),
        (list, "has no compound"),
        (lambda: [{"formula": "FeO"}], "not a list of pymatgen entries"),
        (lambda: [{"composition": {"Xx": 1, "O": 1}, "energy": 0}], "not a list of pymatgen"),
        (lambda: [PDEntry("FeO", float("nan"))], "not a list of pymatgen entries"),
    ],
)
def test_bad_entries_are_refused_before_any_job(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        recipes(**from_entries(tmp_path, entries()))[NAME].check(make("chgnet"), ["Fe", "O", "S"])


def test_a_goal_without_its_options_is_refused():
    with pytest.raises(InputError, match="add hull: "):
        recipes()[NAME].check(make("chgnet"), ["Fe", "O"])


def test_a_user_may_vouch_for_bare_entries(tmp_path):
    entries = [PDEntry("Mg", -1), PDEntry("Si", -5), PDEntry("MgSi", -7)]
    options = from_entries(tmp_path, entries, energies="mp2020")
    evaluation = on_paper(cell("Mg3Si"), NAME, per_atom({"Mg3Si": -2.0}), **options)[0]
    assert evaluation.values[NAME] == pytest.approx(0.25)


def test_a_candidate_whose_own_system_has_no_compound_fails(tmp_path):
    options = from_structures(tmp_path, ["Mg2Si"])
    entries = measure(tmp_path, [cell("MgSi"), cell("MgAl")], NAME, **options)
    assert [entry.reason for entry in entries] == ["", "the hull has no compound of Al-Mg"]


def two_oracles(rough, exact):
    def respond(request):
        return per_atom(rough if request.method["code"] == "chgnet" else exact)(request)

    return respond


def recomputed(asked):
    dft = [origin(one.request) for one in asked if one.oracle.rule == "dft" and one.shared]
    return {atoms.get_chemical_formula("metal", empirical=True) for atoms in dft}


def test_dft_recomputes_only_the_phases_that_could_matter(tmp_path):
    options = from_structures(tmp_path, ["Mg2Si", "Mg3Si", "MgSi2", "MgSi3"])
    exact = {name: energy - 10 for name, energy in (ROUGH | {"MgSi2": -0.2}).items()}
    evaluation, asked = on_paper(
        cell("MgSi"), NAME, two_oracles(ROUGH, exact), make("espresso"), make("chgnet"), **options
    )
    assert evaluation.values[NAME] == pytest.approx(0.25)
    assert recomputed(asked) == {"Mg2Si", "MgSi2", "Si"}


@pytest.mark.parametrize("mlip", [make("chgnet"), None])
def test_dft_takes_the_structures_of_entries_and_never_their_energies(tmp_path, mlip):
    entries = [
        ComputedStructureEntry(
            AseAtomsAdaptor.get_structure(cell(name)),
            ROUGH[name] * len(cell(name)),
            parameters=GGA,
        )
        for name in ("Mg", "Si", "Mg2Si", "MgSi3")
    ]
    exact = {"MgSi": 1, "Mg2Si": -4, "Si": 0}
    evaluation, asked = on_paper(
        cell("MgSi"), NAME, two_oracles(ROUGH, exact), make("espresso"), mlip,
        **from_entries(tmp_path, entries, energies="mp2020"),
    )  # fmt: skip
    assert evaluation.values[NAME] == pytest.approx(4)
    assert evaluation.notes["decomposition"] == "0.750 Mg2Si + 0.250 Si"
    assert recomputed(asked) == {"Mg2Si", "Si"}


def test_a_phase_that_fails_is_never_dropped_in_silence(tmp_path):
    options = from_structures(tmp_path, ["Mg2Si", "MgSi3"])
    broken = ROUGH | {"MgSi3": "collapsed"}
    by_mlip = on_paper(cell("MgSi"), NAME, per_atom(broken), **options)[0]
    assert "MgSi3" in by_mlip.notes["hull_without"]
    by_dft = on_paper(
        cell("MgSi"), NAME, two_oracles(broken, broken), make("espresso"), make("chgnet"), **options
    )[0]
    assert by_dft.failures[NAME] == "reference MgSi3: collapsed"


def test_dft_recomputes_every_phase_if_the_mlip_lacks_an_element(tmp_path):
    options = from_structures(tmp_path, ["Mg2Si"])
    blind = dict.fromkeys(ROUGH, "not trained on Si") | {"Mg": 0}
    evaluation = on_paper(
        cell("MgSi"), NAME, two_oracles(blind, ROUGH), make("espresso"), make("chgnet"), **options
    )[0]
    assert evaluation.values[NAME] == pytest.approx(0.75 * 0.3)


def test_a_low_spin_compound_starts_alike_as_a_candidate_and_as_an_entry(tmp_path):
    def respond(request):
        symbols = origin(request).symbols
        return {"energy": -float(len(set(symbols))), "magmoms": [0.1] * len(symbols)}

    oxide, oracle = cell("CoO2"), make("espresso")
    entry = ComputedStructureEntry(AseAtomsAdaptor.get_structure(cell("CoO2", 2.6)), -9)
    options = from_entries(tmp_path, [entry])
    asked = on_paper(oxide, NAME, respond, oracle, make("chgnet"), **options)[1]
    done = {one.request.key: one for one in asked}
    candidate, phase = (
        one.request for one in asked if one.oracle is oracle and len(one.structure) == 3
    )
    assert phase.guess.task == "single_point"  # the MLIP leaves its geometry alone
    for request in (candidate, phase):
        guess = done[request.guess.key].result
        step = first_step(oracle.config, Work(request, guess.structure, tmp_path, guess=guess))
        assert step.atoms.get_initial_magnetic_moments().tolist() == [0.6, 0, 0]
