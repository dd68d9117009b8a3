"""The subcommands. Each imports what it needs, so that --help answers at once."""

import json
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matloop.stages.setup import Setup


def _setup(args: Namespace) -> "Setup":
    from matloop.stages.setup import Setup

    files = [args.configfile] if args.configfile else []
    return Setup.open(args.directory, files, {"mlip_only": True} if args.rehearsal else {})


def init(args: Namespace) -> None:
    """Make a campaign folder."""
    from matloop.stages.init import init

    init(args.folder, args.example)
    print(f"Edit {args.folder / 'config.yaml'}, then run `snakemake` in that folder.")


def submit(args: Namespace) -> None:
    """Run `snakemake --profile slurm` as a Slurm job that queues its own successor."""
    from matloop.stages.campaign import Campaign
    from matloop.stages.check import check
    from matloop.stages.setup import Setup
    from matloop.stages.workflow.submit import submit

    check(Campaign(Setup.open(Path())))  # fetches weights too, while there is a network
    job_id = submit(Path(), args.minutes)
    print(f"Job {job_id} writes to controller.log. `scancel --name matloop` ends the chain.")


def check(args: Namespace) -> None:
    """Check the config, programs and Slurm, and show the plan, before anything is spent."""
    from matloop.stages.preflight.findings import preflight

    for text in preflight(_setup(args), args.profile, args.local, args.submit):
        print(text, flush=True)


def status(args: Namespace) -> None:
    """Show the best so far, the jobs, the failures and the cost."""
    from matloop.report.terminal import render
    from matloop.stages.views.status import status

    found = status(_setup(args))
    print(json.dumps(found) if args.json else render(found))


def report(args: Namespace) -> None:
    """Write results/report.html now."""
    from matloop.stages.views.report import write_now

    print(write_now(_setup(args)))


def export(args: Namespace) -> None:
    """Write one oracle's structures with their energies, forces and stresses."""
    from matloop.stages.views.export import export
    from matloop.stages.views.tally import open_to_read

    print(export(open_to_read(_setup(args)), args.file, args.oracle, args.all))


def ask(args: Namespace) -> None:
    """Print the batch to measure as CSV, and write it to results/ask.csv."""
    from matloop.stages.campaign import changing
    from matloop.stages.intake import lab
    from matloop.stages.results import order_form

    with changing(_setup(args)) as campaign:
        if not lab.ask(campaign):
            last = campaign.setup.ledger.last()
            print(last.get("summary", "Run `snakemake` first."), file=sys.stderr)
    print(order_form(campaign), end="")


def tell(args: Namespace) -> None:
    """Take measurements from a table with the columns of `ask`."""
    from matloop.stages.campaign import changing
    from matloop.stages.intake import lab

    with changing(_setup(args)) as campaign:
        entries = lab.tell(campaign, args.file, args.oracle)
    print(f"Took news of {len(entries)} candidates. {len(campaign.awaited())} are still awaited.")


def import_(args: Namespace) -> None:
    """Take earlier work: finished pw.x or VASP folders, or a table. It spends no budget."""
    from matloop.stages.campaign import changing
    from matloop.stages.intake import earlier, lab

    with changing(_setup(args)) as campaign:
        if args.path.is_dir():
            for decision in earlier.import_folders(campaign, args.path, args.dry_run):
                print(f"{decision.folder}: {decision.text}")
            return
        for entry in lab.tell(campaign, args.path, args.oracle, args.dry_run):
            role = f"a result of {entry.oracle}" if entry.oracle else "a separate fidelity"
            print(f"{entry.candidate.id}: {role}")


def retry(args: Namespace) -> None:
    """Have the next run try failed or crashed DFT and command calculations again."""
    from matloop.stages.campaign import changing
    from matloop.stages.intake.retry import retry

    with changing(_setup(args)) as campaign:
        keys = {entry.candidate.key for entry in retry(campaign, args.ids)}
    due = keys & {entry.candidate.key for entry in campaign.pending()}
    print(f"The next run will try {len(due)} again.")
    if keys - due:
        print(f"{len(keys - due)} more will be tried once the budget is raised.")


def replay(args: Namespace) -> None:
    """Run a campaign on tables, in memory, once for each seed."""
    from matloop.stages.replay import replay
    from matloop.stages.setup import Setup

    runs = replay(Setup.open(Path(), [args.config]), args.seeds)
    if args.json:
        print(json.dumps({"runs": runs}))
    for run in () if args.json else runs:
        print(f"seed {run['seed']}: cost {run['cost']:g}, picked {', '.join(run['picked'])}")


def relax(args: Namespace) -> None:
    """Relax any number of structures with an MLIP."""
    from matloop.oracles.mlip import relax_file

    options = {
        name: getattr(args, name) for name in ("model", "fmax", "device", "cell", "symmetry")
    }
    outcomes = relax_file(args.source, args.target, **options)
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    for failure, count in Counter(failures).most_common(10):
        print(f"{count} failed: {failure}", file=sys.stderr)
    print(f"Relaxed {len(outcomes) - len(failures)} of {len(outcomes)} into {args.target}.")
    if len(failures) == len(outcomes):
        sys.exit(1)


def parse(args: Namespace) -> None:
    """Read a finished pw.x or VASP folder, and print one JSON object."""
    from matloop.oracles.parse import parse

    print(json.dumps(parse(args.folder)))
