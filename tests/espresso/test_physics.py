"""The real pw.x against known physics."""

import shutil

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc100
from ase.constraints import FixAtoms
from ase.units import GPa


def test_silicons_gap_with_defaults(default_job):
    silicon = default_job(bulk("Si", cubic=True))
    relaxed = silicon.run()
    assert len(relaxed.structure) == 2
    assert (4 * relaxed.structure.get_volume()) ** (1 / 3) == pytest.approx(5.469, abs=0.005)
    gap = silicon.then("band_edges").values
    assert gap["band_gap"] == pytest.approx(0.61, abs=0.02)
    assert gap["direct_gap"] is False


def test_aluminium_is_a_metal_with_defaults(default_job):
    aluminium = default_job(bulk("Al"), "single_point")
    assert aluminium.run().values["total_magnetisation"] == 0
    gap = aluminium.then("band_edges")
    assert (gap.values["band_gap"], gap.cost) == (0, 0)


def test_iron_finds_its_moment_unaided(job):
    iron = bulk("Fe", a=2.83)
    iron.set_initial_magnetic_moments(None)
    result = job(iron, "single_point", ecutwfc=40, ecutrho=240, kmesh=(7, 7, 7)).run()
    assert result.values["total_magnetisation"] == pytest.approx(2.2, abs=0.15)


def test_a_gap_at_the_zone_corner_is_found_from_an_odd_mesh_and_without_the_density(job):
    """Cubic halide perovskites have both edges at R, which an odd mesh never holds."""
    sites = [(0, 0, 0), (0.5, 0.5, 0.5), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]
    atoms = Atoms("CsGeBr3", scaled_positions=sites, cell=[5.6] * 3, pbc=True)
    perovskite = job(atoms, "single_point", path_spacing=0.6)
    perovskite.run()
    shutil.rmtree(perovskite.work.folder)
    gap = perovskite.then("band_edges")
    assert gap.provenance["mesh_gap"] > gap.values["band_gap"] + 1
    assert gap.values["direct_gap"] is True
    assert np.abs(gap.provenance["edge_kpoints"]) == pytest.approx(0.5)


def test_a_squeezed_cell_pushes_outwards_and_shear_moves_the_ions(job):
    silicon = job(bulk("Si", a=5.4), "single_point", kmesh=(4, 4, 4), fmax=1)
    before = np.array(silicon.run().values["stress"]) / GPa
    assert -7 < before[0] < -2  # a bulk modulus near 90 GPa, and 4% less volume
    sheared = silicon.result.structure.copy()
    sheared.set_cell(sheared.cell @ [[1, 0.01, 0], [0.01, 1, 0], [0, 0, 1]], scale_atoms=True)
    result = silicon.then("strain", start=sheared, strain=[0, 0, 0, 0, 0, 0.02])
    assert result.structure.cell.array == pytest.approx(sheared.cell.array)
    assert abs(result.structure.positions - sheared.positions).max() > 3e-3
    assert result.values["stress"][5] / GPa / 0.02 == pytest.approx(80, abs=15)  # C44


def test_oxygen_is_a_triplet_in_a_box_that_stays(job):
    box = Atoms("O2", [(0, 0, 0), (0, 0, 1.24)], cell=(6.2, 6.3, 7.5), pbc=True)
    result = job(box, ecutwfc=25, ecutrho=110, fmax=5).run()
    assert result.values["total_magnetisation"] == pytest.approx(2, abs=0.01)
    assert result.structure.cell.array == pytest.approx(box.cell.array)
    assert result.provenance["mesh"] == [1, 1, 1]


@pytest.mark.parametrize("ionic", ["native", "guided"])
def test_a_slab_keeps_its_cell_and_its_fixed_atoms(job, ionic):
    slab = fcc100("Al", (1, 1, 2), vacuum=3.5, periodic=True)
    slab.positions[1, 2] += 0.15
    slab.set_constraint(FixAtoms([0]))
    result = job(slab, ionic=ionic, ecutwfc=10, ecutrho=40, kmesh=(4, 4, 4)).run()
    assert result.provenance["mesh"] == [4, 4, 1]
    assert result.structure.cell.array == pytest.approx(slab.cell.array)
    assert result.structure.positions[0] == pytest.approx(slab.positions[0], abs=1e-8)
    assert abs(result.structure.positions[1, 2] - slab.positions[1, 2]) > 0.03


def test_volume_alone_relaxes_a_cell_that_is_not_cubic(job):
    start = bulk("Mg", a=3.1, c=5.4)
    result = job(start, cell="volume", ionic="native", ecutwfc=12, ecutrho=60).run()
    a, _, c = result.structure.cell.lengths()
    assert c / a == pytest.approx(5.4 / 3.1)
    assert abs(np.mean(result.values["stress"][:3])) / GPa < 0.055


def test_guided_reaches_the_native_minimum_in_fewer_iterations(job, bent_silicon, undisturbed):
    guided = job(bent_silicon, ionic="guided")
    result, native = guided.run(), undisturbed.result
    assert result.provenance["optimiser"] == "guided"
    assert result.values["energy"] == pytest.approx(native.values["energy"], abs=2e-3)
    assert result.provenance["scf_iterations"] < native.provenance["scf_iterations"]
    # A density that had been carried over wrongly would start no better than free atoms do.
    (first,) = guided.work.folder.glob("draft*-0.0")
    last = guided.work.folder / result.provenance["last_run"]
    errors = [
        (run / "pw.out").read_text().split("scf accuracy")[1].split()[1] for run in (first, last)
    ]
    assert float(errors[1]) < float(errors[0]) / 1000


@pytest.mark.parametrize(
    ("atoms", "cutoff"), [(bulk("Cu", a=3.6), 40), (bulk("LiH", "rocksalt", a=4.1), 30)]
)
def test_a_guided_result_is_that_of_a_strict_run_from_scratch(job, atoms, cutoff):
    """Copper's stress converges late, and LiH has a gap that lets it shed empty bands."""
    settings = {"ecutwfc": cutoff, "ecutrho": 8 * cutoff, "kmesh": (4, 4, 4), "magnetic": False}
    result = job(atoms, **settings).run()
    assert result.provenance["optimiser"] == "guided"
    strict = {"electrons": {"conv_thr": 1e-13, "diago_full_acc": True}}
    fresh = job(result.structure, "single_point", settings=strict, **settings).run()
    assert result.values["energy"] == pytest.approx(fresh.values["energy"], abs=1e-5)
    assert result.values["stress"] == pytest.approx(fresh.values["stress"], abs=0.03 * GPa)
    found, expected = (run.provenance["frontier"].get("depths", [0]) for run in (result, fresh))
    assert np.array(found) == pytest.approx(np.array(expected), abs=2e-3)


def test_settings_for_the_codes_optimiser_are_obeyed_by_default(job):
    result = job(bulk("Al"), settings={"ions": {"trust_radius_ini": 0.3}}).run()
    assert result.provenance["optimiser"] == "native"
    assert result.provenance["settings"]["ions"] == {"trust_radius_ini": 0.3}


def test_hse_opens_silicons_gap_at_pbes_band_edges(job):
    hybrid = job(
        bulk("Si"), "single_point", functional="hse06", kmesh=(4, 4, 4), ecutwfc=10, ecutrho=40
    )
    hybrid.run()
    gap = hybrid.then("band_edges")
    assert gap.values["band_gap"] == pytest.approx(1.17, abs=0.15)
    assert 0.05 < gap.provenance["mesh_gap"] - gap.values["band_gap"] < 0.25  # X lies above Δ


def test_spin_orbit_splits_germaniums_valence_band(job):
    settings = {"spin_orbit": True, "kmesh": (2, 2, 2)}
    germanium = job(bulk("Ge", a=5.55), "single_point", **settings)
    assert germanium.run().failure is None
    bands = (
        germanium.oracle.code(germanium.work.request.method)
        .read(germanium.work.folder / "scf.0")
        .bands
    )
    assert bands.spinors
    assert bands.energies[0, 0, 7] - bands.energies[0, 0, 3] == pytest.approx(0.29, abs=0.04)


def test_u_opens_a_gap_in_antiferromagnetic_nickel_oxide(job):
    cell = 4.2 * (np.eye(3) + 1) / 2
    sites = np.outer([0, 0.5, 0.25, 0.75], [1, 1, 1])
    oxide = Atoms("Ni2O2", scaled_positions=sites, cell=cell, magmoms=[2, -2, 0, 0], pbc=True)
    settings = {"ecutwfc": 28, "ecutrho": 170, "kmesh": (2, 2, 2), "hubbard_u": {"Ni": 6}}
    result = job(oxide, "single_point", **settings).run()
    assert result.values["magmoms"][:2] == pytest.approx([1.65, -1.65], abs=0.2)
    assert np.min(result.provenance["frontier"]["depths"], axis=0).sum() > 2.3  # PBE: under 1 eV


def test_dispersion_binds(job):
    plain, bound = (job(bulk("Si"), "single_point", dispersion=d).run() for d in ("none", "d3bj"))
    assert (bound.values["energy"] - plain.values["energy"]) / 2 == pytest.approx(-0.3, abs=0.1)
