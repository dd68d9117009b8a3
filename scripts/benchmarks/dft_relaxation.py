"""Relax cells with pw.x in three ways, and compare the work.

    python scripts/benchmarks/dft_relaxation.py CELLS FOLDER [--ways ...] [--only ID ...]

CELLS is an extxyz file, or `held-out` for two cells that played no part in tuning.

alone    One run of pw.x's BFGS from the cell as given. Only pw.x's CPU time counts.
mlip     The same from CHGNet's minimum, plus the process that found that minimum.
matloop  That process, and a whole process of matloop's guided relaxation, imports included.

All use the same protocol, primitive cell and the mesh of CHGNet's minimum. Finished
relaxations are kept in FOLDER and not repeated.
"""

import argparse
import gc
import json
import resource
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from ase import Atoms
from ase.units import GPa

from matloop.store.structures import structure_from_json, structure_to_json

WAYS = ("alone", "mlip", "matloop")


def cpu_seconds():
    """Of this process and of the programs that it ran."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return [usage.ru_utime + usage.ru_stime for usage in usages]


def read_cells(source: str) -> list[Atoms]:
    from ase.io import read
    from ase.spacegroup import crystal

    if source != "held-out":
        return read(source, ":")
    sites = [(0, 0, 0), (0, 0, 0.2)]
    anatase = crystal(
        ["Ti", "O"], sites, spacegroup=141, cellpar=(3.7, 3.7, 9.9, 90, 90, 90), primitive_cell=True
    )
    sites = [(0.5, 0.5, 0.5), (0, 0, 0), (0.25, 0.25, 0.25)]
    heusler = crystal(["Li", "Mg", "P"], sites, spacegroup=216, cellpar=[6.2], primitive_cell=True)
    heusler.rattle(0.1, seed=0)
    for name, atoms in {"anatase": anatase, "LiMgP_rattled": heusler}.items():
        atoms.info = {"id": name, "relax_cell": "full"}
        atoms.arrays.pop("spacegroup_kinds")
    return [anatase, heusler]


def guess(atoms: Atoms, cell: str) -> dict:
    from matloop.oracles.mlip import relax

    (found,) = relax([atoms], fmax=0.02, cell=cell)
    return {
        "structure": structure_to_json(found.atoms),
        "magmoms": found.magmoms.tolist(),
        "cpu": sum(cpu_seconds()),
    }


def relax(way: str, atoms: Atoms, cell: str, protocol: str, folder: Path) -> dict:
    from matloop.config.espresso import EspressoConfig
    from matloop.oracles.dft.driver import Driver
    from matloop.oracles.dft.start import first_step
    from matloop.oracles.espresso import EspressoOracle
    from matloop.oracles.protocol import Site, Work
    from matloop.store.calculation import Request, Result

    minimum = json.loads((folder / "guess.json").read_text())
    config = EspressoConfig(protocol=protocol, cell=cell)
    method = EspressoOracle(config).method(set(atoms.symbols), set(atoms.symbols))
    request = Request("relax", method, structure=atoms)
    work = Work(request, structure_from_json(minimum["structure"]), folder / way)
    config = config.model_copy(update={"kmesh": first_step(config, work).mesh})
    oracle = EspressoOracle(config)

    if way == "matloop":
        (result,) = oracle.run([replace(work, guess=Result(minimum))], Site())
        assert not result.failure, result.failure
        energy, stress, final = result.values["energy"], result.values["stress"], result.structure
        iterations, cycles = (result.provenance[key] for key in ("scf_iterations", "scf_cycles"))
        cpu = minimum["cpu"] + sum(cpu_seconds())
    else:
        driver = Driver(oracle.code(method), work.folder, Site())
        driver.settings = {"control": {"tstress": cell != "fixed"}}
        step = first_step(config, replace(work, start=atoms))
        if way == "mlip":
            step.atoms.set_cell(work.start.cell)
            step.atoms.positions = work.start.positions
        outcome = driver.call("relax", step)
        driver.code.clean(driver.latest, keep_density=False)
        energy, stress, final = outcome.values()["energy"], outcome.stress, outcome.atoms
        iterations, cycles = driver.scf_iterations, driver.scf_cycles
        cpu = cpu_seconds()[1] + minimum["cpu"] * (way == "mlip")
    return {
        "cpu": cpu,
        "iterations": iterations,
        "cycles": cycles,
        "energy": energy / len(final),
        "stress": 0 if cell == "fixed" else max(map(abs, stress)) / GPa,
        "structure": structure_to_json(final),
    }


def report(folder: Path, names: list[str]) -> None:
    print("| Cell | " + " | ".join(WAYS) + " | vs alone | vs mlip | ΔE, meV/atom |")
    print("|---" * 7 + "|")
    ratios = {"alone": [], "mlip": [], "mlip, five cycles or more": []}
    for name in names:
        paths = {way: folder / name / f"{way}.json" for way in WAYS}
        runs = {way: json.loads(path.read_text()) for way, path in paths.items() if path.exists()}
        work = "{cpu:.0f} s, {cycles} ({iterations})"
        row = [work.format(**runs[way]) if way in runs else "–" for way in WAYS]
        ours = runs.pop("matloop", None)
        gains = {way: run["cpu"] / ours["cpu"] for way, run in runs.items() if ours}
        row += [f"{gains[way]:.2f}×" if way in gains else "–" for way in WAYS[:2]]
        lowest = min((run["energy"] for run in runs.values()), default=None)
        row.append(f"{1000 * (ours['energy'] - lowest):+.2f}" if gains else "–")
        print(f"| {name} | " + " | ".join(row) + " |")
        for way, gain in gains.items():
            ratios[way].append(gain)
            if way == "mlip" and runs[way]["cycles"] >= 5:
                ratios["mlip, five cycles or more"].append(gain)
    for way, gains in ratios.items():
        if gains:
            print(f"against {way}: {geometric_mean(gains):.2f}× over {len(gains)} cells")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=WAYS)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--protocol", default="fast")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:  # a process of its own, so that its imports are paid for
        gc.set_threshold(100_000)  # as in matloop's jobs
        name, way = args.child
        folder = args.folder.absolute() / name
        cell, data, protocol = json.loads((folder / "cell.json").read_text())
        atoms = structure_from_json(data)
        found = guess(atoms, cell) if way == "guess" else relax(way, atoms, cell, protocol, folder)
        (folder / f"{way}.json").write_text(json.dumps(found))
        return

    cells = {atoms.info["id"]: atoms for atoms in read_cells(args.cells)}
    for name in args.only or cells:
        folder, atoms = args.folder / name, cells[name]
        folder.mkdir(parents=True, exist_ok=True)
        described = [atoms.info["relax_cell"], structure_to_json(atoms), args.protocol]
        (folder / "cell.json").write_text(json.dumps(described))
        for way in ("guess", *args.ways):
            if not (folder / f"{way}.json").exists():
                shutil.rmtree(folder / way, ignore_errors=True)
                command = [sys.executable, __file__, args.cells, args.folder, "--child", name, way]
                subprocess.run(command, check=True)
    report(args.folder, list(cells))


if __name__ == "__main__":
    main()
