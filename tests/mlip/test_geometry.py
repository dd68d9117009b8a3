import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, make_supercell, molecule
from ase.constraints import FixAtoms, FixCartesian, FixedLine
from ase.neighborlist import neighbor_list
from hypothesis import given
from hypothesis import strategies as st

from matloop.oracles.geometry import freedom, has_vacuum, structure_change, vacuum_axes
from matloop.oracles.mlip.pairs import list_pairs
from matloop.oracles.symmetry import find_symmetry


def order(atoms, **options):
    return len(find_symmetry(atoms, **options).rotations)


def test_vacuum(cells):
    slab = fcc111("Pt", (1, 1, 3), vacuum=5, periodic=True)
    slab.positions[:, 2] += 8  # across the cell's edge
    assert vacuum_axes(slab).tolist() == [False, False, True]
    assert has_vacuum(make_supercell(slab, [[1, 0, 1], [0, 1, 0], [0, 0, 1]]))
    assert vacuum_axes(cells["oxygen"]).all()
    assert not has_vacuum(bulk("Cs", "bcc", a=6.2, cubic=True))


def test_orders_of_known_groups(cells):
    known = {"perovskite": 48, "rattled": 1, "rutile": 16, "quartz": 6, "wurtzite": 12}
    assert {name: order(cells[name]) for name in known} == known


def test_moments_and_constraints_lower_the_symmetry(cells):
    iron = bulk("Fe", cubic=True)
    assert order(iron) == 96
    iron.set_initial_magnetic_moments([2, -2])
    assert order(iron) == 48
    cells["perovskite"].set_constraint(FixedLine(1, [0, 0, 1]))
    assert order(cells["perovskite"]) == 16


def test_freedom(cells):
    atoms = cells["perovskite"]
    atoms.set_constraint([FixAtoms([0]), FixCartesian(1, [True, False, True])])
    assert np.allclose(freedom(atoms)[:3], [np.zeros((3, 3)), np.diag([0, 1, 0]), np.eye(3)])


def test_idealising_removes_rounding_and_turns_nothing(cells):
    atoms = cells["quartz"]
    atoms.rattle(2e-4)
    atoms.cell[0, 1] += 3e-4
    ideal = find_symmetry(atoms).idealised(atoms)
    assert (order(atoms, tolerance=1e-8), order(ideal, tolerance=1e-8)) == (1, 6)
    assert ideal.positions == pytest.approx(atoms.positions, abs=2e-3)
    deformation = np.linalg.solve(atoms.cell, ideal.cell)
    assert deformation == pytest.approx(deformation.T, abs=1e-9)


def test_wurtzite_allows_only_axial_forces_and_stress(cells):
    symmetry, random = find_symmetry(cells["wurtzite"]), np.random.default_rng(0)
    pushes, stress = random.normal(size=(4, 3)), random.normal(size=(3, 3))
    along_c = np.tile(pushes[:, 2].reshape(2, 2).mean(axis=0), 2)
    assert symmetry.forces(pushes) == pytest.approx(np.outer(along_c, [0, 0, 1]))
    in_plane = (stress[0, 0] + stress[1, 1]) / 2
    allowed = (symmetry.cell_freedom("full") @ stress.ravel()).reshape(3, 3)
    assert allowed == pytest.approx(np.diag([in_plane, in_plane, stress[2, 2]]))


def test_structure_change(cells):
    before = cells["perovskite"]

    def changed(stretch, shift):
        after = before.copy()
        after.positions += np.add(before.cell[0], [0.9, 0.8, 0.7])
        after.positions[2, 0] += shift
        after.set_cell(before.cell * stretch, scale_atoms=True)
        return structure_change(before, after)

    assert changed(1.3, 0.2) is None
    assert "proportions" in changed([1, 1, 1.4], 0)
    assert "atom 3 (O)" in changed(1, 1.5)


def test_a_cation_that_turns_in_its_cage_changes_no_structure(cells):
    cage, cation = cells["perovskite"][1:], molecule("C2H6")
    turned = cation.copy()
    turned.rotate(90, "x")
    assert structure_change(cage + cation, cage + turned) is None


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 0.25, 0.5, 1 / 3])] * 3),
        min_size=1,
        max_size=4,
        unique=True,
    ),
    st.sampled_from([(4, 4, 4, 90, 90, 90), (4, 4, 4, 60, 60, 60), (3, 3, 5, 90, 90, 120)]),
    st.integers(1, 2),
)
def test_distinct_pairs_stand_for_all_the_pairs(sites, cell, repeats):
    atoms = Atoms(f"Si{len(sites)}", scaled_positions=sites, cell=cell, pbc=True) * (repeats, 1, 1)
    pairs = list_pairs(atoms.positions, atoms.cell.array, 5.0123, find_symmetry(atoms))
    centre, neighbour, first, reverse, count = pairs[:, :5].T
    vectors = atoms.positions[neighbour] - atoms.positions[centre] + pairs[:, 5:] @ atoms.cell
    lengths = np.linalg.norm(vectors, axis=1)
    assert np.allclose(np.sort(lengths.repeat(count)), np.sort(neighbor_list("d", atoms, 5.0123)))
    assert np.allclose(lengths[first], lengths)
    assert (reverse[reverse] == first).all()
