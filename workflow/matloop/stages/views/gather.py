"""Gather what the report shows."""

import io
import json
from dataclasses import replace
from itertools import islice

import numpy as np
from ase import Atoms
from ruamel.yaml import YAML

from matloop.library import parse_formula
from matloop.report.facts import ROWS, Facts, Goal, Ranked
from matloop.stages.campaign import Campaign
from matloop.stages.problem import goals
from matloop.stages.results import standings
from matloop.stages.views import survey
from matloop.stages.views.costs import outlay
from matloop.stages.views.goals import unit_of
from matloop.stages.views.methods import methods
from matloop.stages.views.tally import caveats
from matloop.store.keys import Json
from matloop.store.ledger import Entry

STRUCTURES = 6


def gather(campaign: Campaign, numbers: Json, state: str, forecast: bool) -> Facts:
    """A `forecast` of the rest of the library costs as much as a selection."""
    setup, library, last = campaign.setup, campaign.library, campaign.last
    entries, description = _entries(campaign), survey.description(campaign)
    ranked, posed = _ranked(campaign, entries), goals(campaign)
    failed = (e for by in reversed(entries.values()) for e in by.values() if e.status == "failed")
    merged = description.duplicate_of.items() if description else ()
    best = [one for one in ranked[:STRUCTURES] if one.hit] or ranked[:STRUCTURES]
    return Facts(
        title=setup.folder.resolve().name + " (rehearsal)" * setup.config.mlip_only,
        state=state,
        tally=numbers,
        goals=[
            Goal(**said, bounds=goal.bounds, target=goal.target)
            for said, goal in zip(numbers["goals"], posed, strict=True)
        ],
        entries=entries,
        units={name: unit_of(campaign, name, last.oracle) for name in last.wanted},
        ranked=ranked,
        outlay=outlay(campaign),
        structures=[(one, a) for one in best if (a := _structure(campaign, one))],
        diagnostics=_diagnostics(campaign),
        prospects=survey.prospects(campaign) if forecast and description else None,
        atlas=survey.atlas(campaign, description) if description else None,
        binary=_binary(campaign, ranked),
        failures=[(entry, _logs(campaign, entry)) for entry in islice(failed, ROWS)],
        merged=[(library.table.id[a], library.table.id[b]) for a, b in merged if a < len(library)],
        left_out=library.skipped,
        methods=methods(campaign, list(description.features) if description else []),
        settings=_as_yaml(setup.source.settings),
    )


def _entries(campaign: Campaign) -> dict[str, dict[str, Entry]]:
    """Under the ids that the library has today."""

    def named(entry: Entry) -> Entry:
        id = campaign.id_of(entry)
        same = id == entry.candidate.id
        return entry if same else replace(entry, candidate=replace(entry.candidate, id=id))

    return {
        oracle: {key: named(entry) for key, entry in entries.items()}
        for oracle, entries in campaign.history.entries.items()
    }


def _ranked(campaign: Campaign, entries: dict[str, dict[str, Entry]]) -> list[Ranked]:
    sources = {name: campaign.answers(name, rule).name for name, rule in campaign.config.goals}
    objectives = goals(campaign)[: len(campaign.config.objectives)]
    ranked = []
    for place, one in enumerate(standings(campaign)):
        key = one.entry.candidate.key
        errors = {
            name: error
            for name, oracle in sources.items()
            if (entry := entries[oracle].get(key))
            if (error := entry.errors.get(name) or entry.values.get(f"{name}_spread"))
        }
        scores = {g.name: float(g.score(np.array(one.values[g.name]))) for g in objectives}
        caveat = caveats(campaign, one) if place < ROWS else ""
        entry = entries[campaign.last.name][key]
        ranked.append(
            Ranked(entry, one.values, errors, scores, one.feasible, one.hit, one.front, caveat)
        )
    return ranked


def _diagnostics(campaign: Campaign) -> dict[tuple[int, str], Json]:
    """A property is also modelled at the cheaper oracles, whose values do not count."""
    counting = {(goal.name, goal.oracle) for goal in goals(campaign)}
    return {
        (facts["round"], test["property"]): test
        for facts in campaign.history.rounds
        for test in facts["diagnostics"]["properties"]
        if (test["property"], test["oracle"]) in counting
    }


def _structure(campaign: Campaign, one: Ranked) -> Atoms | None:
    """By the dearest oracle that relaxed it, or else as the library has it."""
    for entries in reversed(campaign.history.entries.values()):
        entry = entries.get(one.entry.candidate.key)
        result = campaign.cache.get(entry.calculations[0]) if entry and entry.calculations else None
        if result and result.structure:
            return result.structure
    computed = campaign.last.oracle.rule in ("relax", "dft")
    return None if computed else next(iter(campaign.candidate(one.entry).structures), None)


def _binary(campaign: Campaign, ranked: list[Ranked]) -> tuple[str, dict[str, float]] | None:
    elements = campaign.library.elements
    if len(elements) != 2 or not unit_of(campaign, "formation_energy", campaign.last.oracle):
        return None
    candidates = (one.entry.candidate for one in ranked)
    formulas = {one.key: parse_formula(one.formula) for one in candidates if one.formula}
    return elements[1], {
        key: amounts.get(elements[1], 0) / sum(amounts.values())
        for key, amounts in formulas.items()
        if amounts.keys() <= set(elements)
    }


def _logs(campaign: Campaign, entry: Entry) -> str:
    """The calculation that failed may be a reference. Relative to the campaign where it can be."""
    for address in (*entry.calculations, *entry.references):
        folder, home = campaign.cache.folder(address.split("/")[1]), campaign.setup.folder
        if folder.is_dir() and (result := campaign.cache.get(address)) and result.failure:
            return str(folder.relative_to(home) if folder.is_relative_to(home) else folder)
    return ""


def _as_yaml(settings: Json) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(json.loads(json.dumps(settings, default=str)), text)
    return text.getvalue()
