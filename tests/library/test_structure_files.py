import csv
import gzip
import json

import numpy as np
import pytest
from ase.build import bulk

from matloop.library import parse_formula, read_structures
from matloop.store.structures import structure_from_json, structure_to_json

POSITIONS = "_atom_site_label _atom_site_fract_x _atom_site_fract_y _atom_site_fract_z"
POSCAR = "salt\n1.0\n0 2.82 2.82\n2.82 0 2.82\n2.82 2.82 0\nNa Cl\n1 1\nDirect\n0 0 0\n.5 .5 .5\n"
XYZ = '1\nLattice="3 0 0 0 3 0 0 0 3" Properties=species:S:1:pos:R:3 {}\nPo 0 0 0\n'


def cif(group, sites, extra="", cell=(5.64, 5.64, 5.64, 90, 90, 90), columns=""):
    names = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    lines = [f"_cell_{name} {value}" for name, value in zip(names, cell, strict=True)]
    lines += [f"_symmetry_space_group_name_H-M '{group}'", extra, "loop_", POSITIONS, columns]
    return "\n".join(["data_x", *lines, *sites.split(";"), ""])


SALT = "Na1 0 0 0;CL1 0.5 0.5 0.5000(2)"
IDENTITY = "loop_\n_symmetry_equiv_pos_as_xyz\n'x, y, z'\n"
HEXAGONAL = (3.21, 3.21, 5.21, 90, 90, 120)
READABLE = {
    "name.cif": (cif("Fm-3m", SALT), "Cl4Na4", 5.64**3),
    "windows.CIF": ("\ufeff" + cif("F m 3 m", SALT).replace("\n", "\r\n"), "Cl4Na4", 5.64**3),
    "sloppy.cif": (
        "exported by Müller\n"
        + cif(
            "F m -3 m", SALT, "_name rock salt\n_note 'open\n_text\n;\ndata_y\n;\nloop_ _a _b 1"
        ).replace("'F m -3 m'", "F m -3 m # cubic"),
        "Cl4Na4",
        5.64**3,
    ),
    "rounded.cif": (cif("P6_3/mmc", "Mg 0.33 0.667 0.25", cell=HEXAGONAL), "Mg2", 46.492),
    "origin.cif": (
        cif("Fd-3m", "Si .125 .125 .125", "_chemical_formula_sum Si\n_cell_formula_units_Z 8"),
        "Si8",
        5.64**3,
    ),
    "identity.cif": (
        cif("Fm-3m", SALT, IDENTITY + "_chemical_formula_sum 'Cl Na'\n_cell_formula_units_Z 4"),
        "Cl4Na4",
        5.64**3,
    ),
    "labels.cif": (cif("P1", "O1 0 0 0;HO1 .17 0 0;D2 0 .17 0;Ho1 .5 .5 .5"), "H2HoO", 5.64**3),
    "capitals.cif": (cif("F-43m", "HG1 0 0 0;SE1 .25 .25 .25"), "Hg4Se4", 5.64**3),
    "metals.cif": (cif("Pm-3m", "HF 0 0 0;OS .5 .5 .5"), "HfOs", 5.64**3),
    "silanol.cif": (cif("P1", "SI1 0 0 0;OS1 .71 0 0;HO1 .54 0 0"), "HOSi", 5.64**3),
    "solvent.cif": (cif("P1", "S1 0 0 0;OS1 .5 0 0", "_chemical_formula_sum OS"), "OS", 5.64**3),
    "POSCAR": (POSCAR, "ClNa", 44.852),
    "potentials.vasp": (POSCAR.replace("Na Cl", "Na_pv/6a2f Cl/0b31"), "ClNa", 44.852),
    "volume.vasp": (POSCAR.replace("1.0", "-50 ! volume"), "ClNa", 50),
    "three.vasp": (POSCAR.replace("1.0", "1 1 2"), "ClNa", 2 * 44.852),
    "title.vasp": (POSCAR.replace("Na Cl\n", "").replace("salt", "Na Cl"), "ClNa", 44.852),
    "wrapped.vasp": (POSCAR.replace("Na Cl\n1 1", "Na\nCl\n1\n1"), "ClNa", 44.852),
    "CONTCAR.gz": (gzip.compress((POSCAR + "\n0 0 0\n0 0 0\n").encode()), "ClNa", 44.852),
}
REFUSED = {
    "partial.cif": (
        cif("Fm-3m", "Na 0 0 0 .9;Cl .5 .5 .5 1", columns="_atom_site_occupancy"),
        "disordered: site Na has occupancy 0.9",
    ),
    "shared.cif": (cif("Fm-3m", SALT + ";K1 0 0 0"), "disordered"),
    "split.cif": (cif("Fm-3m", "Na 0.03 0 0"), "disordered"),
    "formula.cif": (cif("Fm-3m", SALT, "_chemical_formula_sum 'Cl H2 Na'"), "declares ClH2Na"),
    "water.cif": (cif("Fm-3m", "Na 0 0 0;Wat1 .5 .5 .5"), "declares hydrogen"),
    "origin.cif": (cif("Fd-3m", "Si 0 0 0"), "several settings"),
    "group.cif": (cif("Q 9", SALT), "no known space group"),
    "cut.cif": (cif("Fm-3m", SALT)[:-12], "damaged"),
    "empty.cif": ("", "no structure"),
    "cut.vasp": (POSCAR[:-9], "declares 2 atoms and lists 1"),
    "unnamed.vasp": (POSCAR.replace("Na Cl\n", "").replace("salt", "NaCl"), "names no elements"),
    "untitled.vasp": (POSCAR.replace("salt\n", ""), "one line of title"),
    "commas.vasp": (POSCAR.replace(".", ","), "decimal points"),
    "axes.vasp": (
        POSCAR.replace("Direct\n0 0 0", ".1 .1 .1") + "\n0 0 0\n0 0 0\n",
        "Direct or Cartesian",
    ),
    "powershell.vasp": (POSCAR.encode("utf-16"), "not UTF-8"),
    "huge.vasp": (POSCAR.replace("1 1", "1 999999999"), "limit"),
    "nanometres.vasp": (POSCAR.replace("1.0", "0.1"), "are lengths in Å"),
    "nan.vasp": (POSCAR.replace("0 0 0", "NaN 0 0"), "not a number"),
    "slab.xyz": (XYZ.format('pbc="T T F"'), "needs 6 Å of vacuum"),
    "molecule.xyz": ("1\n\nHe 0 0 0\n", "no cell"),
    "cut.xyz.gz": (gzip.compress(XYZ.encode())[:-9], "damaged"),
    "notes.docx": ("", "unknown format"),
}


@pytest.mark.parametrize("name", READABLE)
def test_readable(write, name):
    content, formula, volume = READABLE[name]
    found, refused = read_structures(write(name, content))
    assert not refused
    (atoms,) = found.values()
    assert atoms.get_chemical_formula() == formula
    assert atoms.cell.volume == pytest.approx(volume, abs=1e-3)


@pytest.mark.parametrize("name", REFUSED)
def test_refused_by_name_with_the_cause(write, name):
    content, cause = REFUSED[name]
    found, (message,) = read_structures(write(name, content))
    assert not found
    assert name in message
    assert cause in message


def test_rounded_coordinates_land_on_their_special_position(write):
    atoms = read_structures(write("Mg.cif", READABLE["rounded.cif"][0])).found["Mg"]
    assert atoms.get_scaled_positions()[0] == pytest.approx([1 / 3, 2 / 3, 1 / 4], abs=1e-8)


def test_selective_dynamics_survive_storage(write):
    text = POSCAR.replace("Direct", "Selective\nCartesian").replace("0 0 0", "0 0 0 F F F")
    path = write("POSCAR", text.replace(".5 .5 .5", "1.41 1.41 1.41 T T F").replace("1.0", "2"))
    stored = json.dumps(structure_to_json(read_structures(path).found["POSCAR"]))
    atoms = structure_from_json(json.loads(stored))
    atoms.set_scaled_positions(atoms.get_scaled_positions())
    atoms.set_positions(atoms.positions + [0.1, 0.1, 0.1] @ atoms.cell)
    assert atoms.get_scaled_positions() == pytest.approx(np.array([[0, 0, 0], [0.35, 0.35, 0.25]]))


def test_ids_and_order_in_a_folder(write, tmp_path):
    for name in ("s10.vasp", "s2.vasp", "a/POSCAR", "b/POSCAR", "x.vasp", "._s2.vasp", "README"):
        write(name, POSCAR)
    write("x.cif", cif("Fm-3m", SALT))
    write("two.cif", "data_global\n_journal_year 1999\n" + cif("Fm-3m", SALT) + cif("P1", SALT))
    frames = [XYZ.format(label) for label in ("id=007", 'id="F a"', "id=bad", "", "id=007")]
    write("y.xyz", "".join(frames).replace("id=bad\nPo 0 0 0", "id=bad"))
    found, refused = read_structures(tmp_path)
    ids = ["a", "b", "s2", "s10", "two-1", "two-2", "x.cif", "x.vasp", "007", "F a", "y-4"]
    assert list(found) == ids
    assert "(bad): incomplete" in refused[0]
    assert "'007' is taken" in refused[1]


def test_copies_are_one_candidate_whose_key_ignores_the_name(load, write):
    write("first/b.vasp", POSCAR)
    library = load(structures=write("first/a.vasp", POSCAR).parent)
    assert list(library.table.id) == ["a"]
    assert "b is the same structure as a" in library.skipped[0]
    assert load(structures=write("POSCAR", POSCAR)).table.key[0] == library.table.key[0]


@pytest.mark.parametrize("name", ["a.extxyz", "a.traj", "a.json", "pymatgen.json"])
def test_supplied_moments_are_kept(tmp_path, name):
    iron = bulk("Fe", cubic=True)
    iron.set_initial_magnetic_moments([2, -2])
    if name == "pymatgen.json":
        from pymatgen.io.ase import AseAtomsAdaptor

        AseAtomsAdaptor.get_structure(iron).to(str(tmp_path / name))
    else:
        iron.write(tmp_path / name)
    (atoms,) = read_structures(tmp_path / name).found.values()
    assert list(atoms.get_initial_magnetic_moments()) == [2, -2]


def test_magnetic_cif(write):
    text = cif("P1", "Fe1 0 0 0;Fe2 .5 .5 .5").replace("_atom_site_label ", "_atom_site_label\n")
    text = text.replace(" _atom", "\n_atom") + "\n".join(
        [
            "loop_\n_space_group_symop_magn_operation.xyz\nx,y,z,+1\nloop_\n_atom_site_moment.label",
            *(f"_atom_site_moment.crystalaxis_{axis}" for axis in "xyz"),
            "Fe1 2 2 0\nFe2 -2 -2 0\n",
        ]
    )
    found, refused = read_structures(write("Fe.mcif", text))
    assert not refused
    moments = found["Fe"].get_initial_magnetic_moments()
    assert moments == pytest.approx([8**0.5, -(8**0.5)], abs=1e-3)


def test_real_files(shared):
    with (shared / "structures/expected.csv").open() as file:
        cases = list(csv.DictReader(file))
    for case in cases:
        found, refused = read_structures(shared / "structures" / case["file"])
        if case["status"] in ("disordered", "incomplete"):
            assert not found
            assert f"{case['file']}: {case['status']}" in refused[0]
            continue
        expected = zip(case["formula"].split(";"), case["volume_A3"].split(";"), strict=True)
        for atoms, (formula, volume) in zip(found.values(), expected, strict=True):
            assert atoms.symbols.formula.count() == parse_formula(formula)
            assert atoms.cell.volume == pytest.approx(float(volume), abs=1e-3)
