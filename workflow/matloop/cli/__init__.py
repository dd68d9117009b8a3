"""The `matloop` command and its arguments."""

import argparse
import gc
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from matloop.cli import commands
from matloop.errors import MatloopError


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="matloop", description="Campaigns are run by `snakemake`. These commands do the rest."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Namespace], None], in_campaign: bool = True) -> Callable:
        sub = subparsers.add_parser(
            run.__name__.rstrip("_"), help=run.__doc__, description=run.__doc__
        )
        sub.set_defaults(run=run)
        if in_campaign:
            sub.add_argument("-d", "--directory", type=Path, default=Path(), help="of the campaign")
            sub.add_argument("--configfile", type=Path, help="in place of config.yaml")
            sub.add_argument("--rehearsal", action="store_true", help="the mlip_only campaign")
        return sub.add_argument

    add = command(commands.init, in_campaign=False)
    add("folder", type=Path, metavar="DIR")
    add("--example", metavar="NAME", help="start from an example; `list` names them")
    add = command(commands.submit, in_campaign=False)
    add("--minutes", type=_positive, default=1440, help="the wall time of each controller")
    add = command(commands.check)
    add("--submit", action="store_true", help="also run one tiny real job of each kind")
    add("--profile", type=Path, metavar="DIR", help="default: slurm, if this machine has Slurm")
    add("--local", action="store_true", help="for a run on this machine, without Slurm")
    command(commands.status)("--json", action="store_true")
    command(commands.report)
    add = command(commands.export)
    add("file", type=Path, metavar="FILE", help="ending in .extxyz, or .db for an ASE database")
    add("--oracle", metavar="NAME", help="default: the last that computes structures")
    add("--all", action="store_true", help="also strained cells, adsorbed states and the like")
    command(commands.ask)
    add = command(commands.tell)
    add("file", type=Path, metavar="FILE")
    add("--oracle", metavar="NAME", help="whose results these are (default: the manual or last)")
    add = command(commands.import_)
    add("path", type=Path, metavar="PATH")
    add("--dry-run", action="store_true", help="list the decisions, and change nothing")
    add("--oracle", metavar="NAME", help="for a table: its numbers are this oracle's own")
    add = command(commands.retry)
    add("ids", nargs="*", metavar="ID", help="default: all that failed")
    add = command(commands.replay, in_campaign=False)
    add("config", type=Path, metavar="CONFIG")
    add("--seeds", type=_positive, default=1, metavar="N")
    add("--json", action="store_true")
    add = command(commands.relax, in_campaign=False)
    add("source", type=Path, metavar="IN", help="a file or folder of structures")
    add("target", type=Path, metavar="OUT", help="such as relaxed.extxyz")
    add("--model", default="chgnet", help="chgnet, mace, or a file of weights")
    add("--fmax", type=float, default=0.05, help="in eV/Å")
    add("--device", default="auto", help="cpu or cuda")
    add("--cell", choices=("full", "volume", "fixed"), default="full")
    add("--no-symmetry", dest="symmetry", action="store_false")
    add = command(commands.parse, in_campaign=False)
    add("folder", type=Path, metavar="DIR")
    return parser


def main() -> None:
    args = _parser().parse_args()
    gc.set_threshold(100_000)  # imports and the ledger make many objects and little garbage
    try:
        args.run(args)
    except (MatloopError, OSError) as error:
        sys.exit(f"matloop: {error}")
