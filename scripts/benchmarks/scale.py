"""Time every command and rule on a small and a large campaign, in CPU seconds of all processes."""

import argparse
import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from aged import BATCH, configure, crystals, failed, measured, semiconductors

from matloop import ASSETS
from matloop.stages.campaign import Campaign
from matloop.stages.evaluate import answer
from matloop.stages.setup import Setup
from matloop.store.locks import hold

SIZES = {"small": (1000, 100), "large": (100_000, 10_000)}
"""Candidates and results."""
ROUNDS = 3
EARLIER = ASSETS / "config" / "examples" / "stiff_structures" / "earlier"
Timings = Iterator[tuple[str, float]]

# Appended to a campaign's Snakefile. Its jobs then run one at a time, so each can be told apart.
STOPWATCH = """
import psutil, snakemake.executors.local as local

def used():
    tree = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:4]) for process in tree)

def clocked(job_rule, *arguments, run=local.run_wrapper):
    before = used()
    run(job_rule, *arguments)
    with open("rules.log", "a") as log:
        print(job_rule.name, used() - before, file=log)

local.run_wrapper = clocked
"""


def timed(folder: Path, *command: object) -> float:
    before = sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return sum(os.times()[2:4]) - before


def python(folder: Path, call: str) -> float:
    return timed(folder, sys.executable, "-c", f"import matloop; matloop.Campaign().{call}")


def by_rule(folder: Path) -> tuple[float, dict[str, list[float]]]:
    """A whole run, and each of its jobs."""
    (folder / "Snakefile").write_text((ASSETS / "Snakefile").read_text() + STOPWATCH)
    (folder / "rules.log").write_text("")
    total, jobs = timed(folder, "snakemake", "--cores", "1"), defaultdict(list)
    for rule, seconds in map(str.split, (folder / "rules.log").read_text().splitlines()):
        jobs[rule].append(float(seconds))
    return total, jobs


def loop(folder: Path, candidates: int, results: int) -> Timings:
    """Picks are random, so that `select` shows the loop's own work."""
    measured(folder, "command", candidates, results)
    yield "first run, which builds the library", timed(folder, "snakemake")
    yield "rerun", timed(folder, "snakemake")
    for command in ("status", "check --local", "report"):
        yield command, timed(folder, "matloop", *command.split())
    for call in ("table()", "ranking()", "status()"):
        yield f"Python: {call}", python(folder, call)
    configure(folder, search={"budget": results + BATCH})
    yield "status after an edit", timed(folder, "matloop", "status")
    yield "a run of one more round", (once := by_rule(folder)[0])
    configure(folder, search={"budget": results + BATCH * (2 + ROUNDS)})
    total, jobs = by_rule(folder)
    yield "each further round", (total - once) / ROUNDS
    yield from ((f"rule {rule}", median(seconds)) for rule, seconds in jobs.items())
    campaign = Campaign(Setup.open(folder))
    campaign.append([failed(campaign.picks()[0])])
    yield "retry", timed(folder, "matloop", "retry")

    # As if another campaign were at work on what was reopened.
    campaign = Campaign(Setup.open(folder))
    (calculation,) = answer(campaign, campaign.pending()[0])[1]
    lock = hold(campaign.cache.lock_path(calculation.request.key))
    lock.__enter__()
    threading.Thread(target=release_when_awaited, args=(folder, lock), daemon=True).start()
    yield "rule wait", by_rule(folder)[1]["wait"][0]


def release_when_awaited(folder: Path, lock) -> None:
    while not any(folder.glob("work/runs/*/0-0.selected")):
        threading.Event().wait(0.1)
    lock.__exit__(None, None, None)


def search(folder: Path, candidates: int, results: int) -> Timings:
    measured(folder, "table", candidates, results, failing=0.01)
    configure(folder, search={"budget": results + BATCH * 2, "acquisition": "auto"})
    total, jobs = by_rule(folder)
    yield "default search: a run of two rounds", total
    yield from ((f"default search: rule {rule}", jobs[rule][1]) for rule in ("fit", "select"))
    configure(folder, search={"budget": 16})
    yield "replay of 16 picks", timed(folder, "matloop", "replay", "config.yaml")


def screen(folder: Path, candidates: int, results: int) -> Timings:
    """A free table covers the library, as an MLIP would."""
    measured(folder, "table", candidates, results)
    dear = {"kind": "table", "path": "table.csv"}
    configure(folder, oracles=[dear | {"name": "cheap", "cost": 0}, dear])
    yield "screened: the run that screens", by_rule(folder)[0]
    configure(folder, search={"budget": results + BATCH * 2})
    yield "screened: status after an edit", timed(folder, "matloop", "status")
    jobs = by_rule(folder)[1]
    yield "screened: a round", sum(jobs[rule][1] for rule in ("fit", "select", "parse", "record"))


def laboratory(folder: Path, candidates: int, results: int) -> Timings:
    measured(folder, "manual", candidates, results)
    configure(folder, search={"budget": results + BATCH * 2})
    yield "ask", timed(folder, "matloop", "ask")
    asked = (folder / "results" / "ask.csv").read_text().splitlines()[1:]
    (folder / "told.csv").write_text("id,y\n" + "".join(f"{a.split(',')[0]},1\n" for a in asked))
    yield "tell", timed(folder, "matloop", "tell", "told.csv")
    yield "Python: ask()", python(folder, "ask()")
    rows = (f"c{candidates - 1 - n},{n}\n" for n in range(results))
    (folder / "old.csv").write_text("id,y\n" + "".join(rows))
    yield "import of as many results again", timed(folder, "matloop", "import", "old.csv")


def structures(folder: Path, candidates: int, results: int) -> Timings:
    crystals(folder, candidates, results)
    yield "export", timed(folder, "matloop", "export", "all.extxyz")
    yield "Python: structures()", python(folder, "structures()")
    yield "import of three pw.x runs", timed(folder, "matloop", "import", "--dry-run", EARLIER)


def sizeless(folder: Path, *_: int) -> Timings:
    """What reads neither a library nor a ledger."""
    semiconductors(folder)
    yield "--help", timed(folder, "matloop", "--help")
    (folder / "Empty").write_text("rule all:\n    input: 'Empty'\n")
    yield "Snakemake alone", timed(folder, "snakemake", "--snakefile", "Empty")
    yield "init", timed(folder, "matloop", "init", "new")
    yield "parse", timed(folder, "matloop", "parse", EARLIER / "SiC")
    crystal = EARLIER.parent / "structures" / "SiC-zincblende.cif"
    yield "relax of one crystal", timed(folder, "matloop", "relax", crystal, "relaxed.extxyz")
    jobs = by_rule(folder)[1]
    yield "rule relax", jobs["relax"][0]
    in_pw = sum(map(float, (folder / "pw.seconds").read_text().split()))
    yield "rule dft, less pw.x", sum(jobs["dft"]) - in_pw


PARTS = {part.__name__: part for part in (loop, search, screen, laboratory, structures, sizeless)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    args = parser.parse_args()
    for part in args.parts:
        for size in args.sizes[:1] if part == "sizeless" else args.sizes:
            for name, seconds in PARTS[part](args.folder / f"{part}-{size}", *SIZES[size]):
                print(json.dumps([size, name, round(seconds, 2)]), flush=True)


if __name__ == "__main__":
    main()
