"""The whole loop in one process, with its ledger in memory."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from matloop.errors import InputError
from matloop.stages.campaign import Campaign
from matloop.stages.check import check
from matloop.stages.ending import blame_the_site
from matloop.stages.inline import finish, run_lanes
from matloop.stages.select import unfinished
from matloop.stages.setup import Setup
from matloop.store.cache import Cache
from matloop.store.calculation import Request, Result
from matloop.store.keys import Json
from matloop.store.ledger import Entry


class _ReplayCache(Cache):
    """Looking a row up again is quicker than storing it."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._rows: dict[str, Result] = {}

    def get(self, address: str) -> Result | None:
        return self._rows.get(address) or super().get(address)

    def add(self, results: Mapping[Request, Result]) -> None:
        if all(request.method.get("code") == "table" for request in results):
            self._rows |= {request.address: result for request, result in results.items()}
        else:
            super().add(results)


class _Replay(Campaign):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.memo, self.identity = None, "replay"
        self._scratch = TemporaryDirectory()
        self.crash_log = Path(self._scratch.name, "crashes")
        self.cache, self.history = _ReplayCache(setup.cache), self.empty_history()

    def write(self, entries: list[Entry], facts: Json) -> None:
        """No ledger is kept."""


def screened(setup: Setup) -> Campaign:
    """The campaign as it stands before its first pick."""
    campaign = _Replay(setup)
    for member in campaign.members:
        if member.oracle.rule in ("dft", "manual"):
            raise InputError(
                f"'{member.name}' cannot be replayed: put its values in a table oracle"
            )
    check(campaign)
    finish(campaign, unfinished(campaign, 0))
    return campaign


def replay(setup: Setup, seeds: int) -> list[Json]:
    """Run the campaign once for each seed, from the config's own on."""
    campaign = screened(setup)
    start, config = campaign.history, campaign.config
    runs = []
    for seed in range(config.search.seed, config.search.seed + seeds):
        search = config.search.model_copy(update={"seed": seed})
        campaign.config = config.model_copy(update={"search": search})
        campaign.history = start.copy()
        reason = run_lanes(campaign)
        blame_the_site(campaign)
        runs.append({"seed": seed, **_account(campaign), "stopped": reason})
    return runs


def _account(campaign: Campaign) -> Json:
    picks = sorted((e for e in campaign.history if e.origin == "pick"), key=lambda e: e.round)
    fields = ("round", "oracle", "status", "cost", "values")
    return {
        "picked": [entry.candidate.id for entry in campaign.picks()],
        "cost": sum(entry.cost for entry in campaign.history),
        "set_aside": [entry.candidate.id for entry in campaign.history.crashed.values()],
        "calls": [
            {"id": e.candidate.id} | {name: getattr(e, name) for name in fields} for e in picks
        ],
    }
