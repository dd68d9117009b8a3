"""Cells, meshes and moments that a calculation starts with."""

from pathlib import Path

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111
from ase.calculators.emt import EMT
from ase.constraints import FixAtoms
from hypothesis import given
from hypothesis import strategies as st

from matloop.config.dft import DftConfig
from matloop.oracles.dft.cells import Space
from matloop.oracles.dft.kpoints import choose_pools, count_irreducible
from matloop.oracles.dft.start import first_step
from matloop.oracles.protocol import Work
from matloop.oracles.symmetry import find_symmetry
from matloop.store.calculation import Request, Result


def start(atoms, guess=None, values=None, **settings):
    work = Work(
        Request("relax", {}, structure=atoms), guess or atoms, Path(), guess=Result(values or {})
    )
    return first_step(DftConfig(kind="any", **settings), work)


def bare(*args, **kwargs):
    atoms = bulk(*args, **kwargs)
    atoms.set_initial_magnetic_moments(None)
    return atoms


def moments(*args, **kwargs):
    return start(*args, **kwargs).atoms.get_initial_magnetic_moments().tolist()


def test_a_supercell_is_reduced_with_the_guesss_volume():
    library = bulk("Si", a=5, cubic=True).repeat((2, 1, 1))
    step = start(library, bulk("Si", a=5.5, cubic=True).repeat((2, 1, 1)))
    assert step.atoms.get_volume() == pytest.approx(5.5**3 / 4)
    assert step.mesh == (14, 14, 14)
    assert len(find_symmetry(step.atoms).rotations) == 48


def test_magnetic_order_vacuum_and_constraints_keep_a_cell_whole():
    chromium = bulk("Cr", cubic=True)
    chromium.set_initial_magnetic_moments([1, -1])
    assert moments(chromium) == [1, -1]
    slab = start(fcc111("Al", (2, 2, 2), vacuum=5, periodic=True))
    assert (len(slab.atoms), slab.cell, slab.mesh[2]) == (8, "fixed", 1)
    held = bulk("Al", cubic=True)
    held.set_constraint(FixAtoms([0]))
    assert len(start(held).atoms) == 4


def test_a_guess_cannot_move_what_the_request_holds():
    library, guess = bulk("Mg", a=3, c=5), bulk("Mg", a=3.2, c=5.1)
    guess.rattle(0.05)
    assert start(library, guess, cell="fixed").atoms.positions == pytest.approx(
        library.positions, abs=1e-8
    )
    assert start(library, guess, ionic="none").atoms.positions == pytest.approx(
        library.positions, abs=1e-8
    )
    scaled = start(library, guess, cell="volume").atoms
    assert scaled.get_volume() == pytest.approx(guess.get_volume())
    assert scaled.cell[2, 2] / scaled.cell[0, 0] == pytest.approx(5 / 3)


def test_a_symmetry_that_only_the_guess_has_is_not_inherited():
    cubic = Atoms("CsCl", scaled_positions=[(0, 0, 0), (0.5, 0.5, 0.5)], cell=[4] * 3, pbc=True)
    polar = cubic.copy()
    polar.positions[1, 2] += 0.2
    assert len(find_symmetry(start(polar, cubic).atoms).rotations) == 8


def test_a_guess_that_fell_apart_is_not_used():
    library = bulk("Mg", a=3.2, c=5.2)
    assert start(library, bulk("Mg", a=3.2, c=14)).atoms.cell[2, 2] == pytest.approx(5.2)


def test_starting_moments():
    assert moments(bare("Fe")) == [5]
    assert moments(bare("Fe"), values={"magmoms": [2.2]}) == [2.7]
    assert moments(bare("Ni"), values={"magmoms": [0.0]}) == [0.5]
    assert moments(bare("Fe"), moments={"Fe": 1}) == [1]
    assert moments(bare("Fe"), magnetic=False) == moments(bare("Al")) == [0]
    assert moments(bulk("NaO", "rocksalt", a=4.8)) == [0, 0.5]  # a hole on oxygen
    assert moments(bulk("NaO", "rocksalt", a=4.8, cubic=True)) == [0, 0.5]
    assert moments(bulk("AgCl2", "fluorite", a=6)) == [0.5, 0, 0]
    noisy = bulk("Si")
    noisy.set_initial_magnetic_moments([0.003, 0.004])
    assert moments(noisy) == [0, 0]
    quenched = bare("Fe")
    quenched.set_initial_magnetic_moments([0])
    assert moments(quenched, values={"magmoms": [2.2]}) == [0]


@pytest.mark.parametrize(("size", "points"), [(2, 3), (4, 8), (6, 16), (8, 29)])
def test_irreducible_points_of_fcc(size, points):
    assert count_irreducible(bulk("Si"), (size,) * 3) == points


@given(st.integers(1, 500), st.integers(1, 256))
def test_pools_divide_the_ranks_and_none_is_idle(kpoints, ranks):
    pools = choose_pools(kpoints, ranks)
    assert ranks % pools == 0
    assert pools <= kpoints


@given(st.integers(0, 100), st.sampled_from(["full", "volume", "fixed"]))
def test_a_spaces_gradient_is_that_of_the_energy(seed, cell):
    alloy = bulk("Cu", a=3.7).repeat((2, 1, 1))
    alloy.symbols[0] = "Au"
    alloy.rattle(0.1, seed=seed)
    space = Space(alloy, cell, True)
    point, way = np.random.default_rng(seed).normal(0, 0.05, (2, space.size))
    here, ahead, behind = (space.atoms(point + 1e-3 * sign * way) for sign in (0, 1, -1))
    for atoms in (here, ahead, behind):
        atoms.calc = EMT()
    slope = (ahead.get_potential_energy() - behind.get_potential_energy()) / 2e-3
    gradient = space.gradient(point, here.get_forces(), here.get_stress())
    assert gradient @ way == pytest.approx(slope, abs=1e-4)
    here.rotate(40, "x", rotate_cell=True)
    assert space.locate(here) == pytest.approx(point)
