"""What can be found wrong before any job starts."""

from matloop.errors import InputError
from matloop.features import check_features
from matloop.library.formulas import elements_in
from matloop.oracles.protocol import DirectOracle
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import answer
from matloop.stages.panel import Member
from matloop.stages.rehearsal import describe_rehearsal
from matloop.store.ledger import Entry

SKIPPED_SHOWN = 10
RELAXED_ANYWAY = (
    "References are relaxed even under `ionic: none`. For single points alone, remove it and list "
    "a relaxing oracle before this one"
)


def check(campaign: Campaign) -> None:
    library = campaign.library
    for member in campaign.members:
        oracle = member.oracle
        if isinstance(oracle, DirectOracle):
            oracle.check(library.table.id, member.wanted)
        elif not library.has_structures:
            raise InputError(
                f"oracle '{member.name}' needs structures, and the library has none: "
                "give it a `prototype` or `structures`"
            )
        else:
            for name in member.wanted:
                campaign.recipes[name].check(oracle, library.elements)
        oracle.prepare(library.elements)
    for name in campaign.last.exact:
        campaign.recipes[name].check(campaign.last.oracle, library.elements)
    screened = any(member.oracle.rule == "relax" for member in campaign.screens)
    check_features(library, campaign.config.search.features, can_screen=screened)
    for member in campaign.members if library.has_structures else ():
        if member.oracle.rule == "dft":
            _check_references(campaign, member)
        if campaign.config.properties.recipes:
            _check_repeatable(campaign, member)


def _requests(campaign: Campaign, member: Member, row: int) -> list[str]:
    """The keys of what the recipes would first ask for."""
    entry = Entry(campaign.library.candidate(row), member.name, member.signature)
    return [calculation.request.key for calculation in answer(campaign, entry)[1]]


def _check_references(campaign: Campaign, member: Member) -> None:
    """A reference is relaxed, and may be magnetic, so it can need more than the candidates do."""
    unseen = set(campaign.library.elements)
    for row, formula in enumerate(campaign.library.table.formula):
        if not unseen:
            return
        if new := unseen.intersection(elements_in([formula])):
            unseen -= new
            try:
                _requests(campaign, member, row)
            except InputError as error:
                if member.oracle.config.ionic == "none" and not member.geometry:
                    error.args = (f"{error}. {RELAXED_ANYWAY}",)
                raise


def _check_repeatable(campaign: Campaign, member: Member) -> None:
    """A recipe that asks for something new each time would spend without end."""
    if _requests(campaign, member, 0) != _requests(campaign, member, 0):
        raise InputError(
            "properties.recipes: a recipe asks for other structures each time that it runs. "
            "Seed its random numbers."
        )


def introduction(campaign: Campaign) -> list[str]:
    library, real = campaign.library, campaign.setup.config
    lines = describe_rehearsal(real, campaign.config) if real.mlip_only else []
    size = "A space of parameters" if real.library.space else f"{len(library):,} candidates"
    lines.append(f"{size}; oracles: {', '.join(campaign.by_name)}.")
    lines += [f"Left out: {message}" for message in library.skipped[:SKIPPED_SHOWN]]
    if len(library.skipped) > SKIPPED_SHOWN:
        lines.append(f"{len(library.skipped):,} were left out in all: see results/left_out.txt")
    return lines
