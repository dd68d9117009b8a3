"""Give failed calculations another try, as after a change of settings that are in no key."""

from collections.abc import Collection
from dataclasses import replace

from matloop.errors import InputError
from matloop.stages.campaign import Campaign
from matloop.stages.compute import BULK
from matloop.stages.publish import publish
from matloop.store.ledger import Entry


def retry(campaign: Campaign, ids: Collection[str]) -> list[Entry]:
    """Reopen these candidates, or all that failed or crashed."""
    failed = [
        entry
        for entry in campaign.history
        if entry.status == "failed" and entry.calculations
        if campaign.by_name[entry.oracle].oracle.rule not in BULK  # these would answer the same
    ]
    failed += campaign.history.crashed.values()
    failed = [entry for entry in failed if not ids or campaign.id_of(entry) in ids]
    for name in set(ids) - {campaign.id_of(entry) for entry in failed}:
        raise InputError(f"no DFT or command calculation has failed for '{name}'")
    for address in {address for e in failed for address in (*e.calculations, *e.references)}:
        if (result := campaign.cache.get(address)) and result.failure:
            campaign.cache.forget(address)
    if failed:
        campaign.append(replace(entry, status="pending") for entry in failed)
        publish(campaign)
    return failed
