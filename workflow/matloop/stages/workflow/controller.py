"""What the Snakefile calls: which step each lane takes next, and how a run starts and ends.

A rerun must be instant, so this imports little more than the config.
"""

import atexit
import logging
import shutil
import sys
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from matloop.errors import MatloopError
from matloop.stages.setup import Setup
from matloop.stages.workflow.plan import run_folder
from matloop.stages.workflow.workers import WorkerFailed, Workers
from matloop.store.files import write_text


class Controller:
    def __init__(self, workflow: Any) -> None:
        self._workflow, given = workflow, workflow.config_settings
        try:
            self.setup = Setup.open(Path(), given.configfiles, given.config)
            self.stopped = self.setup.stop()
            self.workers = Workers(self.setup)
            if not self.stopped:
                self.workers.start()
        except WorkerFailed:
            sys.exit(1)
        except MatloopError as error:
            sys.exit(f"matloop: {error}")
        self._kind = "rehearsal" if self.setup.config.mlip_only else "campaign"
        self.run = run_folder(f"{self._kind}-{uuid.uuid4().hex[:12]}")
        self._steps = [0] * self.setup.config.search.lanes
        self._idle: set[int] = set()
        self._held = ExitStack()
        if self.stopped:
            atexit.register(self._print_summary)

    def frontier(self) -> list[str]:
        """Each lane's next selection. Snakemake asks again whenever a selection ends."""
        if settings := self._workflow.execution_settings:  # unset while the Snakefile is read
            settings.use_threads = True  # or each `run:` would start another Snakemake
        if self.stopped:
            return [str(self._results / "results.csv")]
        ended = [lane for lane in range(len(self._steps)) if self._selection(lane).exists()]
        plans = [(lane, self.run.plan(f"{lane}-{self._steps[lane]}")) for lane in ended]
        news = [(lane, plan) for lane, plan in plans if lane not in self._idle]
        self._idle |= {lane for lane, plan in news if not plan.entries}
        self._idle -= {other for lane, plan in news for other in plan.wake if other != lane}
        for lane in set(ended) - self._idle:
            self._steps[lane] += 1
        return [str(self._selection(lane)) for lane in range(len(self._steps))]

    def _selection(self, lane: int) -> Path:
        return self.run.path / f"{lane}-{self._steps[lane]}.selected"

    def start(self) -> None:
        from matloop.stages.workflow.slurm_plugin import mend
        from matloop.store.locks import Busy, hold

        try:
            self._held.enter_context(hold(self.setup.lock))
        except Busy as error:
            sys.exit(f"matloop: this campaign is already running: {error}")
        atexit.register(self._held.close)
        mend()
        _hush()
        self.setup.save(self.run.path / "setup.json")
        write_text(self.run.path / "fingerprint", self.setup.fingerprint())

    def succeed(self) -> None:
        if not self.stopped:
            self._print_summary()
        for run in self.run.path.parent.glob(f"{self._kind}-*"):
            shutil.rmtree(run, ignore_errors=True)

    def fail(self) -> None:
        causes = Counter(path.read_text().strip() for path in self.run.path.glob("*.error"))
        lines = [f"  {cause}" for cause, _ in causes.most_common(3)]
        print(
            "matloop stopped early:",
            *(lines or ["  jobs kept ending without a result. See the errors above."]),
            "Nothing finished is lost. The same command carries on from here.",
            sep="\n",
            file=sys.stderr,
        )

    @property
    def _results(self) -> Path:
        return self.setup.results.relative_to(self.setup.folder)

    def _print_summary(self) -> None:
        if summary := self.setup.ledger.last().get("summary"):
            table, report = self._results / "results.csv", self._results / "report.html"
            print(f"\n{summary}\nTable: {table}\nReport: {report}", flush=True)


def _hush() -> None:
    """Keep Snakemake's account of each job to its log file. Its `--quiet` would hide errors too."""
    logger = logging.getLogger("snakemake.logging")
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler" and not logger.isEnabledFor(logging.DEBUG):
            handler.setLevel(logging.WARNING)
