"""pw.x inputs, against what pw.x itself makes of them."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from ase import Atoms
from ase.units import Bohr

from matloop.library import read_structures
from matloop.library.equivalence import group_equivalent

INPUT = """&control nstep=0, outdir='./out', pseudo_dir='{pseudos}' /
&SYSTEM ecutwfc=5, ntyp=1 nat={nat}, occupations='smearing', degauss=1d-2  ! a/b
  {system}
/
&electrons /
ATOMIC_SPECIES
Si1 28.1 {pseudo}
K_POINTS gamma
{cards}
"""
CRYSTAL = "ATOMIC_POSITIONS crystal\nSi1 0 0 0\nSi1 1/3 0.21 0.4d0"
CELL = "\n5 0 0.5\n1 6 0\n0 1 7\n"
LENGTHS = "celldm(1)=14, celldm(2)=1.1, celldm(3)=1.3"
IBRAVS = [1, 2, 3, -3, 4, 5, -5, 6, 7, 8, 9, -9, 91, 10, 11, 12, -12, 13, -13, 14]
CASES = [
    *((f"ibrav={n}, {LENGTHS} celldm(4)=.1 celldm(5)=-.2 celldm(6)=.3", CRYSTAL) for n in IBRAVS),
    *((f"ibrav={n} A=7 B=8 C=9 cosAB=.1 cosAC=.2 cosBC=.3", CRYSTAL) for n in (5, -12, 14)),
    ("ibrav=12, celldm=14, 2*1.2 celldm(4:4)=.1", CRYSTAL),
    ("ibrav=0", "CELL_PARAMETERS {angstrom}" + CELL + CRYSTAL.replace("crystal", "(alat)")),
    ("ibrav=0, A=1.2", "CELL_PARAMETERS alat" + CELL + "ATOMIC_POSITIONS bohr\nSi1 1 2 3"),
]
GROUPS = [
    "2, B=10, C=11, cosAB=.1, cosAC=.2, cosBC=.3",
    "12, B=10, C=11, cosAB=.1",
    "14, B=10, C=11, cosAB=.1",
    "15, B=10, C=11, cosAC=.2, uniqueb=.true.",
    "38, B=10, C=11",
    "70, B=10, C=11, origin_choice=2",
    "141, C=11",
    "166, cosAB=.3",
    "167, cosAB=.4, rhombohedral=.false.",
    "186, C=11",
    "203",
]


def text(system, cards, pseudos=".", pseudo="Si.upf"):
    return INPUT.format(
        system=system, cards=cards, nat=cards.count("Si1"), pseudos=pseudos, pseudo=pseudo
    )


@pytest.fixture(scope="module")
def readings(tmp_path_factory, espresso):
    """Ours and pw.x's, of every case. The runs mostly wait for MPI to start, so they overlap."""
    pseudo = next(espresso.glob("Si[._]*")).name
    general = "ATOMIC_POSITIONS crystal_sg\nSi1 0.06 0.19 0.37"
    cases = dict(CASES) | {f"A=9, space_group={group}": general for group in GROUPS}
    folders = [tmp_path_factory.mktemp("pw") for _ in cases]

    def both(folder, system):
        (folder / "pw.in").write_text(text(system, cases[system], espresso, pseudo))
        subprocess.run(["pw.x", "-in", "pw.in"], cwd=folder, capture_output=True)
        written = ElementTree.parse(folder / "out/pwscf.save/data-file-schema.xml")
        cell, positions = (
            Bohr
            * np.array([row.text.split() for row in written.find(f"output//{tag}")], dtype=float)
            for tag in ("cell", "atomic_positions")
        )
        return folder / "pw.in", Atoms(["Si"] * len(positions), positions, cell=cell, pbc=True)

    with ThreadPoolExecutor(8) as pool:
        runs = zip(cases, pool.map(both, folders, cases), strict=True)
        return {system: (read_structures(path).found["pw"], ran) for system, (path, ran) in runs}


@pytest.mark.parametrize("system", dict(CASES))
def test_lattices(readings, system):
    ours, theirs = readings[system]
    assert ours.cell.array == pytest.approx(theirs.cell.array, abs=1e-6)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-6)


@pytest.mark.parametrize("group", GROUPS)
def test_space_groups(readings, group):
    ours, theirs = readings[f"A=9, space_group={group}"]
    assert len(ours) == len(theirs)
    assert group_equivalent([ours, theirs], tolerance=1e-3) == [0, 0]


@pytest.mark.parametrize("moments", ["(1)=0.4 starting_magnetization( 2 ) = -0.4", "=0.4, -0.4"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_fixed_atoms_and_opposite_moments(write, moments, ending):
    system = f"ibrav=1 A=2.87 starting_magnetization{moments}"
    cards = "ATOMIC_POSITIONS crystal\nSi1 0 0 0 0 0 0\n# centre\nSi1b .5 .5 .5 1 1 0"
    content = text(system, cards).replace("ntyp=1", "ntyp=2").replace(".upf", ".upf\nSi1b 1 b.upf")
    content = content.replace("Si1", "Fe").replace("\n", ending)
    atoms = read_structures(write("Fe.pwi", content)).found["Fe"]
    assert list(atoms.get_initial_magnetic_moments()) == [3.2, -3.2]
    atoms.set_positions(atoms.positions + 1)
    assert atoms.positions == pytest.approx(np.array([[0, 0, 0], [2.435, 2.435, 1.435]]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text("ibrav=2", CRYSTAL), "neither celldm(1) nor A"),
        (text("ibrav=2, A=5,43", CRYSTAL), "decimal point"),
        (text("ibrav=2, A=5", CRYSTAL.replace("crystal", "direct")), "use crystal"),
        (text("ibrav=4, A=3", CRYSTAL), "needs more lengths"),
        (text("ibrav=1, A=5", CRYSTAL).replace("nat=2", "nat=3"), "too few lines"),
        (text("space_group=225, A=5", "ATOMIC_POSITIONS crystal_sg\nSi1 4a"), "Wyckoff"),
    ],
)
def test_incomplete_inputs(write, content, cause):
    assert cause in read_structures(write("pw.in", content)).refused[0]
