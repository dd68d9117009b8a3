"""Any program that reads a candidate as JSON and prints its properties as JSON."""

import json
import math
import os
import shutil
import subprocess
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from signal import Signals

from matloop.config.external import CommandConfig
from matloop.errors import Crash, InputError, SiteError
from matloop.oracles.protocol import DirectOracle, Site, Work
from matloop.store.calculation import Result
from matloop.store.candidate import Candidate
from matloop.store.keys import Json, file_digest

SITE_CODES = {75, 126, 127}
"""EX_TEMPFAIL, and a shell's ways to say that a program is missing."""
CANCELS = {Signals[f"SIG{name}"] for name in ("HUP", "INT", "TERM")}
CRASHES = {Signals[f"SIG{name}"] for name in ("ILL", "ABRT", "BUS", "FPE", "KILL", "SEGV")}


class CommandOracle(DirectOracle):
    rule = "command"
    config: CommandConfig

    def signature(self) -> Json:
        program, *arguments = self.config.command
        scripts = self.config.scripts
        words = [program if program in scripts else Path(program).name, *arguments]
        return {
            "code": "command",
            "command": [file_digest(scripts[word]) if word in scripts else word for word in words],
            "files": [file_digest(path) for path in self.config.depends_on],
        }

    def describe(self) -> str:
        return f"the command {' '.join(self.config.command)}"

    def question(self, candidate: Candidate, wanted: Sequence[str]) -> Json:
        if not candidate.geometries:
            return candidate.inputs
        return {
            "formula": candidate.formula,
            "structure": candidate.geometries[0],
        } | candidate.inputs

    def prepare(self, elements: Collection[str]) -> None:
        program = self.config.command[0]
        if "/" in program and not shutil.which(self.config.folder / program):
            raise InputError(f"oracle '{self.config.name}': {program} is not an executable file")

    def run(self, works: Sequence[Work], site: Site) -> Iterator[Result]:
        for work in works:
            work.folder.mkdir(parents=True, exist_ok=True)
            stdout, stderr = logs = (work.folder / "stdout.txt", work.folder / "stderr.txt")
            # Marks a clean end at once, in case the job dies before the result is in the cache.
            finished, code = work.folder / "core-hours", 0
            if finished.exists() and finished.stat().st_size:
                hours = float(finished.read_text())
            else:
                started = time.monotonic()
                code = self._call(work, site, *logs)
                hours = (time.monotonic() - started) * site.cores / 3600
                self._check_site(code, stderr)
                if not code:
                    finished.write_text(str(hours))
            answer = None if code else _last_object(stdout.read_text(errors="replace"))
            cost = hours if self.config.cost is None else self.config.cost
            if answer is None:
                cause = f"exit status {code}" if code else "printed no JSON object"
                cause += _complaint(stderr)
                yield Result(failure=cause, cost=cost, provenance={"crashed": True}, files=logs)
                continue
            failure = str(answer.pop("failure", None) or "") or None
            values = {name: _plain(value) for name, value in answer.items()}
            yield Result(values, failure=failure, cost=cost, files=logs)

    def _check_site(self, code: int, stderr: Path) -> None:
        program, complaint = self.config.command[0], _complaint(stderr)
        signal = -code if code < 0 else code - 128  # as a shell reports it
        if signal in CRASHES:
            raise Crash(f"{program} died of {Signals(signal).name}{complaint}; see {stderr.parent}")
        if code < 0 or signal in CANCELS or code in SITE_CODES or "No space left" in complaint:
            raise SiteError(f"{program} ended with status {code}{complaint}")

    def _call(self, work: Work, site: Site, stdout: Path, stderr: Path) -> int:
        job = {"MATLOOP_FOLDER": str(work.folder.absolute()), "MATLOOP_CORES": str(site.cores)}
        with stdout.open("w") as out, stderr.open("w") as err:
            try:
                return subprocess.run(
                    self.config.command,
                    input=json.dumps(work.request.options["inputs"]).encode(),
                    stdout=out,
                    stderr=err,
                    cwd=self.config.folder,
                    env=os.environ | job,
                ).returncode
            except OSError as error:
                raise SiteError(f"cannot start {self.config.command[0]}: {error}") from None


def _complaint(stderr: Path) -> str:
    lines = stderr.read_text(errors="replace").strip().splitlines()
    return f": {lines[-1][:200]}" if lines else ""


def _last_object(output: str) -> Json | None:
    """The last JSON object that begins a line: programs print their progress too."""
    lines = output.splitlines()
    for start in reversed([n for n, line in enumerate(lines) if line.startswith("{")] or [0]):
        try:
            answer, _ = json.JSONDecoder().raw_decode("\n".join(lines[start:]).lstrip())
        except ValueError:
            continue
        return answer if isinstance(answer, dict) else None
    return None


def _plain(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
