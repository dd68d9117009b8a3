import numpy as np
import pytest
from ase.build import bulk
from ase.constraints import FixAtoms
from ase.db import connect
from ase.io import read
from folders import Folder
from hypothesis import example, given, settings
from hypothesis import strategies as st

from matloop.errors import InputError
from matloop.stages.views import export as exporting
from matloop.stages.views.export import export
from matloop.store.calculation import Result


def test_each_frame_has_what_stock_chgnet_gives_for_it(crystals, tmp_path):
    from chgnet.model.dynamics import CHGNetCalculator

    export(crystals.campaign(), tmp_path / "all.extxyz", None, everything=True)
    frames, stock = read(tmp_path / "all.extxyz", ":"), CHGNetCalculator(use_device="cpu")
    strained = [atoms for atoms in frames if not atoms.info["final"]]
    assert max(abs(atoms.get_stress()).max() for atoms in strained) > 0.01
    for atoms in [frames[0], *strained[:: len(strained) // 5]]:
        again = atoms.copy()
        again.calc = stock
        assert atoms.get_potential_energy() == pytest.approx(again.get_potential_energy(), abs=1e-3)
        assert atoms.get_forces() == pytest.approx(again.get_forces(), abs=1e-3)
        assert atoms.get_stress() == pytest.approx(again.get_stress(), abs=1e-4)


@pytest.mark.parametrize("name", ["final.extxyz", "final.db"])
def test_the_final_structures_are_those_of_the_table(crystals, tmp_path, name):
    for _ in range(2):  # the second replaces the first
        assert "CHGNet" in export(crystals.campaign(), tmp_path / name, None)
    if name.endswith(".db"):
        frames = [(row.candidate, row.toatoms()) for row in connect(tmp_path / name).select()]
    else:
        frames = [(atoms.info["id"], atoms) for atoms in read(tmp_path / name, ":")]
    counts = []
    for row in crystals.rows():
        energies = [a.get_potential_energy() / len(a) for id, a in frames if id == row["id"]]
        assert min(energies) - 1e-9 <= float(row["energy_per_atom"]) <= max(energies) + 1e-9
        counts.append(len(energies))
    assert sorted(counts)[:2] == [1, 1] and 1 < max(counts) <= 3


def test_two_oracles_are_never_mixed(tmp_path):
    config = {
        "library": {"prototype": "zinc_blende", "sites": {"A": ["Ga", "In"], "X": "As"}},
        "objectives": {"volume_per_atom": "minimize"},
        "oracles": [{"kind": "chgnet"}, {"kind": "chgnet", "name": "meta", "model": "r2scan"}],
        "search": {"budget": 1},
        "finalists": 0,
    }
    folder = Folder(tmp_path, config)
    folder.run()
    for asked, oracle, size in ((None, "meta", 1), ("chgnet", "chgnet", 2)):
        assert "--oracle" in export(folder.campaign(), tmp_path / "out.xyz", asked)
        assert [a.info["oracle"] for a in read(tmp_path / "out.xyz", ":")] == [oracle] * size


def test_an_alloys_frames_do_not_pass_its_means_for_their_own(crystals):
    campaign = crystals.campaign()
    frames = exporting.structures(campaign, campaign.last)
    alloy = next(atoms.info for atoms in frames if atoms.info["id"] not in ("GaAs", "InAs"))
    assert {name for name in alloy if "bulk" in name} == {
        "mean_bulk_modulus",
        "bulk_modulus_spread",
    }


@settings(max_examples=8)
@given(st.text(min_size=1))
@example("007")
@example("T")
@example("1 2")
@example('a "b" \\ c=d\ne')
@example("_JSON 1")
def test_any_id_and_the_force_on_a_fixed_atom_survive(tmp_path_factory, id):
    atoms, folder = bulk("Si"), tmp_path_factory.mktemp("export")
    atoms.set_constraint(FixAtoms([0]))
    result = Result({"energy": -1.0, "forces": [[1, 2, 3], [-1, -2, -3]]}, atoms)
    for suffix in (".db", ".extxyz"):
        frame = exporting._frame(result, {"id": id, "oracle": "a", "method": "b"})
        exporting.WRITERS[suffix](folder / f"out{suffix}", [frame])
    again, row = read(folder / "out.extxyz"), connect(folder / "out.db").get(1)
    assert str(again.info["id"]) == row.data.id == id
    assert np.array_equal(again.get_forces(apply_constraint=False), result.values["forces"])
    assert np.array_equal(row.forces, result.values["forces"])


def test_what_cannot_be_exported_is_refused(finished, crystals, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"results\.csv"):
        export(finished.campaign(), tmp_path / "out.xyz", None)
    with pytest.raises(InputError, match=r"\.extxyz"):
        export(crystals.campaign(), tmp_path / "out.cif", None)
    with pytest.raises(InputError, match="chgnet"):
        export(crystals.campaign(), tmp_path / "out.xyz", "chgnt")
    monkeypatch.setenv("MATLOOP_CACHE", str(tmp_path / "elsewhere"))
    with pytest.raises(InputError, match="MATLOOP_CACHE"):
        export(crystals.campaign(), tmp_path / "out.xyz", None)
    assert not list(tmp_path.glob("out*"))
