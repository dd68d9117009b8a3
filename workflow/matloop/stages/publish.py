"""Bring results/ up to date with the ledger."""

from collections.abc import Iterator
from contextlib import contextmanager

from matloop.errors import MatloopError
from matloop.stages.campaign import Campaign
from matloop.stages.results import write_table


def publish(campaign: Campaign, stopped: str | None = None) -> None:
    from matloop.stages.views.report import refresh  # a replay does without it

    write_table(campaign)
    refresh(campaign, stopped)


@contextmanager
def publishing_on_error(campaign: Campaign) -> Iterator[None]:
    try:
        yield
    except MatloopError:
        publish(campaign)
        raise
