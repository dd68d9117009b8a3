"""CHGNet's recipes against the Materials Project: elemental references and elastic moduli.

Usage: python scripts/benchmarks/properties_mlip.py ../shared/data/elastic_binaries
"""

import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import pandas as pd
from ase.io import read
from monty.serialization import loadfn

from matloop.properties import elasticity
from matloop.properties.references import element

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from properties.harness import make, measure


def values(structures: list, goals: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        entries = measure(Path(folder), structures, goals)
    return pd.DataFrame({entry.candidate.id: entry.values for entry in entries}).T


def references() -> None:
    entries = loadfn(files("pymatgen.analysis.compatibility") / "calc_compounds.json.gz").values()
    published = {one.elements[0].symbol: one.energy_per_atom for one in entries if one.is_element}
    structures = [element(symbol, make("chgnet")).structure.copy() for symbol in published]
    for symbol, atoms in zip(published, structures, strict=True):
        atoms.info = {"id": symbol}
    errors = values(structures, "energy_per_atom").energy_per_atom - pd.Series(published)
    print(f"{errors.count()} of {len(published)} elements: MAE {errors.abs().mean():.3f} eV/atom")
    print(errors[errors.abs() > 0.12].round(2).to_dict())


def moduli(structures: list, published: pd.DataFrame, strain: float, goals: str) -> None:
    elasticity.STRAIN["relax"] = strain
    began = time.process_time()
    found = values(structures, goals)
    print(f"strain {strain}: {time.process_time() - began:.1f} CPU s")
    for name in goals.split():
        labels = published[name.removeprefix("voigt_")]
        errors = (found[name] - labels).abs()
        print(
            f"  {name}: {errors.count()} of {len(structures)},"
            f" MAE {errors.mean():.1f} GPa, median {errors.median():.1f},"
            f" Spearman {found[name].corr(labels, method='spearman'):.2f}"
        )


if __name__ == "__main__":
    references()
    folder = Path(sys.argv[1])
    binaries = read(folder / "structures.extxyz.gz", "::33")
    table = pd.read_csv(folder / "table.csv", index_col="id")
    for strain in (0.01, 0.03):
        for goals in ("bulk_modulus shear_modulus", "voigt_bulk_modulus"):
            moduli(binaries, table, strain, goals)
