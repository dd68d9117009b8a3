"""`matloop check`: all that can be found out before a core-hour is spent."""

import shutil
import textwrap
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from matloop.errors import InputError, MatloopError, SiteError
from matloop.oracles.dft.oracle import DftOracle
from matloop.stages.campaign import Campaign
from matloop.stages.check import check, introduction
from matloop.stages.preflight.cluster import Profile, Resources, has_slurm
from matloop.stages.preflight.outlook import outlook
from matloop.stages.preflight.probe import JOB_RULES, submit
from matloop.stages.preflight.programs import locate, potentials
from matloop.stages.setup import Setup
from matloop.stages.views.goals import describe_goals

WRAPPER = textwrap.TextWrapper(100, "  ", "    ", break_long_words=False, break_on_hyphens=False)


def preflight(
    setup: Setup, profile_name: Path | None = None, local: bool = False, trial: bool = False
) -> Iterator[str]:
    """Lines to print as they come. Ends by raising if the campaign could not run."""
    campaign = Campaign(setup)
    check(campaign)
    rules = [rule for rule in JOB_RULES if any(m.oracle.rule == rule for m in campaign.members)]
    profile = None if local or not rules else _profile(setup, profile_name)
    problems = []

    def attempt(subject: str, find: Callable[..., str], *arguments: object) -> str:
        try:
            return f"{subject}: {find(*arguments)}"
        except MatloopError as error:
            problems.append(subject)
            return f"{subject}: PROBLEM: {error}"

    yield _section("Library", introduction(campaign))
    yield _section("Goals", _goals(campaign))
    yield _section("Plan", outlook(campaign))
    found = [f"matloop {version('matloop')}, Snakemake {version('snakemake')}"]
    for member in campaign.members:
        before = profile.resources(member.oracle.rule).setup if profile else None
        found.append(attempt(member.name, locate, member.oracle, before))
        if isinstance(member.oracle, DftOracle):
            found.append(f"{member.name}: {potentials(member.oracle, campaign.library.elements)}")
    yield _section("Programs", found)
    if trial:  # a program may exist on the compute nodes alone, and the job will tell
        problems.clear()
    if profile:
        granted = [attempt(f"{rule} jobs", _granted, profile, rule) for rule in rules]
        yield _section(f"Slurm, by {profile.folder / 'config.yaml'}", granted)
    elif rules and not local:
        yield "No Slurm was checked. On a cluster, add --profile slurm.\n"
    for rule in rules if trial and not problems else ():
        yield f"Running one tiny {rule} job{' through Slurm' * bool(profile)} ..."
        yield _section("It ran.", submit(campaign, rule, profile.folder if profile else None))
    if problems:
        local_hint = " To check for this machine alone, add --local." * bool(profile)
        raise SiteError(f"the campaign could not run: see {', '.join(problems)}.{local_hint}")
    options = f" --profile {profile_name or 'slurm'}" * bool(profile)
    if setup.source.path.name != "config.yaml":
        options += f" --configfile {setup.source.path}"
    yield f"Ready to run: snakemake{options}{' --config mlip_only=true' * setup.config.mlip_only}"


def _profile(setup: Setup, name: Path | None) -> Profile | None:
    """Unless one is named: the campaign's Slurm profile, on a machine that has Slurm."""
    folder = setup.folder / (name or "slurm")
    if name is None and not (folder.is_dir() and has_slurm()):
        return None
    if not shutil.which("sbatch"):
        raise InputError("sbatch was not found: check a Slurm profile on the cluster's login node")
    return Profile.read(folder)


def _granted(profile: Profile, rule: str) -> str:
    resources = profile.resources(rule)
    if rule != "dft":
        return profile.try_out(resources)
    verdict = f"{resources.tasks or 1} ranks, {profile.try_out(Resources(resources, runtime=30))}"
    limits = {"runtime": resources.max_runtime, "mem_mb": resources.max_mem_mb}
    try:
        profile.try_out(Resources(resources, **limits))
    except SiteError as error:
        verdict += (
            ". Warning: the longest and largest jobs would never start. Lower max_runtime or "
            f"max_mem_mb to what the partition allows ({error})"
        )
    return verdict


def _goals(campaign: Campaign) -> Iterator[str]:
    for goal in describe_goals(campaign):
        yield f"{goal['wish']} ({goal['role']}): {goal['method']}"
        if goal["caution"]:
            yield f"  {goal['caution']}"


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([title, *map(WRAPPER.fill, lines), ""])
