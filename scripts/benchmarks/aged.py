"""Campaigns with a long past, for timing. Results are made up, and stored as real ones are."""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from ase.data import chemical_symbols

from matloop.config.source import read_source
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import calculator
from matloop.stages.init import init
from matloop.stages.setup import Setup
from matloop.store.calculation import Result
from matloop.store.ledger import Entry

BATCH = 4
ORACLES = {
    "command": {"command": ["echo", '{"y": 0}']},
    "table": {"path": "table.csv"},
    "manual": {},
}


def configure(folder: Path, **sections: object) -> None:
    path = folder / "config.yaml"
    settings = read_source([path], sections).settings if path.exists() else sections
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))
    init(folder)


def age(folder: Path, results: int, answered: Callable[[Campaign, Entry], Entry]) -> None:
    """A ledger record for each batch's picks, and another for its answers."""
    campaign = Campaign(Setup.open(folder))
    campaign.begin()
    last = campaign.last
    for number, start in enumerate(range(0, results, BATCH), 1):
        picks = [
            Entry(campaign.library.candidate(row), last.name, last.signature, round=number)
            for row in range(start, start + BATCH)
        ]
        campaign.append(picks, round=number, lane=0, diagnostics={"properties": []})
        done = (replace(pick, status="ok", asked=last.wanted, cost=1.0) for pick in picks)
        campaign.append([answered(campaign, entry) for entry in done])


def failed(entry: Entry) -> Entry:
    return replace(entry, status="failed", values={}, calculations=("made/up",))


def measured(folder: Path, kind: str, candidates: int, results: int, failing: float = 0) -> None:
    """A table of three inputs. The share `failing` of the results are failures."""
    configure(
        folder,
        library={"table": "table.csv", "inputs": ["a", "b", "c"]},
        objectives={"y": "maximize"},
        oracles=[{"kind": kind} | ORACLES[kind]],
        search={"budget": results, "batch": BATCH, "acquisition": "random"},
    )
    points = np.random.default_rng(0).random((candidates, 3))
    rows = (f"c{n},{a},{b},{c},{a * b - c}\n" for n, (a, b, c) in enumerate(points))
    (folder / "table.csv").write_text("id,a,b,c,y\n" + "".join(rows))

    def answered(campaign: Campaign, entry: Entry) -> Entry:
        a, b, c = entry.candidate.inputs.values()
        return failed(entry) if a < failing else replace(entry, values={"y": a * b - c})

    age(folder, results, answered)


def crystals(folder: Path, candidates: int, results: int) -> None:
    """Perovskites, each with a record in the cache."""
    elements = [one for one in chemical_symbols[3:84] if one not in ("Ne", "Ar", "Kr", "Xe")]
    anions = ["O", "S", "Se", "F", "Cl"]
    metals = [symbol for symbol in elements if symbol not in anions]
    sites = {"A": metals[:10], "B": metals[10:30], "X": anions}
    if candidates > 1000:
        sites = {"A": metals[:50], "B": metals[-50:], "X": elements[:40]}
    configure(
        folder,
        library={"prototype": "perovskite", "sites": sites},
        objectives={"volume_per_atom": "minimize"},
        search={"budget": results},
    )

    def answered(campaign: Campaign, entry: Entry) -> Entry:
        (atoms,) = entry.candidate.structures
        request = calculator(campaign, campaign.last, entry.candidate).relax(atoms).request
        values = {"energy": -1.0, "forces": atoms.positions.tolist(), "stress": [0.0] * 6}
        campaign.cache.add({request: Result(values, atoms)})
        found = {"volume_per_atom": atoms.get_volume() / len(atoms)}
        return replace(entry, values=found, calculations=(request.address,))

    age(folder, results, answered)


def semiconductors(folder: Path) -> None:
    """A fresh campaign of one real pick. Its pw.x logs the CPU time that it takes."""
    program = folder / "pw.sh"
    espresso = {"kind": "espresso", "protocol": "fast", "ecutwfc": 16, "kspacing": 0.6}
    configure(
        folder,
        library={"prototype": "zinc_blende", "sites": {"A": "Al", "X": "P"}},
        objectives={"band_gap": "maximize"},
        oracles=["chgnet", espresso | {"executable": str(program)}],
        finalists=0,
    )
    clocked = f'time {shutil.which("pw.x")} "$@" 2>&1'
    program.write_text(
        f"#!/bin/bash\nTIMEFORMAT='%U %S'\n{{ {clocked}; }} 2>>{folder}/pw.seconds\n"
    )
    program.chmod(0o755)
