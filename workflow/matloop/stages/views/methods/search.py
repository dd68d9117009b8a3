"""How the candidates were picked."""

from collections.abc import Sequence
from importlib.metadata import version

from matloop.report.citations import Paragraph
from matloop.report.remarks import RULES
from matloop.report.words import counted, listed
from matloop.stages.campaign import Campaign
from matloop.stages.views.goals import describe_goals

FEATURES = {
    "magpie": ("Magpie statistics of the composition", "magpie"),
    "ionic_gap": ("an ionic model of the gap",),
    "ions": ("oxidation states with electron counts",),
    "sites": ("the properties of each site's occupant",),
    "site_ions": ("the ions on each site",),
    "bonds": ("their bonding",),
    "embedding": ("the interatomic potential's embedding",),
    "instability": ("the potential's energies",),
    "moments": ("the potential's magnetic moments",),
    "soap": ("SOAP descriptors", "soap", "dscribe"),
    "acsf": ("atom-centred symmetry functions", "acsf", "dscribe"),
    "morgan": ("Morgan fingerprints", "morgan"),
    "descriptors": ("RDKit descriptors",),
    "columns": ("their numerical inputs",),
    "categories": ("their categorical inputs",),
}
SURROGATES = {
    "auto": ("a Gaussian process",),
    "gp": ("an exact Gaussian process", "botorch"),
    "sparse_gp": ("a sparse Gaussian process",),
    "deep_kernel": ("a Gaussian process with a deep kernel",),
    "mlp": ("a neural network",),
    "forest": ("a random forest",),
    "pretrained": ("a pretrained model with a Gaussian process on its error",),
}
"""By block of features, and by kind: the words, and then the papers to cite."""


def describe(text: Paragraph, campaign: Campaign, features: Sequence[str]) -> None:
    settings, goals = campaign.config.search, describe_goals(campaign)
    library = "A space of parameters"
    if not campaign.config.library.space:
        library = f"A library of {counted(len(campaign.library), 'candidate')}"
    sought, kept = (
        [g["wish"] for g in goals if g["role"] == r] for r in ("objective", "constraint")
    )
    tool = f"matloop {version('matloop')}"
    if campaign.last.oracle.rule != "manual":
        tool += f", a Snakemake workflow{text.cite('snakemake')},"
    text.add(
        f"{library} was searched with {tool} for {listed(sought)}"
        f"{f', subject to {listed(kept)}' * bool(kept)}."
    )
    reasons = dict.fromkeys(entry.why.get("by") for entry in campaign.history)
    if rounds := campaign.history.rounds:
        text.add(
            f"Candidates were picked{' at random' * (settings.acquisition.kind == 'random')} in "
            f"{counted(len(rounds), 'round')} of up to {settings.batch} (seed {settings.seed})."
        )
    if rules := [RULES[by] for by in reasons if by in RULES]:
        names = dict.fromkeys(block.partition(":")[0] for block in features)
        inputs = listed(_cited(text, *FEATURES.get(name, [name])) for name in names)
        if inputs or campaign.config.library.space:
            text.add(f"They were described by {inputs or 'their parameters'}.")
        text.add(f"The picks followed {listed(rules)}, as judged by {_surrogate(text, campaign)}.")


def _surrogate(text: Paragraph, campaign: Campaign) -> str:
    words = _cited(text, *SURROGATES[campaign.config.search.surrogate.kind])
    blended = (
        facts["round"]
        for facts in campaign.history.rounds
        if any(test.get("forest_weight") for test in facts["diagnostics"]["properties"])
    )
    if first := next(blended, None):
        words += f", which was blended with a random forest from round {first} on"
    return words


def _cited(text: Paragraph, words: str, *papers: str) -> str:
    return words + text.cite(*papers)
