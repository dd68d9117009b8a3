import shutil

import pytest
from folders import Folder
from report.tables import two_fidelities


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Not to be changed: take `copied` for that."""
    folder = two_fidelities(tmp_path_factory.mktemp("report") / "finished")
    folder.run()
    return folder


@pytest.fixture
def copied(finished, tmp_path):
    return Folder(
        shutil.copytree(finished.path, tmp_path / "copy", symlinks=True), finished.settings
    )


@pytest.fixture(scope="session")
def crystals(tmp_path_factory):
    """Ga-In arsenides by the real CHGNet. The alloy has several orderings."""
    settings = {
        "library": {
            "prototype": "zinc_blende",
            "sites": {"A": ["Ga", "In", "Ga0.5In0.5"], "X": "As"},
            "supercell": [2, 2, 1],
            "orderings": 3,
        },
        "objectives": {"bulk_modulus": "maximize"},
        "search": {"budget": 3, "batch": 3},
        "finalists": 0,
    }
    folder = Folder(tmp_path_factory.mktemp("report") / "crystals", settings)
    folder.run()
    return folder


@pytest.fixture
def silicon(tmp_path, espresso):
    oracle = {"kind": "espresso", "ionic": "none", "ecutwfc": 12, "kmesh": [2, 2, 2]}
    oracle["path_spacing"] = 2.0
    settings = {
        "library": {"prototype": "zinc_blende", "sites": {"A": "Si", "X": "Si"}},
        "objectives": {"band_gap": {"target": 1.1}},
        "oracles": [oracle],
    }
    return Folder(tmp_path / "silicon", settings)
