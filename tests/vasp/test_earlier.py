"""Runs from outside matloop, of both codes, against an oracle's settings."""

import pytest
from ase.build import bulk

from matloop.config.espresso import EspressoConfig
from matloop.errors import InputError
from matloop.oracles.earlier import read_earlier
from matloop.oracles.espresso import EspressoOracle
from matloop.oracles.protocol import Site, Work
from matloop.store.calculation import Request


def names(earlier):
    return {difference.partition(":")[0] for difference in earlier.differences}


def run(oracle, folder, atoms):
    """The folder of the oracle's own last run, and its result."""
    elements = set(atoms.symbols)
    work = Work(Request("relax", oracle.method(elements, elements), {}, atoms), atoms, folder)
    (result,) = oracle.run([work], Site())
    return folder / result.provenance["last_run"], result


def test_vasp_settings_that_differ_are_named(machine, tmp_path):
    usual = {"kmesh": (3, 3, 3)}
    folder, result = run(machine.oracle(**usual), tmp_path / "work", bulk("Si", a=5.0))
    for change, expected in [
        ({}, set()),
        ({"kmesh": (2, 2, 2), "incar": {"SIGMA": 0.1, "NCORE": 4}}, set()),
        ({"kmesh": (4, 4, 4)}, {"k-mesh"}),
        ({"encut": 600, "functional": "pbesol"}, {"ENCUT", "functional"}),
        ({"hubbard_u": {"Si": 1}, "dispersion": "d3"}, {"hubbard_u", "dispersion"}),
        ({"incar": {"SIGMA": 0.5, "ADDGRID": True}}, {"smearing", "ADDGRID"}),
        ({"magnetic": True}, {"spin"}),
        ({"spin_orbit": True}, {"spin_orbit"}),
    ]:
        earlier = read_earlier(folder, machine.oracle(**usual | change))
        assert names(earlier) == expected, change
    assert earlier.values["energy"] == result.values["energy"]

    moving = tmp_path / "work/relax0.0"
    earlier = read_earlier(moving, machine.oracle(**usual))
    assert earlier.relaxation
    assert (earlier.initial.get_volume(), earlier.final.get_volume()) == pytest.approx((31.25, 40))
    assert names(earlier) == {"basis"}
    assert "cell" in names(read_earlier(moving, machine.oracle(**usual, cell="fixed")))


def test_a_run_in_a_solvent_is_not_one_in_vacuum(machine, tmp_path):
    folder, _ = run(machine.oracle(kmesh=(2, 2, 2)), tmp_path / "work", bulk("Si"))
    (folder / "OUTCAR").write_text(" LSOL = T\n" + (folder / "OUTCAR").read_text())
    assert names(read_earlier(folder, machine.oracle(kmesh=(2, 2, 2)))) == {"LSOL"}


def test_a_real_materials_project_run(machine, real):
    oracle = machine.oracle(protocol="mp", kspacing=0.5, fmax=0.1, stress_max=0.5)
    earlier = read_earlier(real / "fe2o3_u_spin", oracle)
    assert earlier.differences == ("LASPH: False, not True",)
    assert earlier.values["total_magnetisation"] == pytest.approx(20)
    assert earlier.mesh_gap == pytest.approx(1.559)
    assert "hubbard_u" in names(read_earlier(real / "fe2o3_u_spin", machine.oracle()))


def test_a_real_static_run_is_not_relaxed(machine, real):
    earlier = read_earlier(real / "si_static", machine.oracle())
    assert not earlier.relaxation
    assert {"ENCUT", "k-mesh", "geometry"} <= names(earlier)


def test_a_mesh_is_unfolded_from_an_old_outcar(machine, real):
    for name in ("La", "Mn_pv"):
        source = (machine.folder / "potcars/Co/POTCAR").read_text()
        (machine.folder / f"potcars/POTCAR.{name}").write_text(source.replace("Co", name))
    earlier = read_earlier(real / "lamno3_u_half_metal", machine.oracle(kmesh=(13, 13, 13)))
    assert "k-mesh: 12×12×12, not at least 13×13×13" in earlier.differences
    assert "pseudopotentials" in names(earlier)


def test_failed_runs_other_codes_and_other_folders(machine, real, tmp_path):
    with pytest.raises(InputError, match="scf_not_converged"):
        read_earlier(real / "si_nelm_reached", machine.oracle())
    earlier = read_earlier(real.parent / "qe/tio2_vcrelax", machine.oracle())
    assert (earlier.relaxation, earlier.differences) == (True, ("code: pw.x, not vasp",))
    assert read_earlier(tmp_path, machine.oracle()) is None


def test_real_pw_x_outputs(espresso, real):
    cases = real.parent / "qe"
    oracle = EspressoOracle(EspressoConfig(hubbard_u={"Co": 5}, ecutwfc=30, ecutrho=240))
    found = names(read_earlier(cases / "licoo2_u_no_empty_bands", oracle))
    assert not found & {"hubbard_u", "functional", "pseudopotentials", "ecutwfc", "ecutrho"}
    assert "smearing" in found
    assert "settings" in names(read_earlier(cases / "feo_u_spin", oracle))
    assert "functional: hse06, not pbe" in read_earlier(cases / "si_hybrid", oracle).differences
    assert "spin_orbit" in names(read_earlier(cases / "pt_metal_soc", oracle))


def test_pw_x_settings_that_differ_are_named(espresso, tmp_path):
    usual = {"kmesh": (2, 2, 2), "ecutwfc": 12, "cell": "fixed", "dispersion": "d3bj"}
    folder, _ = run(EspressoOracle(EspressoConfig(**usual)), tmp_path, bulk("Si", a=5.45))
    for change, expected in [
        ({}, set()),
        ({"ecutwfc": 20}, {"ecutwfc", "ecutrho"}),
        ({"dispersion": "d3", "functional": "pbe0"}, {"dispersion", "functional"}),
        ({"kmesh": (3, 3, 3), "protocol": "fast"}, {"k-mesh", "smearing"}),
        ({"cell": "full"}, {"geometry"}),
        ({"settings": {"system": {"tot_charge": 1}}}, {"tot_charge"}),
    ]:
        oracle = EspressoOracle(EspressoConfig(**usual | change))
        assert names(read_earlier(folder, oracle)) == expected, change
