"""How busy 16 lanes keep their slots: with short real jobs, then simulated from their overheads."""

import argparse
import heapq
import json
import subprocess
from pathlib import Path

import numpy as np
from cluster import calls, own_slurm, sleeping_campaign

from matloop.stages.setup import Setup
from matloop.stages.workflow.slurm_plugin import LONGEST_POLL

LANES = 16


def busy_share(starts: np.ndarray, ends: np.ndarray) -> float:
    """From the moment when every lane has begun until the budget's last job starts."""
    opens, closes = np.sort(starts)[LANES - 1], starts.max()
    busy = np.clip(ends, opens, closes) - np.clip(starts, opens, closes)
    return float(busy.sum() / (LANES * (closes - opens)))


def measure(root: Path, median: float, budget: int) -> tuple[float, np.ndarray]:
    """The busy share, and the seconds from each job's end to its lane's next start."""
    folder, rng = root / "campaign", np.random.default_rng(0)
    # The cap shortens only the wait for the last jobs, which is not measured.
    seconds = np.minimum(rng.lognormal(np.log(median), 1, 2000), 6 * median)
    sleeping_campaign(folder, seconds, budget=budget, batch=1, lanes=LANES)
    with own_slurm(root / "slurm", LANES) as env:
        subprocess.run(["snakemake", "--profile", "slurm"], cwd=folder, env=env, check=True)
    starts, ends = ({x: time for x, time, _ in calls(folder, kind)} for kind in ("start", "end"))
    events = [event for event in Setup.open(folder).ledger.events().values() if "round" in event]
    gaps, previous = [], {}
    for entry in (entry for event in events for entry in event["entries"]):
        name = entry["candidate"]["id"]
        if entry["lane"] in previous:
            gaps.append(starts[name] - ends[previous[entry["lane"]]])
        previous[entry["lane"]] = name
    times = np.array([(starts[name], ends[name]) for name in starts])
    return busy_share(*times.T), np.array(gaps)


def simulate(gaps: np.ndarray, median: float, budget: int, seed: int) -> float:
    """The measured gaps hold some polling already, so counting it again errs on the safe side."""
    rng, ends, jobs = np.random.default_rng(seed), [], []
    now, pause, starts = 0.0, 2.0, [0.0] * LANES
    while len(jobs) < budget:
        for start in starts:
            jobs.append((start, start + rng.lognormal(np.log(median), 1)))
            heapq.heappush(ends, jobs[-1][1])
        now, starts = now + pause, []
        while ends and ends[0] <= now:
            heapq.heappop(ends)
            starts.append(now + rng.choice(gaps))
        pause = 2.0 if starts else min(pause * 1.1, LONGEST_POLL)
    return busy_share(*np.array(jobs).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--median", type=float, default=90, help="seconds, of the real jobs")
    parser.add_argument("--budget", type=int, default=64, help="of the real jobs")
    args = parser.parse_args()
    share, gaps = measure(args.folder, args.median, args.budget)
    rounds = np.random.default_rng(0).lognormal(np.log(600), 1, (1000, LANES))
    figures = {
        "real": share,
        "gap in seconds, mean": gaps.mean(),
        "simulated at the real median": [simulate(gaps, args.median, 500, s) for s in range(20)],
        "simulated at 10 minutes": [simulate(gaps, 600, 500, seed) for seed in range(20)],
        "synchronous, with no overhead": rounds.mean() / rounds.max(axis=1).mean(),
    }
    print(json.dumps({name: round(float(np.mean(value)), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
