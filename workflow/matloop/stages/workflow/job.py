"""The command behind the rules that calculate or wait.

It reads neither the config nor the library, which may have been edited since it was submitted.
"""

import argparse
import atexit
import gc
import pickle
import time
from dataclasses import dataclass
from pathlib import Path

from matloop.config.oracle import OracleConfig
from matloop.errors import SiteError
from matloop.oracles import make_oracle
from matloop.oracles.protocol import Oracle, Site
from matloop.stages.compute import serve
from matloop.stages.launch import site_for
from matloop.stages.workflow.plan import Job, RunFolder
from matloop.store import slurm
from matloop.store.cache import Cache
from matloop.store.calculation import Request
from matloop.store.files import atomic
from matloop.store.keys import Json
from matloop.store.locks import holder


@dataclass(frozen=True)
class Order:
    oracle: OracleConfig
    signature: Json
    requests: list[Request]
    cache: Path
    campaign: str
    crash_log: Path

    def save(self, run: RunFolder, name: str) -> None:
        with atomic(run.path / f"{name}.order") as file:
            pickle.dump(vars(self), file)

    @classmethod
    def load(cls, run: RunFolder, name: str) -> "Order":
        return cls(**pickle.loads((run.path / f"{name}.order").read_bytes()))

    def serve(self, oracle: Oracle, cache: Cache, site: Site) -> None:
        if oracle.signature() != self.signature:
            raise SiteError(
                f"the files of oracle '{self.oracle.name}' are not those that its job was planned "
                "with: they were edited since, or the profile's `setup` points to others"
            )
        serve(oracle, self.requests, cache, site, self.campaign, self.crash_log)


def calculate(order: Order, cores: int, **resources: str) -> None:
    oracle = make_oracle(order.oracle)
    order.serve(oracle, Cache(order.cache), site_for(oracle, cores, **resources))


def wait(job: Job) -> None:
    pause = 0.5
    while any(holder(Path(lock)) for lock in job.locks) or any(map(slurm.is_queued, job.slurm_ids)):
        time.sleep(pause := min(pause * 1.1, 30))


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # nor is any worth collecting at exit
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flag", type=Path)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--mpi", default="auto")
    parser.add_argument("--device", default="auto")
    resources = vars(parser.parse_args())
    flag = resources.pop("flag")
    run = RunFolder(flag.parent)
    with run.reporting(flag):
        if flag.suffix == ".wait":
            wait(run.job(flag.stem))
        else:
            calculate(Order.load(run, flag.stem), **resources)


if __name__ == "__main__":
    main()
