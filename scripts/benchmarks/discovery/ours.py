"""Run matloop through `matloop replay`. Start with an empty cache, so that the MLIP is timed."""

import json
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
from configs import write_config
from report import mean_of
from tasks import Task, parser, read_tasks

from matloop.search.learning.inputs import Inputs
from matloop.stages.problem import pose
from matloop.stages.replay import screened
from matloop.stages.setup import Setup


def screen(task: Task, config: Path) -> None:
    """Pay for the MLIP, and save all that matloop's surrogate sees for a peer to use."""
    start = time.process_time()
    campaign = screened(Setup.open(Path(), [config]))
    timing = config.parent.with_name(f"{task.spec['table']}.seconds")
    if campaign.screens and not timing.exists():
        timing.write_text(f"{time.process_time() - start:.0f}")
    rows = campaign.library.table.reset_index().set_index("id").loc[task.table["id"].astype(str)]
    features = Inputs.of(pose(campaign)).matrix(rows["index"].to_numpy())
    np.save(config.with_name("matloop.npy"), features)


def replay(task: Task, config: Path, seeds: int) -> list[dict]:
    command = ["matloop", "replay", str(config), "--seeds", str(seeds), "--json"]
    start = _child_seconds()
    runs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["runs"]
    seconds = (_child_seconds() - start) / seeds
    row_of = {str(name): row for row, name in enumerate(task.table["id"])}
    assert all(len(set(r["picked"])) == len(r["picked"]) <= task.spec["budget"] for r in runs)
    return [
        task.record("matloop", run["seed"], [row_of[name] for name in run["picked"]], seconds)
        for run in runs
    ]


def _child_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=20, help="0 to screen only")
    arguments.add_argument("--features", nargs="+", help="an ablation: printed, and not saved")
    args = arguments.parse_args()
    for task in read_tasks(args):
        config = write_config(task, args.work, args.features or ["auto"])
        if not args.features:
            screen(task, config)
        if args.seeds:
            runs = replay(task, config, args.seeds)
            if not args.features:
                config.with_name("matloop.json").write_text(json.dumps(runs))
            hits = mean_of([len(run["hits"]) for run in runs])
            print(f"{task.name}: {hits} hits, {runs[0]['seconds']} s a seed", flush=True)


if __name__ == "__main__":
    main()
