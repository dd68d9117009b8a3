"""The library as a whole, for the report: its map, and its best candidates not yet computed."""

import numpy as np

from matloop import search
from matloop.features.projection import principal_components
from matloop.report.facts import Atlas, Prospect
from matloop.search.problem import Goal
from matloop.search.ranking import rank
from matloop.search.space import as_pool
from matloop.stages.campaign import Campaign
from matloop.stages.problem import Description, describe, pose, unscreened

PROSPECTS = 20
SHORTLIST = 1000
"""Sorting into Pareto fronts takes quadratic time."""
MAPPED = 4000


def description(campaign: Campaign) -> Description | None:
    """None until each screen is at hand: the search would find features made without it."""
    for member in campaign.screens:
        entries = campaign.history.entries[member.name].values()
        if unscreened(campaign, member) or any(entry.status == "pending" for entry in entries):
            return None
        first = next((entry.calculations[0] for entry in entries if entry.calculations), None)
        if member.oracle.rule == "relax" and first and not campaign.cache.get(first):
            return None
    return describe(campaign)


def atlas(campaign: Campaign, described: Description) -> Atlas | None:
    rows, tried = campaign.rows(), campaign.history.entries[campaign.last.name]
    if not tried:
        return None
    space, size = campaign.config.library.space, len(campaign.library)
    blocks = as_pool(pose(campaign)).features if space else described.features
    # At random: every n-th row of a cross product would lack some of its elements.
    sample = np.random.default_rng(0).permutation(size)[:MAPPED]
    chosen = np.append(sample, [rows[key] for key in tried]).astype(int)
    scaled = np.hstack([_scaled(block[chosen]) for block in blocks.values()])
    if scaled.shape[1] < 2 or (places := principal_components(scaled)).shape[1] < 2:
        return None
    picks = map(tuple, places[len(sample) :, :2].tolist())
    return Atlas(places[: len(sample), :2], dict(zip(tried, picks, strict=True)))


def _scaled(block: np.ndarray) -> np.ndarray:
    """Each block weighs the same, and so does each of its columns."""
    block = block[:, np.ptp(block, axis=0) > 0].astype(float)
    return (block - block.mean(axis=0)) / block.std(axis=0) / np.sqrt(max(block.shape[1], 1))


def prospects(campaign: Campaign) -> list[Prospect]:
    """By their forecast means, those that are likely to be feasible first."""
    if campaign.config.library.space:
        return []
    problem = pose(campaign)
    rows = np.flatnonzero(problem.open_for(problem.last))
    if not len(rows) or problem.evidence[-1].failed.all():
        return []
    forecast = search.predict(problem, search.fit(problem, campaign.config.search), rows)
    objectives = len(campaign.config.objectives)
    unlikely = forecast.feasibility < 0.5

    def ordered(goals: tuple[Goal, ...], among: np.ndarray) -> np.ndarray:
        order = among[rank(goals, [forecast.mean[goal.name][among] for goal in goals]).order]
        return order[np.argsort(unlikely[order], kind="stable")]

    singly = ((goal, *problem.goals[objectives:]) for goal in problem.goals[:objectives])
    places = sum(np.argsort(ordered(goals, np.arange(len(rows)))) for goals in singly)
    return [
        Prospect(campaign.library.table.id[rows[index]], forecast.why(index))
        for index in ordered(problem.goals, np.argsort(places)[:SHORTLIST])[:PROSPECTS]
    ]
