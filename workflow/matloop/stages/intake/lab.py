"""Ask a person or a robot for measurements, and take what they tell."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean, variance

from matloop.config.base import suggest
from matloop.errors import InputError
from matloop.library import read_table
from matloop.oracles.protocol import DirectOracle
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import exact_values
from matloop.stages.history import FOREIGN
from matloop.stages.inline import run
from matloop.stages.intake.sheet import read_measurements
from matloop.stages.panel import Member
from matloop.stages.publish import publish
from matloop.store.keys import Json, file_digest
from matloop.store.ledger import Entry


def ask(campaign: Campaign) -> list[Entry]:
    """The measurements that are awaited, after picking a batch if there were none."""
    if not any(member.oracle.rule == "manual" for member in campaign.members):
        raise InputError("no oracle is `manual`, so there is nothing to ask: run `snakemake`")
    if not any(member.oracle.rule == "dft" for member in campaign.members):  # that needs jobs
        run(campaign)
    return campaign.awaited()


def tell(
    campaign: Campaign, path: Path, oracle: str | None = None, dry_run: bool = False
) -> list[Entry]:
    """Take a whole file or none of it. Candidates that were not asked for spend no budget.

    Numbers of unknown method are not a code's own, unless `oracle` says so: they only inform.
    """
    member, table = _addressee(campaign, oracle), read_table(path)
    own = oracle is not None or isinstance(member.oracle, DirectOracle)
    told: dict[str, list[Json]] = defaultdict(list)
    candidates = {}
    for candidate, measurement in read_measurements(campaign, member, table, path, own):
        told[candidate.key].append(measurement)
        candidates[candidate.key] = candidate
    entries = []
    for key, measurements in told.items():
        candidate = candidates[key]
        if own:
            unasked = Entry(candidate, member.name, member.signature, "import")
            entry = campaign.history.entries[member.name].get(key, unasked)
        else:
            entry = campaign.history.foreign.get(key, Entry(candidate, FOREIGN, "", "import"))
        if entry.calculations:
            raise InputError(f"{path}: {member.name} has computed {candidate.id} itself")
        if (merged := _merged(entry.measurements, measurements)) != entry.measurements:
            entries.append(_summed_up(campaign, entry, member, merged))
    if entries and not dry_run:
        campaign.append(entries, told=file_digest(path))
        publish(campaign)
    return entries


def _merged(known: tuple[Json, ...], told: list[Json]) -> tuple[Json, ...]:
    """A row that is told again, with more of its cells filled in or not, counts once."""
    merged, unmatched = list(known), list(range(len(known)))
    for new in told:
        same = [n for n in unmatched if known[n] == new]
        filled_in = [n for n in unmatched if _extends(new, known[n])]
        if matches := same or filled_in:
            merged[matches[0]] = new
            unmatched.remove(matches[0])
        else:
            merged.append(new)
    return tuple(merged)


def _extends(new: Json, old: Json) -> bool:
    return bool(old["values"]) and old["values"].items() <= new["values"].items()


def _addressee(campaign: Campaign, name: str | None) -> Member:
    if name is not None and name not in campaign.by_name:
        raise InputError(f"no oracle '{name}': {suggest(name, campaign.by_name)}")
    manual = [member for member in campaign.members if member.oracle.rule == "manual"]
    if name is None and len(manual) > 1:
        raise InputError("several oracles are manual: say which one with --oracle")
    return campaign.by_name[name] if name else (manual or campaign.members)[-1]


def _summed_up(
    campaign: Campaign, entry: Entry, member: Member, measurements: tuple[Json, ...]
) -> Entry:
    """The mean of the repeats, with the larger of the stated error and their scatter."""
    values, errors = {}, {}
    for name in dict.fromkeys(name for item in measurements for name in item["values"]):
        repeats = [item for item in measurements if name in item["values"]]
        found = [item["values"][name] for item in repeats]
        stated = fmean(item["errors"].get(name, 0.0) ** 2 for item in repeats)
        values[name] = fmean(found)
        if spread := max(stated, variance(found) if len(found) > 1 else 0.0):
            errors[name] = math.sqrt(spread / len(found))
    usual = member.oracle.config.cost if member.oracle.rule == "manual" else 0.0
    cost = sum(usual if item["cost"] is None else item["cost"] for item in measurements)
    failures = [item["failure"] for item in measurements if "failure" in item]
    done = values and (entry.origin == "import" or values.keys() >= set(member.required))
    return replace(
        entry,
        asked=member.wanted,
        status="ok" if done else "failed" if failures else "pending",
        reason="" if done else "".join(failures[-1:]),
        values=values | exact_values(campaign, entry.candidate),
        errors=errors,
        cost=0.0 if entry.origin == "import" else cost,
        measurements=measurements,
    )
