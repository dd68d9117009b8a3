"""What moved in the relaxations, and who moved it."""

from collections import Counter

from matloop.oracles.geometry import has_vacuum
from matloop.report.citations import Paragraph
from matloop.report.words import counted, listed
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.store.keys import Json
from matloop.store.ledger import Entry

CELLS = {"full": "positions and cell", "volume": "positions and volume", "fixed": "positions"}
SAMPLE = 50
"""Candidates, from first to last, that are looked at for vacuum and fixed atoms."""


def by_mlip(text: Paragraph, campaign: Campaign, member: Member, done: list[Entry]) -> None:
    oracle, config = member.oracle, member.oracle.config
    papers = [config.kind]
    papers += ["mace-mp"] * (not config.path and config.model.endswith("/mace-mp-0"))
    papers += ["mp2020"] * ("MP2020" in oracle.describe())
    text.add(
        f"For {counted(len(done), 'candidate')}, the {_relaxed(campaign, member, done)} with "
        f"{oracle.describe()}{text.cite(*papers)} until all forces were below {config.fmax:g} eV/Å."
    )


def by_dft(
    text: Paragraph, campaign: Campaign, member: Member, done: list[Entry], runs: list[Json]
) -> None:
    """`runs` is the provenance of each calculation: a cached one may have had another optimiser."""
    config, precision = member.oracle.config, member.oracle.config.precision
    if member.geometry or config.ionic == "none":
        origin = f"relaxed by {member.geometry.name}" if member.geometry else "of the library"
        text.add(f"These were single points on the structures {origin}.")
        return
    relaxed = _relaxed(campaign, member, done)
    stress = f" and {precision.stress_max:g} GPa on the stress" * ("positions and" in relaxed)
    text.add(f"The {relaxed}, with thresholds of {precision.fmax:g} eV/Å on the forces{stress}.")
    # A code stops by the stress in its old basis, and a little more may be left in a fresh one.
    if (left := max((run.get("residual", 0) for run in runs), default=0)) > 1:
        text.add(f"The largest residual on a final structure was {left:g} times its threshold.")
    optimisers = Counter(run["optimiser"] for run in runs if "optimiser" in run)
    ways = [
        _optimiser(text, name) + f" ({counted(count, 'relaxation')})" * (len(optimisers) > 1)
        for name, count in optimisers.most_common()
    ]
    if ways:
        text.add(f"The steps were chosen by {listed(ways)}.")


def _optimiser(text: Paragraph, name: str) -> str:
    if name == "native":
        return "the code's own optimiser"
    return f"a quasi-Newton method on DFT gradients, from CHGNet's Hessian{text.cite('chgnet')}"


def _relaxed(campaign: Campaign, member: Member, done: list[Entry]) -> str:
    config, some = member.oracle.config, done[:: len(done) // SAMPLE + 1] + done[-1:]
    cells = [atoms for entry in some for atoms in campaign.candidate(entry).structures[:1]]
    vacuum = [has_vacuum(atoms) for atoms in cells]
    moved = CELLS["fixed" if vacuum and all(vacuum) else config.cell]
    moved += " (positions alone in a cell with vacuum)" * (any(vacuum) and moved != "positions")
    limits = ["the space group"] * config.symmetry
    limits += ["the library's constraints on atoms"] * any(atoms.constraints for atoms in cells)
    return f"{moved} were relaxed" + f" within {listed(limits)}" * bool(limits)
