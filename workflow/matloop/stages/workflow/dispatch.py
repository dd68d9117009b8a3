"""Turn a lane's missing calculations into jobs, unless someone is already doing them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from math import inf
from statistics import median

from matloop.oracles.dft.oracle import DftOracle
from matloop.properties.calculator import Calculation
from matloop.stages.batches import Batch, batches, origin
from matloop.stages.campaign import Campaign
from matloop.stages.compute import BULK
from matloop.stages.workflow.job import Order
from matloop.stages.workflow.plan import SLURM_LOGS, Job, RunFolder
from matloop.store import slurm
from matloop.store.locks import holder


def dispatch(
    campaign: Campaign, run: RunFolder, step: str, missing: Iterable[Calculation]
) -> list[Job]:
    names = (f"{step}-{number}" for number in count())
    needed = {calculation.request.key: calculation for calculation in missing}
    served_by = _under_way(campaign, run, needed, names) if needed else {}

    def is_free(calculation: Calculation) -> bool:
        """Whoever is doing a relaxation may well do its followers."""
        parent = calculation.request.parent
        if parent and parent.key in served_by and needed[parent.key].oracle is calculation.oracle:
            return False
        return calculation.request.key not in served_by

    for batch in batches(list(filter(is_free, needed.values()))):
        job, oracle = _job(campaign, next(names), batch, served_by), batch.oracle
        order = Order(
            oracle.config,
            oracle.signature(),
            batch.requests,
            campaign.cache.root,
            campaign.identity,
            campaign.crash_log,
        )
        order.save(run, job.name)
        served_by |= dict.fromkeys(job.keys, job)
    return list({job.name: job for job in served_by.values()}.values())


def _under_way(
    campaign: Campaign, run: RunFolder, needed: dict[str, Calculation], names: Iterator[str]
) -> dict[str, Job]:
    """By key: another lane's job, or one that waits for a job that is not this run's."""
    jobs = (job for job in run.open_jobs() if job.rule != "lookup")
    served_by = {key: job for job in jobs for key in job.keys if key in needed}
    for slurm_id, job in _survivors(run).items():
        if keys := [key for key in job.keys if key in needed and key not in served_by]:
            waiting = Job(next(names), "wait", keys=keys, slurm_ids=[slurm_id])
            served_by |= dict.fromkeys(keys, waiting)
    for key, calculation in needed.items():
        lock = campaign.cache.lock_path(key)
        if calculation.oracle.rule not in BULK and key not in served_by and holder(lock):
            served_by[key] = Job(next(names), "wait", keys=[key], locks=[str(lock)])
    return served_by


def _job(campaign: Campaign, name: str, batch: Batch, served_by: dict[str, Job]) -> Job:
    oracle, keys = batch.oracle, [request.key for request in batch.requests]
    before = [other for r in batch.requests for other in (r.parent, r.guess) if other]
    after = sorted({served_by[other.key].flag for other in before if other.key in served_by})
    job = Job(name, oracle.rule, oracle.config.name, keys, after)
    if not isinstance(oracle, DftOracle):
        return job
    estimate = oracle.estimate(origin(batch.requests[0]).structure)
    hours = estimate.core_hours * _slowness(campaign, oracle)
    if any(campaign.cache.folder(key).exists() for key in keys):
        hours = inf  # it has outlasted a job already, so it gets all the time allowed
    return replace(job, core_hours=hours, memory_mb=estimate.memory_mb)


def _slowness(campaign: Campaign, oracle: DftOracle) -> float:
    """How the latest candidates' real cost compared with their estimate."""
    entries = campaign.history.entries[oracle.config.name].values()
    paid = [e for e in entries if e.status == "ok" and e.cost and e.candidate.geometries][-5:]
    ratios = [
        entry.cost / sum(oracle.estimate(atoms).core_hours for atoms in entry.candidate.structures)
        for entry in paid
    ]
    return median(ratios or [1.0])


def _survivors(run: RunFolder) -> dict[str, Job]:
    """By Slurm id, the jobs that are still in the queue although their controller is gone."""
    earlier = [RunFolder(path.parent) for path in run.path.parent.glob("*/lanes")]
    jobs = {old.label(job): job for old in earlier if old != run for job in old.open_jobs()}
    queue = slurm.queue(os.getuid()) if jobs and SLURM_LOGS.is_dir() else {}
    return {queue[label][0]: job for label, job in jobs.items() if label in queue}
