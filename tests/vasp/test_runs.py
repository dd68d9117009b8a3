"""One run at a time, with the stand-in: endings, repairs, restarts and what stays on disk."""

import os
import time
from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from pymatgen.io.vasp.inputs import Incar, Kpoints
from vasp.standin import SECRET, potcar

from matloop.errors import Crash, SiteError
from matloop.oracles.dft.code import Step
from matloop.oracles.protocol import Site
from matloop.oracles.vasp import potcars
from matloop.oracles.vasp.files import text_of
from matloop.oracles.vasp.watch import Watch

SQUEEZED = bulk("Si", a=5.0)
RELAX = Step("relax", SQUEEZED, (3, 3, 3), cell="full")
SCF = Step("scf", SQUEEZED, (3, 3, 3))
CORNER = np.array([[0.5, 0.5, 0.5]])
EDDRMM = "WARNING in EDDRMM: call to ZHEGV failed"


class Runner:
    def __init__(self, machine, elements=("Si",), **settings):
        oracle = machine.oracle(**settings)
        self.code, self.root = oracle.code(oracle.method(elements, elements)), machine.folder

    def __call__(self, step, **site):
        self.folder = self.root / f"run{len(list(self.root.glob('run*')))}"
        self.folder.mkdir()
        self.code.run(step, self.folder, Site(**site))
        return self.code.read(self.folder)

    def repair(self, step):
        outcome = self(step)
        return self.code.repair(replace(step, atoms=outcome.atoms), outcome, self.folder)

    def text(self):
        return "".join(path.read_text() for path in self.folder.iterdir())


def test_a_compressed_cell_has_negative_stress(machine):
    assert (Runner(machine)(SCF).stress[:3] < 0).all()


def test_results_come_back_in_the_steps_order_and_axes(machine):
    positions = [[0, 0, 0], [-1, 1, 1], [2, 2, 9]]
    atoms = Atoms("FeOFe", positions, cell=[4, -4, 4], magmoms=[4, 0, -3], pbc=True)
    outcome = Runner(machine, ("Fe", "O"))(replace(RELAX, atoms=atoms))
    assert outcome.magmoms.tolist() == [4, 0, -3]
    assert outcome.total_magnetisation == 1
    assert outcome.atoms.positions == pytest.approx(
        atoms.positions * (60 / 64) ** (1 / 3), abs=1e-6
    )
    assert outcome.provenance["potcar_symbols"] == [
        "PAW_PBE Fe_pv 06Sep2000",
        "PAW_PBE O 08Apr2002",
    ]


@pytest.mark.parametrize("action", ["converge", "nelm", {"do": "crash", "say": "VERY BAD NEWS"}])
def test_no_potcar_content_stays(machine, action):
    machine.plan(action)
    run = Runner(machine)
    run.repair(SCF)
    assert SECRET not in run.text()
    assert "TITEL  = PAW_PBE Si 05Jan2001" in run.text()


def test_an_echo_that_a_kill_cut_short_is_removed(tmp_path):
    (tmp_path / "OUTCAR").write_text(f" vasp.6\n POTCAR:    PAW_PBE Si\n   {SECRET}")
    os.utime(tmp_path / "OUTCAR", (1000, 1000))
    potcars.scrub(tmp_path)
    assert (tmp_path / "OUTCAR").stat().st_mtime == 1000  # a killed run is charged up to then
    assert (tmp_path / "OUTCAR").read_text() == " vasp.6\n POTCAR:    PAW_PBE Si\n"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("kill", "status -9"),
        ({"do": "kill", "say": EDDRMM}, "status -9"),
        ({"do": "crash", "say": "POSMAP\nDAV:   2 -0.7E+01 -0.1E-05\nSIGSEGV"}, "status 1"),
        ({"do": "crash", "say": "slurmstepd: error: Detected 1 oom-kill event"}, "oom-kill"),
        ({"do": "crash", "say": "Allocation would exceed memory limit"}, "out of memory"),
        ({"do": "crash", "say": "forrtl: No space left on device"}, "No space left"),
        ({"do": "crash", "say": "M_divide: can not subdivide 6 nodes by 4"}, "do not divide"),
        ({"do": "crash", "say": "Error reading item 'ISMEAR' from file INCAR."}, "'incar'"),
        ({"do": "crash", "say": "VASP must be compiled anew\n I REFUSE TO CONTINUE"}, "build"),
        ({"ranks": 4}, "on 4 MPI ranks, not 1"),
    ],
)
def test_the_machines_faults_are_not_the_candidates(machine, action, message):
    machine.plan(action)
    run = Runner(machine)
    with pytest.raises(SiteError, match=message) as raised:
        run(RELAX)
    assert (raised.type is Crash) == message.startswith("status")  # with no cause given
    assert SECRET not in run.text()
    # The driver discards a run that raised. One that stopped short must say so by itself.
    assert "ranks" in action or run.code.read(run.folder).status == "truncated"


def test_a_missing_program_and_a_changed_potcar(machine):
    with pytest.raises(SiteError, match="no_such_vasp"):
        Runner(machine, executable="no_such_vasp")(SCF)
    run = Runner(machine)
    (machine.folder / "potcars/Si/POTCAR").write_text(potcar("PAW_PBE Si 01Jan2030"))
    with pytest.raises(SiteError, match="has changed"):
        run(SCF)


def test_a_stopcar_ends_the_run_before_the_wall_time(machine, near_deadline):
    machine.plan("slow")
    run = Runner(machine)
    outcome = run(RELAX, deadline=near_deadline)
    assert (outcome.status, outcome.energy) == ("walltime", None)
    assert SQUEEZED.get_volume() < outcome.atoms.get_volume() < 40


@pytest.mark.parametrize(
    ("left", "relaxing", "stopcar", "ended"),
    [
        (5000, True, None, False),
        (1500, False, None, False),
        (1500, True, "LSTOP = .TRUE.\n", False),
        (250, True, "LABORT = .TRUE.\n", False),
        (20, False, "LABORT = .TRUE.\n", True),
    ],
)
def test_the_stop_leaves_time_for_the_step_in_hand(tmp_path, left, relaxing, stopcar, ended):
    step = "DAV:   1 -0.7E+01 -0.1E+00\n" * 10 + "   1 F= -.7E+01 E0= -.7E+01  d E =-.7E+01\n"
    (tmp_path / "OSZICAR").write_text(step * 3)
    (tmp_path / "vasp.out").touch()
    now = time.time()
    assert Watch(tmp_path / "vasp.out", Site(deadline=now + left), relaxing, now - 3000)() == ended
    assert text_of(tmp_path, "STOPCAR") == stopcar


def test_a_run_that_goes_on_in_vain_is_ended(machine):
    machine.plan({"do": "hang", "say": "BRMIX: very serious problems"})
    assert Runner(machine)(RELAX).status == "error:brmix"


@pytest.mark.parametrize(
    ("action", "changes"),
    [
        ("nelm", {"ALGO": "All", "ISEARCH": 1}),
        ("nsw", {"IBRION": 1}),
        ({"top": 0.3}, {"NBANDS": 5}),
        ({"do": "crash", "say": "ZBRENT: fatal error in bracketing"}, {"EDIFF": 4e-8, "NELMIN": 8}),
        ({"do": "crash", "say": "Inconsistent Bravais lattice\nKilled"}, {"SYMPREC": 1e-6}),
        ({"do": "crash", "say": "VERY BAD NEWS! internal error in INVGRP"}, {"ISYM": 0}),
        ({"do": "crash", "say": "group operation missing"}, {"ISYM": 0}),
        ({"do": "crash", "say": "BRMIX: very serious problems"}, {"IMIX": 1}),
    ],
)
def test_repairs_reach_the_next_incar(machine, action, changes):
    machine.plan(action)
    run = Runner(machine)
    assert run(run.repair(RELAX).step).converged
    first, second = (Incar.from_file(call / "INCAR") for call in machine.calls)
    del second["EDIFFG"]  # follows the volume
    assert {tag: second[tag] for tag in second if first.get(tag) != second[tag]} == pytest.approx(
        changes
    )


def test_after_a_wild_step_the_relaxation_goes_back(machine):
    machine.plan({"do": "crash", "say": "LAPACK: Routine ZPOTRF failed"})
    assert Runner(machine).repair(RELAX).step.atoms == SQUEEZED


def test_no_repair_changes_an_override(machine):
    machine.plan(*["nelm"] * 9)
    run, step = Runner(machine, incar={"ALGO": "Fast", "AMIX": 0.3}), SCF
    while repair := run.repair(step):
        step = repair.step
    incars = [Incar.from_file(call / "INCAR") for call in machine.calls]
    assert [(incar["ALGO"], incar["AMIX"]) for incar in incars] == [("Fast", 0.3)] * 2


def test_an_output_of_other_atoms_is_no_result(machine, real):
    machine.plan({"do": "replay", "folder": str(real / "xe_clipped_symbol")})
    assert Runner(machine)(SCF).status == "error:wrong_atoms"


def test_bands_keep_the_density_of_the_earlier_run(machine):
    run = Runner(machine)
    assert run(SCF).bands.gap() == pytest.approx(1.75)
    density = run.folder
    run.code.clean(density, keep_density=True)
    assert run.code.has_density(density)
    assert not (density / "WAVECAR").exists()
    assert run(replace(SCF, kind="bands", kpoints=CORNER, restart=density)).bands.gap() == 1
    run.code.clean(density, keep_density=False)
    assert not run.code.has_density(density)


def test_wavefunctions_are_reused_only_on_the_same_kpoints(machine):
    run = Runner(machine)
    run(SCF)
    again = replace(SCF, restart=run.folder)
    stretched = SQUEEZED.copy()
    stretched.set_cell(SQUEEZED.cell * [1, 1, 1.02], scale_atoms=True)
    for change in ({"atoms": bulk("Si", a=5.1)}, {"mesh": (2, 2, 2)}, {"atoms": stretched}):
        run(replace(again, **change))
    started_from = [[path.name for path in call.glob("[WC]*CAR")] for call in machine.calls]
    assert started_from == [[], ["WAVECAR"], ["CHGCAR"], []]


@pytest.mark.parametrize("reduced", [True, False])
def test_a_hybrid_takes_the_band_edges_without_weight(machine, reduced):
    run = Runner(machine, functional="hse06")
    run(replace(SCF, semilocal=True))
    outcome = run(replace(SCF, kpoints=CORNER, restart=run.folder if reduced else None))
    assert outcome.bands.gap() == 2
    assert Kpoints.from_file(run.folder / "KPOINTS").kpts_weights == [1] * 27 + [0]
    assert Incar.from_file(run.folder / "INCAR").get("ISYM") == (None if reduced else -1)


def test_a_meta_ggas_bands_are_self_consistent(machine):
    run = Runner(machine, incar={"METAGGA": "R2SCAN"})
    run(SCF)
    outcome = run(replace(SCF, kind="bands", kpoints=CORNER, restart=run.folder))
    assert outcome.bands.kpoints.tolist() == CORNER.tolist()
    assert Kpoints.from_file(run.folder / "KPOINTS").kpts_weights == [1] * 27 + [0]
