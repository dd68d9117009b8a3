"""The controller's workers: one for each deciding rule that is running, and kept for the next."""

import atexit
import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path

from matloop.errors import MatloopError
from matloop.stages.setup import Setup

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerFailed(MatloopError):
    """It has printed the cause."""


class _Worker:
    def __init__(self, setup: Setup, threads: int) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            end = theirs.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "matloop.stages.workflow.worker", str(end)],
                env=os.environ | dict.fromkeys(THREADS, str(threads)),
                stdin=subprocess.DEVNULL,
                pass_fds=[end],
            )
        self.ask(replace(setup))  # without the config, which it checks anew

    def ask(self, message: object) -> bool:
        """False if it has retired, or was ended while it was idle."""
        if self._process.poll() is not None:
            return False
        try:
            self._pipe.send(message)
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            if status := self.dismiss():
                raise WorkerFailed(f"matloop's worker ended with status {status}") from None
            return False

    def dismiss(self) -> int:
        self._pipe.close()
        return self._process.wait()


class Workers:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._idle: dict[int, list[_Worker]] = defaultdict(list)
        """By their number of threads."""
        atexit.register(self._dismiss)

    def start(self) -> None:
        """The first one opens the campaign, and so refuses a goal that no oracle gives."""
        self._idle[1].append(_Worker(self._setup, 1))

    def run(self, flag: str, threads: int) -> None:
        """Called from several of Snakemake's threads at once."""
        idle = self._idle[threads]
        for _ in range(len(idle) + 2):
            try:
                worker = idle.pop()
            except IndexError:
                worker = _Worker(self._setup, threads)
            if worker.ask(Path(flag)):
                idle.append(worker)
                return
        raise WorkerFailed("the campaign's input files keep changing")

    def _dismiss(self) -> None:
        for worker in (worker for idle in self._idle.values() for worker in idle):
            worker.dismiss()
