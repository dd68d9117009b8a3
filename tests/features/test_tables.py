import re
from typing import get_args

import numpy as np
import pytest
from features.libraries import library_of, table_of

from matloop.config.search import Featuriser
from matloop.errors import InputError
from matloop.features import check_features, featurise
from matloop.features.featurisers import FEATURISERS
from matloop.store.candidate import Candidate


def test_morgan_similarities_are_rdkits(tmp_path):
    from rdkit import Chem, DataStructs
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    smiles = ["CCO", "OCC", "CCCO", "c1ccccc1O", "CC(=O)Oc1ccccc1C(=O)O"]
    counts = featurise(table_of(tmp_path, smiles=smiles), ["morgan"])["morgan"]
    prints = [
        GetMorganGenerator(radius=2).GetCountFingerprint(Chem.MolFromSmiles(s)) for s in smiles
    ]
    found = np.minimum(counts, counts[0]).sum(1) / np.maximum(counts, counts[0]).sum(1)
    assert found == pytest.approx([DataStructs.TanimotoSimilarity(prints[0], p) for p in prints])


def test_a_polymer_is_the_same_wherever_it_is_cut(tmp_path):
    cuts = ["*CCOC(=O)c1ccc(cc1)C(=O)O*", "*COC(=O)c1ccc(cc1)C(=O)OC*", "*CC(*)c1ccccc1"]
    for first, second, other in featurise(table_of(tmp_path, SMILES=cuts), ["auto"]).values():
        np.testing.assert_allclose(first, second, atol=1e-5)
        assert not np.allclose(first, other)


def test_odd_repeat_units(tmp_path):
    smiles = ["*C*", "**", "*C", "*C(*)*", "*=CC=*", "*C=*", "*C.C*", "*c1ccc(*)cc1", "*/C=C/*"]
    blocks = featurise(table_of(tmp_path, smiles=smiles), ["auto"])
    assert blocks["morgan"].any(axis=1).all()


def test_a_formulation_has_blocks_for_each_component():
    library = library_of(
        parameters={"resin": ["a", "b"], "hardener": ["c", "d"], "ratio": [0.8, 1.0, 1.2]},
        smiles={"a": "C1OC1COc1ccccc1", "b": "C1OC1CCCC", "c": "NCCN", "d": "Nc1ccc(N)cc1"},
    )
    blocks = featurise(library, ["auto"])
    distinct = {name: len(np.unique(block, axis=0)) for name, block in blocks.items()}
    assert distinct["morgan:resin_smiles"] == distinct["morgan:hardener_smiles"] == 2
    assert distinct["columns"] == 3


def test_an_absent_component_is_zeros(tmp_path):
    library = table_of(tmp_path, smiles=["CCO", "CCN"], additive_smiles=["", "CO"])
    assert featurise(library, ["auto"])["morgan:additive_smiles"].any(axis=1).tolist() == [0, 1]


def test_numbers_are_scaled_and_categories_one_hot(tmp_path):
    library = table_of(tmp_path, t=[300, 400, 700], p=[1e-4, 1e-2, 1], gas=["air", "argon", "air"])
    blocks = featurise(library, ["auto"])
    np.testing.assert_allclose(blocks["columns"], [[0, 0], [0.25, 0.5], [1, 1]], atol=1e-6)
    assert blocks["categories"].tolist() == [[1, 0], [0, 1], [1, 0]]


def test_a_pick_from_an_older_library_gets_features():
    library = library_of(prototype="rock_salt", sites={"A": ["Na", "K"], "X": "Cl"})
    pool = library.with_candidates([Candidate("old", "key", inputs={"t": 1})])
    for block in featurise(pool, ["auto", "bonds"]).values():
        assert len(block) == 3 and np.isfinite(block).all()


@pytest.mark.parametrize("check", [check_features, featurise])
@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("magpie", {"t": [1, 2]}, "magpie needs formulas"),
        ("morgan", {"formula": ["NaCl"]}, "'smiles' in its name"),
        ("soap", {"formula": ["NaCl"]}, "library.structures"),
        ("sites", {"formula": ["NaCl", "TiO2"]}, "sites needs"),
        ("columns", {"formula": ["NaCl"]}, "numbers or categories"),
        ("embedding", {"formula": ["NaCl"]}, "chgnet or mace"),
        ("auto", {"smiles": ["CCO", "C1CC"]}, "smiles of c1, 'C1CC', is not valid"),
        ("auto", {"smiles": ["CCO", "CC O"]}, "'CC O', is not valid"),
    ],
)
def test_refusals(tmp_path, check, name, columns, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check(table_of(tmp_path, **columns), [name])


def test_embeddings_need_a_screen():
    library = library_of(prototype="rock_salt", sites={"A": "Na", "X": "Cl"})
    check_features(library, ["embedding"], can_screen=True)
    with pytest.raises(InputError):
        check_features(library, ["embedding"])


def test_the_config_names_every_featuriser():
    assert set(get_args(Featuriser)) == {"auto", *FEATURISERS}
