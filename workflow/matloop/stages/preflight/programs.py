"""The programs and libraries behind each oracle, as a job would find them."""

import re
import shlex
import subprocess
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ase import Atoms
from ase.units import Ry

from matloop.errors import SiteError
from matloop.oracles.dft.oracle import DftOracle
from matloop.oracles.espresso import pseudos
from matloop.oracles.protocol import Oracle
from matloop.oracles.vasp import potcars
from matloop.report.words import counted, span

BANNERS = {
    "espresso": ("", r"Program PWSCF v\.?\s*(\S+)"),
    "vasp": ("--version", r"vasp\.(\d\S*)"),
}
"""The argument with which a code prints its version and ends, and where the version stands."""


def locate(oracle: Oracle, setup: str | None = None) -> str:
    """`setup` is the profile's shell before a job. Raises SiteError if the program is missing."""
    config, setup = oracle.config, f"{{ {setup}\n}} &&" if setup else ""
    if oracle.rule == "relax":
        return f"{oracle.describe()}, on torch {version('torch')}"
    if oracle.rule == "command":
        return _which(config.command[0], setup, config.folder)
    if oracle.rule != "dft":
        return oracle.describe()
    path = _which(config.executable, setup, Path())
    argument, banner = BANNERS[config.kind]
    found = None
    # In an empty folder and with no input, a code prints its banner and gives up.
    with tempfile.TemporaryDirectory() as empty, suppress(subprocess.TimeoutExpired):
        answer = _shell(f"{setup} exec {shlex.quote(path)} {argument}", Path(empty))
        found = re.search(banner, answer.stdout)
    return f"{path}, " + (f"version {found[1]}" if found else "whose version cannot be read here")


def potentials(oracle: DftOracle, elements: tuple[str, ...]) -> str:
    """Where they come from, once `prepare` has found one for each element."""
    config: Any = oracle.config
    folder = potcars.library(config) if config.kind == "vasp" else pseudos.folder(config)
    unit, size = ("eV", 1) if config.kind == "vasp" else ("Ry", Ry)
    cutoffs = span(oracle.basis(Atoms(element))[1] / size for element in elements)
    count = counted(len(elements), "element")
    return f"pseudopotentials for {count} in {folder}, at cutoffs of {cutoffs} {unit}"


def _which(program: str, setup: str, folder: Path) -> str:
    try:
        answer = _shell(f"{setup} type -P -- {shlex.quote(program)}", folder)
    except subprocess.TimeoutExpired:
        raise SiteError("the profile's `setup` does not end") from None
    if answer.returncode:
        said = " ".join(answer.stderr.split())
        raise SiteError(
            f"{program} was not found: put it on PATH, or load its module with `setup` in the "
            f"Slurm profile{f' ({said})' * bool(said)}"
        )
    return answer.stdout.splitlines()[-1]


def _shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    words = ["bash", "-c", command]
    return subprocess.run(words, cwd=folder, input="", capture_output=True, text=True, timeout=30)
