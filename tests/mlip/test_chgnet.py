import os
import shutil

import numpy as np
import pytest
import torch
from ase.build import bulk

from matloop.config.mlip import ChgnetConfig
from matloop.oracles.mlip import predict, relax
from matloop.oracles.mlip.models import weights_file


def test_single_points_match_the_stock_calculator(cells, stock_chgnet, assert_matches):
    for outcome in predict(cells.values()):
        atoms = assert_matches(outcome, stock_chgnet)
        assert outcome.magmoms == pytest.approx(atoms.get_magnetic_moments(), abs=1e-4)


def test_distinct_atoms_alone_give_the_stock_values(cells, stock_chgnet, assert_matches):
    for atoms in cells.values():
        atoms.set_cell(atoms.cell * 1.01, scale_atoms=True)
    for outcome in relax(cells.values(), fmax=1):
        assert_matches(outcome, stock_chgnet)


def test_embedding_is_the_stock_atom_feature(cells, stock_chgnet):
    from pymatgen.io.ase import AseAtomsAdaptor

    (outcome,) = relax([cells["rutile"]])
    structure = AseAtomsAdaptor.get_structure(outcome.atoms)
    stock = stock_chgnet.model.predict_structure(structure, return_atom_feas=True)
    assert outcome.embedding == pytest.approx(stock["atom_fea"], abs=1e-4)


def test_r2scan_weights(cells, assert_matches):
    from chgnet.model import CHGNet, CHGNetCalculator

    calculator = CHGNetCalculator(CHGNet.load(model_name="r2scan"), use_device="cpu")
    assert_matches(predict([cells["rattled"]], "chgnet-r2scan")[0], calculator)


def test_a_compressed_cell_has_negative_stress():
    (outcome,) = predict([bulk("Si", a=5.2)])
    assert np.all(outcome.stress[:3] < -0.02)


def test_weights_that_are_saved_over_are_read_again(tmp_path):
    path = tmp_path / "tuned.tar"
    for second, (model, name) in enumerate([("0.3.0", "chgnet"), ("r2scan", "chgnet-r2scan")]):
        shutil.copy(weights_file(ChgnetConfig(model=model)), path)
        os.utime(path, (second, second))
        assert predict([bulk("Si")], path)[0].energy == predict([bulk("Si")], name)[0].energy


def test_a_program_may_default_to_double_precision(cells, stock_chgnet, assert_matches):
    torch.set_default_dtype(torch.float64)
    try:
        (outcome,) = relax([cells["rutile"]])
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert_matches(outcome, stock_chgnet)
