import pickle

import pytest
import yaml
from ase.build import bulk

from matloop.errors import InputError
from matloop.library import read_table

TABLE = "id,formula,T,gap\na,NaN,300,1.5\nb,MAPbI₃,350.5,1.6\nc,No,400,0\n"


def keys(library):
    return dict(zip(library.table.id, library.table.key, strict=True))


def test_a_table_gives_its_inputs_and_no_label(load, write):
    library = load(table=write("t.csv", TABLE.replace("1.6", "1.66667")), inputs=["formula", "T"])
    assert list(library.table.formula) == ["NaN", "MAPbI3", "No"]
    assert library.candidate(1).inputs == {"formula": "MAPbI3", "T": 350.5}
    assert library.elements == ("C", "H", "I", "N", "Na", "No", "Pb")
    assert not library.has_structures
    assert b"1.66667" not in pickle.dumps(library)


def test_keys_follow_the_content(load, write):
    other = "gap,t,Formula,id\n9,4e2,No,z\n9,300.0,NaN,x\n9,351,MAPbI3,y\n"
    first = keys(load(table=write("t.csv", TABLE), inputs=["formula", "T"]))
    second = keys(load(table=write("u.csv", other), inputs=["T", "formula"]))
    assert (first["a"], first["c"]) == (second["x"], second["z"])
    assert first["b"] != second["y"]


def test_twins_both_stay_and_repeats_count_once(load, write):
    forward = keys(load(table=write("t.csv", "id,x\na,1\nb,1\nc,2\nc,2\n"), inputs="x"))
    assert len(set(forward.values())) == 3
    assert forward == keys(load(table=write("u.csv", "id,x\nc,2\nb,1\na,1\n"), inputs="x"))
    with pytest.raises(InputError, match="lines 2 and 3: the id 'a' is repeated"):
        load(table=write("t.csv", "id,x\na,1\na,2\n"), inputs="x")


def test_bad_rows_are_reported_and_the_rest_go_on(load, write):
    path = write("t.csv", TABLE + "d,Xx,1,0\ne,Si,hot,0\nf,Si,,0\n,Si,1,0\n")
    library = load(table=path, inputs=["formula", "T"])
    assert list(library.table.id) == ["a", "b", "c"]
    causes = ["line 5: cannot read", "line 6: 'hot'", "line 7: T is empty", "line 8: it has no id"]
    assert all(cause in message for cause, message in zip(causes, library.skipped, strict=True))


def test_rows_without_ids_are_numbered_as_the_reader_numbers_them(load, write):
    path = write("t.csv", "Title\n\nformula,y\nSi,1\nXx,2\nGe,3\n")
    table = read_table(path).set_index("id")
    assert list(table.y[load(table=path, inputs="formula").table.id]) == ["1", "3"]


def test_descriptors_by_pattern_and_categories_in_any_case(load, write):
    path = write(
        "t.csv", "z_0,z_1,zeta,solvent,smiles\n1,.5,0,water,C1CCCCC1\n2,.7,0,WATER,c1ccccc1\n"
    )
    candidate = load(table=path, inputs=["z_*", "solvent", "smiles"]).candidate(1)
    assert candidate.inputs == {"z_0": 2, "z_1": 0.7, "solvent": "water", "smiles": "c1ccccc1"}
    assert type(candidate.inputs["z_0"]) is int


def test_a_table_of_sites(load, write):
    path = write("t.csv", "id,a,b\n1,Sr,Ti\n2,Ti,Sr\n3,Sr,MA\n4,Ba0.5Sr0.5,Ti\n")
    columns = {"A": "a", "B": "b"}
    library = load(table=path, prototype="perovskite", site_columns=columns, sites={"X": "O"})
    assert list(library.table.formula) == ["SrTiO3", "TiSrO3", "Ba0.5Sr0.5TiO3"]
    assert library.candidate(1).sites == {"A": "Ti", "B": "Sr", "X": "O"}
    assert list(library.atom_counts) == [5, 5, 40]
    assert "line 4: MA fits only" in library.skipped[0]
    with pytest.raises(InputError, match=r"no candidates\n.*line 2: cannot read '1'"):
        load(table=path, prototype="rock_salt", site_columns={"A": "id"}, sites={"X": "O"})


def test_the_formula_is_that_of_the_structure(load, write):
    path = write("t.csv", "formula,b\nI3PbCs,Pb\nCsPb0.6Sn0.4I3,Pb0.6Sn0.4\n")
    config = {"prototype": "perovskite", "sites": {"A": "Cs", "X": "I"}, "site_columns": {"B": "b"}}
    library = load(table=path, inputs="formula", **config)
    assert list(library.table.formula) == ["I3PbCs", "CsPb0.625Sn0.375I3"]


def test_the_column_called_formula_comes_before_others(load, write):
    path = write("t.csv", "parent_formula,Formula\nNaCl,KCl\n")
    assert list(load(table=path, inputs=["parent_formula", "Formula"]).table.formula) == ["KCl"]


def test_a_table_with_structures(load, write, tmp_path):
    path = write("t.csv", "id,x\n02,1\n01,1\n03,1\n")
    (tmp_path / "cells").mkdir()
    bulk("Si").write(tmp_path / "cells/01.cif")
    bulk("Fe").write(tmp_path / "cells/02.extxyz")
    library = pickle.loads(pickle.dumps(load(table=path, structures=tmp_path / "cells")))
    assert list(library.table.formula) == ["Fe", "Si"]
    assert library.structures(0)[0].get_initial_magnetic_moments() == [2.3]
    assert library.structures(1)[0].cell.volume == pytest.approx(5.43**3 / 4)
    assert "line 4" in library.skipped[0]


def test_formulations_cross_components_and_amounts(load):
    config = {"parameters": {"resin": ["A", "B"], "ratio": [0.8, 1, 1.2]}}
    library = load(**config, smiles={"A": "CC", "B": "CO"})
    assert len(library) == 6
    assert library.candidate(4).id == "resin=B ratio=1"
    assert library.candidate(4).inputs == {"resin": "B", "ratio": 1, "resin_smiles": "CO"}
    assert library.candidate_at({"ratio": 1, "resin": "B"}) == library.candidate(4)
    corrected = load(**config, smiles={"A": "CC", "B": "CN"})
    assert list(corrected.table.key == library.table.key) == [True] * 3 + [False] * 3


def test_choices_of_every_type_keep_it(load):
    library = load(parameters={"stir": [True, False], "solvent": ["none", 1]})
    assert library.candidate(1).inputs == {"stir": True, "solvent": 1}
    assert library.table.key.nunique() == 4


def test_linear_constraints_filter_a_grid(load):
    parts = {name: {"min": 0, "max": 10, "integer": True} for name in "abc"}
    library = load(parameters=parts, linear=[{"sum": ["a", "b", "c"], "equals": 10}])
    assert len(library) == 11 * 12 / 2
    assert set(library.inputs.sum(axis=1)) == {10}


def test_a_continuous_space_grows_from_proposals(load):
    library = load(parameters={"T": {"min": 300, "max": 900}, "gas": ["Ar", "N2"]})
    assert len(library) == 0
    near = [library.candidate_at({"T": T, "gas": "Ar"}) for T in (512.3456, 512.3457)]
    assert near[0].id.startswith("T=512.3 gas=Ar")
    grown = library.with_candidates(near).with_candidates(near[:1])
    assert grown.table.id.nunique() == len(grown) == 2
    assert grown.inputs["T"].dtype == float
    assert grown.candidate(1) == near[1]


def test_dropped_candidates_come_back_from_the_ledger(load):
    old = load(prototype="rock_salt", sites={"A": ["Na", "K"], "X": "Cl"})
    new = load(prototype="rock_salt", sites={"A": "K", "X": "Cl"})
    whole = new.with_candidates(map(old.candidate, (0, 1)))
    assert list(whole.table.id) == ["KCl", "NaCl"]
    assert list(whole.sites.A) == ["K", "Na"]
    assert (whole.elements, list(whole.atom_counts)) == (("Cl", "K", "Na"), [2, 2])
    assert whole.candidate(1) == old.candidate(0)


def test_published_tables_load_whole(load, shared):
    for task in yaml.safe_load((shared / "data/tasks.yaml").read_text()).values():
        path = shared / "data" / task["table"] / "table.csv"
        config = {
            name: task[name] for name in ("inputs", "prototype", "site_columns") if name in task
        }
        library = load(table=path, **config, sites={"X": "O"} if "prototype" in task else {})
        assert library.table.key.nunique() == len(path.read_text().splitlines()) - 1
