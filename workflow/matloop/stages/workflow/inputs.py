"""What each rule waits for, as Snakemake's input functions."""

from typing import Any

from matloop.stages.workflow.plan import Job, run_folder


def job_of(wildcards: Any) -> Job:
    return run_folder(wildcards.run).job(wildcards.job)


def previous_step(wildcards: Any) -> list[str]:
    run, (lane, number) = run_folder(wildcards.run), wildcards.step.split("-")
    previous = f"{lane}-{int(number) - 1}"
    busy = int(number) and run.plan(previous).entries
    return [str(run.path / (f"{previous}.recorded" if busy else "library.featurised"))]


def prerequisites(wildcards: Any) -> list[str]:
    return [str(run_folder(wildcards.run).path / flag) for flag in job_of(wildcards).after]


def planned_jobs(wildcards: Any) -> list[str]:
    run = run_folder(wildcards.run)
    return [
        str(run.path / job.flag) for job in run.plan(wildcards.step).jobs if job.rule != "lookup"
    ]
