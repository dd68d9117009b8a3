"""Take finished pw.x and VASP folders into a campaign. They spend no budget."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from ase import Atoms

from matloop.errors import InputError
from matloop.library import parse_formula
from matloop.library.formulas import reduced_formula
from matloop.oracles.earlier import Earlier, read_earlier
from matloop.properties.evaluation import evaluate
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import calculator
from matloop.stages.history import FOREIGN
from matloop.stages.intake.matching import closest
from matloop.stages.panel import Member
from matloop.stages.publish import publish
from matloop.store.calculation import Request, Result
from matloop.store.candidate import Candidate
from matloop.store.ledger import Entry
from matloop.store.structures import structure_key, structure_to_json


@dataclass(frozen=True)
class Decision:
    folder: Path
    text: str
    entry: Entry | None = None
    results: dict[Request, Result] = field(default_factory=dict)


def import_folders(campaign: Campaign, path: Path, dry_run: bool) -> list[Decision]:
    decisions = list(_decide(campaign, path))
    if not decisions:
        raise InputError(f"{path} holds no output of pw.x or VASP")
    entries = [decision.entry for decision in decisions if decision.entry]
    if entries and not dry_run:
        campaign.begin()
        for request, result in (item for one in decisions for item in one.results.items()):
            campaign.cache.add({request: result})
        campaign.append(entries)
        publish(campaign)
    return decisions


def _decide(campaign: Campaign, path: Path) -> Iterator[Decision]:
    members = [member for member in campaign.members if member.oracle.rule == "dft"]
    by_elements = defaultdict(list)
    for row, formula in enumerate(campaign.library.table.formula):
        by_elements[frozenset(parse_formula(formula) if formula else ())].append(row)
    taken: dict[str, Path] = {}
    cells: dict[Path, np.ndarray] = {}
    for folder in (path, *sorted(p for p in path.rglob("*") if p.is_dir() and p.suffix != ".save")):
        try:
            readings = [(m, read_earlier(folder, m.oracle)) for m in members or [campaign.last]]
        except InputError as error:
            yield Decision(folder, f"left out: {error}")
            continue
        runs = [(member, run) for member, run in readings if run]
        if not runs:
            continue
        member, run = min(runs, key=lambda pair: len(pair[1].differences))
        if any(folder.glob("*.save")) and any(
            np.allclose(run.final.cell, cells[above], atol=1e-3)
            for above in cells.keys() & folder.parents
        ):
            continue  # the `outdir` of the run above
        cells[folder] = run.final.cell.array
        rivals = map(campaign.library.candidate, by_elements[frozenset(run.final.symbols)])
        match, exact = closest(run, list(rivals), member.oracle.config)
        candidate = match or _outsider(folder, path, run.final)
        if match and not exact and not run.differences:
            run = replace(run, differences=("geometry: not under the library's cell or symmetry",))
        decision = _decision(campaign, member, folder, candidate, run)
        place = f"matches {match.id}" if match else "lies outside the library"
        slot = f"{decision.entry and decision.entry.oracle}/{candidate.key}"
        if slot in taken:
            yield Decision(folder, f"{place}; left out: so does {taken[slot]}")
        elif candidate.key in campaign.history.entries[member.name] and not run.differences:
            yield Decision(folder, f"{place}; left out: {member.name} has it already")
        else:
            taken[slot] = folder
            yield replace(decision, text=f"{place}; {decision.text}")


def _outsider(folder: Path, root: Path, atoms: Atoms) -> Candidate:
    name = str(folder.absolute().relative_to(root.absolute().parent))
    formula = reduced_formula(atoms.numbers.tolist())
    return Candidate(name, structure_key(atoms), formula)


def _decision(
    campaign: Campaign, member: Member, folder: Path, candidate: Candidate, run: Earlier
) -> Decision:
    candidate = replace(candidate, geometries=(structure_to_json(run.final),))
    informing = Entry(candidate, FOREIGN, "", "import", status="ok", values=_values(run))
    if run.differences or member.geometry:
        why = "; ".join(run.differences) or "its geometry is not known to be the oracle's"
        text = f"a separate fidelity ({why})"
        return Decision(folder, text, replace(informing, notes={"differences": why}))

    # The run stands in for the relaxation of its own final structure, whose axes it shares.
    calculations = calculator(campaign, member, candidate)
    relaxation = calculations.relax(candidate.structures[0])
    provenance = run.provenance | {"imported": True}
    results = {relaxation.request: Result(run.values, run.final, provenance=provenance)}
    if run.mesh_gap == 0:  # any other gap on a mesh is only an upper bound
        edges = Result({"band_gap": 0.0, "gap_sampling": "imported mesh"}, provenance=provenance)
        results[calculations.band_edges(relaxation).request] = edges
    known = {request.key for request in results}
    free = tuple(
        name for name in member.wanted if _is_free(campaign, member, candidate, name, known)
    )
    if lacking := [name for name in member.required if name not in free]:
        text = f"lacks {', '.join(lacking)}, so it only informs the search; a pick will reuse it"
        return Decision(folder, text, replace(informing, signature=member.signature), results)
    entry = Entry(candidate, member.name, member.signature, "import", asked=free)
    return Decision(folder, f"counts as a result of {member.name}", entry, results)


def _is_free(
    campaign: Campaign, member: Member, candidate: Candidate, name: str, known: set[str]
) -> bool:
    """Whether a property needs nothing but the imported run and shared references."""
    calculations = calculator(campaign, member, candidate)
    evaluate(candidate, {name: campaign.recipes[name]}, calculations)
    own = (c for c in calculations.asked.values() if c.oracle is member.oracle and not c.shared)
    return all(calculation.request.key in known for calculation in own)


def _values(run: Earlier) -> dict[str, float]:
    count, moment = len(run.final), run.values.get("total_magnetisation")
    values = {
        "energy_per_atom": run.values["energy"] / count,
        "volume_per_atom": run.final.get_volume() / count,
        "band_gap": run.mesh_gap,
        "magnetisation": moment and abs(moment) / count,
    }
    return {name: float(value) for name, value in values.items() if value is not None}
