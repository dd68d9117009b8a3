"""How honest the default surrogate's reported uncertainty is, on values that it has not seen."""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from matloop.config.search import SearchConfig
from matloop.search import fit, predict
from matloop.search.learning.calibration import coverage
from matloop.search.problem import Problem
from matloop.stages.problem import pose
from matloop.stages.replay import screened
from matloop.stages.setup import Setup

# The inputs and labels of each table. No MLIP screens them here.
TABLES = {
    "castelli_perovskites": (["formula"], ["heat_all", "ind_gap"]),
    "abo3_oxides": (["formula", "a_site", "b_site"], ["e_form", "stability", "band_gap"]),
    "double_perovskites": (["formula", "a1", "b1", "a2", "b2"], ["gap_gllbsc"]),
    "elastic_binaries": (["formula"], ["bulk_modulus", "shear_modulus"]),
}
SIZES, SEEDS, HELD_OUT = (30, 100, 300), 20, 3000


def trial(blank: Problem, config: SearchConfig, labels: pd.Series, size: int, seed: int) -> tuple:
    """The intervals' coverage, and the RMS error over the RMS deviation. Empty with no forecast."""
    name, truth = labels.name, labels.to_numpy()
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels.notna()))
    seen, unseen = order[:size], order[size:][:HELD_OUT]
    results = replace(blank.evidence[0], rows=seen, values={name: truth[seen]}, failed=seen < 0)
    problem = replace(blank, goals=(replace(blank.goals[0], name=name),), evidence=(results,))
    found = predict(problem, fit(problem, config), unseen)
    if not found.founded[name].all():
        return ()
    ratio = np.linalg.norm(found.mean[name] - truth[unseen]) / np.linalg.norm(found.std[name])
    return coverage(found.forecast[name], truth[unseen]), ratio


def measure(setup: Setup, table: pd.DataFrame) -> None:
    campaign = screened(setup)
    blank, config = pose(campaign), campaign.config.search
    for name, size in product(table, SIZES):
        trials = [trial(blank, config, table[name], size, seed) for seed in range(SEEDS)]
        shares, ratios = np.transpose([one for one in trials if one])
        print(
            f"{name}, {size} results: {shares.mean():.1%} covered, error / deviation "
            f"{np.median(ratios):.2f}; a forecast in {len(shares)} of {SEEDS} seeds",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the tables' folders")
    data = parser.parse_args().data.resolve()
    for table, (inputs, names) in TABLES.items():
        path = data / table / "table.csv"
        config = {
            "library": {"table": str(path), "inputs": inputs},
            "objectives": {names[0]: "maximize"},
            "oracles": [{"kind": "table", "path": str(path)}],
        }
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
            measure(Setup.open(Path(folder)), pd.read_csv(path)[names])
