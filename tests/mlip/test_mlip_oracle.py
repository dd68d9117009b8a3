import json
import shutil
import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase.build import bulk
from ase.constraints import FixAtoms, FixScaled
from ase.units import GPa

from matloop.config.mlip import ChgnetConfig
from matloop.errors import InputError
from matloop.oracles.mlip import MlipOracle, predict, relax_file
from matloop.oracles.mlip.models import weights_file
from matloop.oracles.protocol import Site, Work
from matloop.store.calculation import Request


def run(*asked):
    works = [Work(Request(task, {}, options), atoms, None) for task, atoms, options in asked]
    return list(MlipOracle(ChgnetConfig()).run(works, Site(device="auto")))


def test_mixed_works_come_back_in_order(cells):
    relaxed, failed, point, fixed = run(
        ("relax", cells["rattled"], {"cell": "full", "symmetry": True}),
        ("relax", bulk("Po", "sc", a=3.3), {}),
        ("single_point", cells["wurtzite"], {}),
        ("relax", cells["wurtzite"], {"cell": "fixed", "symmetry": False}),
    )
    assert np.shape(relaxed.values["embedding"]) == (10, 64)
    assert json.loads(json.dumps(relaxed.values, allow_nan=False)) == relaxed.values
    assert relaxed.cost > point.cost > 0
    assert "Po" in failed.failure and not failed.values
    assert point.structure.positions == pytest.approx(cells["wurtzite"].positions, abs=1e-8)
    assert point.values["energy"] > fixed.values["energy"]
    assert (fixed.structure.cell == cells["wurtzite"].cell).all()


def test_a_shear_relaxes_the_ions_of_silicon(stock_chgnet):
    """Silicon's C44 depends strongly on the shift between its two sublattices."""
    from ase.optimize import BFGS

    (relaxed,) = run(("relax", bulk("Si"), {}))
    sheared = relaxed.structure.copy()
    sheared.set_cell(sheared.cell @ [[1, 0.005, 0], [0.005, 1, 0], [0, 0, 1]], scale_atoms=True)
    strained, clamped = run(("strain", sheared, {}), ("single_point", sheared, {}))
    sheared.calc = stock_chgnet
    assert BFGS(sheared, logfile=None).run(fmax=2e-4, steps=30)
    c44, unrelaxed = (result.values["stress"][5] / 0.01 / GPa for result in (strained, clamped))
    assert c44 == pytest.approx(sheared.get_stress()[5] / 0.01 / GPa, abs=0.5)
    assert c44 < unrelaxed - 5
    assert "embedding" not in strained.values


def test_the_signature_holds_the_physics_alone(tmp_path):
    def signature(**settings):
        return MlipOracle(ChgnetConfig(**settings)).signature()

    copy = shutil.copy(weights_file(ChgnetConfig()), tmp_path / "mine.pth.tar")
    assert signature() == signature(name="screen", path=copy)
    assert signature(model="r2scan") != signature() != signature(fmax=0.01)


def test_a_wrong_weights_file_is_found_before_any_job(tmp_path):
    (tmp_path / "empty.tar").touch()
    with pytest.raises(InputError, match="cannot be read as a chgnet model"):
        MlipOracle(ChgnetConfig(path=tmp_path / "empty.tar")).prepare(["Si"])


def test_only_computing_loads_torch_and_nothing_loads_pymatgen():
    script = """
import sys
from ase import Atoms
from matloop.config.mlip import ChgnetConfig
from matloop.oracles.mlip import MlipOracle, relax
oracle = MlipOracle(ChgnetConfig())
oracle.signature(), oracle.describe(), oracle.prepare(["Si"])
assert "torch" not in sys.modules
assert not relax([Atoms("Cu", cell=[2.4] * 3, pbc=True)])[0].failure
assert "pymatgen" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["out.extxyz", "out@1.traj", "out.xyz.gz"])
def test_file_to_file(cells, tmp_path, name):
    cells["rattled"].set_constraint(FixAtoms([0]))
    overlapping = bulk("Si")
    overlapping.positions[1] = 0.1
    frames = [cells["rattled"], overlapping, bulk("Po", "sc", a=3.3), cells["wurtzite"]]
    ids = ["z", "overlap", 'a "b" c', "MgO"]
    for id, atoms in zip(ids, frames, strict=True):
        atoms.info = {"id": id}
    ase.io.write(tmp_path / "in.extxyz", frames)
    relax_file(tmp_path / "in.extxyz", tmp_path / name, fmax=0.03)

    written = ase.io.read(tmp_path / name, ":", do_not_split_by_at_sign=True)
    assert [atoms.info["id"] for atoms in written] == ids
    assert [atoms.info["converged"] for atoms in written] == [True, False, False, True]
    assert "apart" in written[1].info["failure"] and "Po" in written[2].info["failure"]
    assert written[0].constraints[0].index.tolist() == [0]
    for atoms, again in zip(written[::3], predict(written[::3]), strict=True):
        assert atoms.get_potential_energy() == pytest.approx(again.energy, abs=1e-4)
        assert atoms.get_stress() == pytest.approx(again.stress, abs=1e-5)
        assert np.linalg.norm(atoms.get_forces(), axis=1).max() < 0.03


@pytest.mark.parametrize("name", ["out.cif", "missing/out.extxyz"])
def test_a_bad_target_is_refused_first(tmp_path, name):
    with pytest.raises(InputError, match="out"):
        relax_file(tmp_path / "absent.extxyz", tmp_path / name)


def test_selective_dynamics_along_one_axis_reaches_the_output(tmp_path):
    atoms = bulk("MgO", "rocksalt", a=4.2, cubic=True)
    atoms.set_constraint(FixScaled([1], mask=(False, False, True)))
    ase.io.write(tmp_path / "POSCAR", atoms)
    relax_file(tmp_path / "POSCAR", tmp_path / "out.extxyz")
    held = {
        int(constraint.index[0]): constraint.mask.tolist()
        for constraint in ase.io.read(tmp_path / "out.extxyz").constraints
        if constraint.mask.any()
    }
    assert held == {1: [False, False, True]}
