import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111
from ase.spacegroup import crystal
from ase.units import GPa
from hypothesis import given, settings
from hypothesis import strategies as st
from properties.harness import make, measure, on_paper
from pymatgen.analysis.elasticity import ElasticTensor
from pymatgen.io.ase import AseAtomsAdaptor
from pymatgen.symmetry.analyzer import SpacegroupAnalyzer
from scipy.spatial.transform import Rotation

CELLS = {
    2: [4, 5, 6, 80, 95, 105],
    10: [4, 5, 6, 90, 105, 90],
    47: [4, 5, 6, 90, 90, 90],
    83: [5, 5, 6, 90, 90, 90],
    147: [6, 6, 5, 90, 90, 120],
    164: [6, 6, 5, 90, 90, 120],
    175: [7, 7, 5, 90, 90, 120],
    200: [6, 6, 6, 90, 90, 90],
}


def hooke(stiffness, residual=0.0):
    """Stresses with a second-order term, which central differences must cancel."""

    def respond(request):
        strain = np.array(request.options.get("strain", np.zeros(6)))
        return {"stress": ((stiffness @ strain + 900 * strain**2 + residual) * GPa).tolist()}

    return respond


def cubic(c11, c12, c44):
    stiffness = np.diag([c11 - c12] * 3 + [c44] * 3).astype(float)
    stiffness[:3, :3] += c12
    return stiffness


@settings(max_examples=25)
@given(st.sampled_from(sorted(CELLS)), st.integers(0, 1000), st.booleans())
def test_any_tensor_in_any_axes_is_recovered(group, seed, turned):
    random = np.random.default_rng(seed)
    sites = [(0.11, 0.37, 0.23), (0.41, 0.13, 0.36)]
    atoms = crystal(["Al", "O"], sites, spacegroup=group, cellpar=CELLS[group])
    if turned:
        turn = Rotation.random(random_state=seed).as_matrix()
        atoms.set_cell(atoms.cell @ turn, scale_atoms=True)
    noise = random.normal(size=(6, 6))
    rough = ElasticTensor.from_voigt(20 * noise @ noise.T + 50 * np.eye(6))
    operations = SpacegroupAnalyzer(AseAtomsAdaptor.get_structure(atoms)).get_symmetry_operations(
        True
    )
    tensor = ElasticTensor(np.mean([rough.transform(one) for one in operations], axis=0))
    moduli = {"bulk": tensor.k_vrh, "voigt_bulk": tensor.k_voigt, "shear": tensor.g_vrh}
    for kind, expected in moduli.items():
        name = f"{kind}_modulus"
        values = on_paper(atoms, name, hooke(tensor.voigt))[0].values
        assert values[name] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("atoms", "symmetry", "strains"),
    [(bulk("Si"), True, 2), (bulk("Mg"), True, 4), (bulk("Si"), False, 12)],
)
def test_symmetry_saves_strains_and_all_are_asked_for_at_once(atoms, symmetry, strains):
    oracle = make("espresso", symmetry=symmetry)
    asked = on_paper(atoms, "bulk_modulus", lambda request: None, oracle)[1]
    assert [one.request.task for one in asked] == ["relax"] + ["strain"] * strains


@pytest.mark.parametrize("constants", [(400, 410, 100), (400, 300, -5)])
def test_an_unstable_crystal_fails_however_stiff(constants):
    evaluation = on_paper(bulk("Cu"), "bulk_modulus", hooke(cubic(*constants)))[0]
    assert "elastically unstable" in evaluation.failures["bulk_modulus"]
    assert not evaluation.values


def test_the_voigt_bulk_modulus_takes_two_cells_and_minds_no_shear():
    name, unstable = "voigt_bulk_modulus", hooke(cubic(400, 410, -5))
    evaluation, asked = on_paper(bulk("Cu"), name, unstable, make("espresso", symmetry=False))
    assert evaluation.values[name] == pytest.approx(1220 / 3)
    assert len(asked) == 3
    assert "unstable" in on_paper(bulk("Cu"), name, hooke(cubic(10, -20, 5)))[0].failures[name]


def test_a_cell_held_under_stress_says_so():
    respond = hooke(cubic(160, 120, 70), residual=-5)
    evaluation = on_paper(bulk("Cu"), "bulk_modulus", respond, make("chgnet", cell="fixed"))[0]
    assert evaluation.values["bulk_modulus"] == pytest.approx(400 / 3)
    assert evaluation.notes["residual_stress"] == "5.0 GPa"
    assert evaluation.notes["elastic_tensor"].startswith("C11=160.0 C12=120.0")


def test_a_slab_has_no_moduli():
    slab = fcc111("Cu", (1, 1, 3), vacuum=6, periodic=True)
    evaluation, asked = on_paper(slab, "bulk_modulus", lambda request: None)
    assert "vacuum" in evaluation.failures["bulk_modulus"]
    assert not asked


def perovskite(formula, edge):
    sites = [(0, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0), (0.5, 0, 0.5), (0, 0.5, 0.5)]
    return Atoms(formula, scaled_positions=sites, cell=[edge] * 3, pbc=True)


def test_chgnet_gives_the_pbe_moduli_of_strontium_titanate(tmp_path):
    goals = "bulk_modulus voigt_bulk_modulus shear_modulus"
    (entry,) = measure(tmp_path, perovskite("SrTiO3", 4), goals)
    assert entry.values["voigt_bulk_modulus"] == pytest.approx(170, rel=0.1)
    assert entry.values["bulk_modulus"] == pytest.approx(170, rel=0.1)
    assert entry.values["shear_modulus"] == pytest.approx(108, rel=0.25)


def test_a_cubic_halide_perovskite_is_on_a_saddle_and_rock_salt_is_not(tmp_path):
    structures = [perovskite("RbPbI3", 6.35), bulk("MgO", "rocksalt", a=4.25)]
    saddle, minimum = measure(tmp_path, structures, "distortion_energy")
    assert saddle.values["distortion_energy"] > 0.01
    assert minimum.values["distortion_energy"] < 0.001
