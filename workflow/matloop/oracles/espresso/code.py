"""One run of pw.x."""

import json
import re
import shutil
import time
from dataclasses import dataclass, replace
from math import hypot, inf
from pathlib import Path

from matloop.errors import SiteError
from matloop.oracles.dft.code import Outcome, Repair, Step
from matloop.oracles.dft.files import read_text
from matloop.oracles.dft.kpoints import choose_pools, count_irreducible, rotations
from matloop.oracles.dft.launch import launch
from matloop.oracles.espresso import outputs, repairs, text
from matloop.oracles.espresso.cards import render
from matloop.oracles.espresso.carry import carry
from matloop.oracles.espresso.inputs import Setup, namelists
from matloop.oracles.protocol import Site
from matloop.store.keys import Json

SAVE = Path("out/pwscf.save")
XML = SAVE / "data-file-schema.xml"
SET_UP_ERRORS = {
    "error:disk": "is the disk full, or out of reach?",
    "error:readpp": "can the job read the pseudopotentials?",
    **dict.fromkeys(
        ("error:read_namelists", "error:iosys", "error:set_dft_from_name"),
        "check the oracle's settings",
    ),
}
"""They would strike every candidate alike, so no candidate is to blame."""


@dataclass(frozen=True)
class Espresso:
    setup: Setup

    def write(self, step: Step, folder: Path) -> None:
        (folder / "pw.in").write_text(render(self.setup, step, namelists(self.setup, step)))

    def run(self, step: Step, folder: Path, site: Site) -> None:
        groups = namelists(self.setup, step)
        # Wavefunctions fit only the same k-points; a stopped run's, only the same ranks.
        shape = [step.kind == "bands", step.mesh]
        shape += [len(rotations(step.atoms, step.symmetry)), step.kpoints is None]
        state = {"shape": repr(shape), "cores": site.cores, "settings": groups}
        self._restart(step, folder, state)
        (folder / "step.json").write_text(json.dumps(state))
        if (left := site.deadline - time.time()) < inf:
            # Forces, stress and the writing of restart files cannot be interrupted.
            groups["control"]["max_seconds"] = max(
                1, round(min(0.9 * left, max(left - 30, left / 2)))
            )
        (folder / "pw.in").write_text(render(self.setup, step, groups))

        command = [self.setup.config.executable, *self._layout(step, site), "-in", "pw.in"]
        log = folder / "pw.out"
        launch(command, log, site, lambda: bool(self._fault(read_text(log, 4000), step, site)))
        if fault := self._fault(read_text(log), step, site):
            raise SiteError(f"{fault} (see {log})")
        if step.kind != "bands" and not self.has_density(folder) and self.read(folder).converged:
            raise SiteError(f"pw.x could not write its results: is the disk full? (see {log})")

    def _restart(self, step: Step, folder: Path, state: Json) -> None:
        """Bring in what the step can use of an earlier run, and tell pw.x about it."""
        source, groups = step.restart, state["settings"]
        if source is None or not (source / "step.json").exists():
            return
        before = json.loads((source / "step.json").read_text())
        enough = before["settings"]["system"]["nbnd"] >= groups["system"]["nbnd"]
        fits = enough and before["shape"] == state["shape"]
        # Once a relaxation has moved, pw.x could resume it only in the basis of its first cell.
        unmoved = step.resume and not self.read(source).scf_cycles
        if unmoved and fits and before["cores"] == state["cores"] and self.has_density(source):
            if step.kind == "bands":  # its density must outlive this run
                shutil.copytree(source / "out", folder / "out")
            else:
                (source / "out").rename(folder / "out")
            groups["control"]["restart_mode"] = "restart"
        elif self.has_density(source):
            waves = fits and step.kind != "bands" and not step.resume
            ecutrho = groups["system"]["ecutrho"]
            carry(self.setup, source / SAVE, folder / SAVE, step.atoms, ecutrho, waves)
            groups["electrons"]["startingpot"] = "file"
            if any((folder / SAVE).glob("wfc*")):
                groups["electrons"]["startingwfc"] = "file"
        elif step.kind == "bands":
            raise SiteError(f"the density in {source} has been deleted")

    def _layout(self, step: Step, site: Site) -> list[str]:
        if step.kind == "bands" and step.kpoints is not None:
            kpoints = len(step.kpoints)
        else:
            kpoints = count_irreducible(step.atoms, step.mesh, step.symmetry)
        pencils = ["-pd", ".true."] if "layout" in step.repairs else []
        return ["-nk", str(choose_pools(kpoints, site.cores)), *pencils]

    def _fault(self, log: str, step: Step, site: Site) -> str | None:
        """What the machine did wrong, as far as the log shows so far."""
        if "Reading input from" not in log:
            return None
        outcome = text.read(log)
        ranks, version = outcome.provenance["ranks"], outcome.provenance["version"]
        if ranks < site.cores:
            return f"pw.x ran on {ranks} of {site.cores} MPI ranks: is the launcher of its own MPI?"
        if outcome.status == "error:too_many_ranks" and "layout" in step.repairs:
            return f"pw.x says {outcome.detail}: give the job fewer cores"
        if advice := SET_UP_ERRORS.get(outcome.status):
            return f"pw.x says {outcome.detail}: {advice}"
        old = version and tuple(int(part[0]) for part in version.split(".")[:2]) < (7, 1)
        if old and self.setup.method["hubbard_u"]:
            return f"pw.x {version} ignores the HUBBARD card: use 7.1 or later"
        return None

    def read(self, folder: Path) -> Outcome:
        if not (folder / "pw.out").exists():
            return Outcome("truncated")
        xmls = [read_text(folder / XML)] if (folder / XML).exists() else []
        outcome = outputs.combine(log := read_text(folder / "pw.out"), xmls)
        if outcome.converged and outcome.bands is None:
            return replace(outcome, status="truncated")
        used = json.loads((folder / "step.json").read_text())["settings"]
        for place in ("pseudo_dir", "outdir"):
            del used["control"][place]
        files = {element: pseudo.path.name for element, pseudo in self.setup.pseudos.items()}
        extra = {"settings": used, "pseudopotentials": files, "energy": "sigma→0"}
        if used["system"].get("noncolin") and outcome.converged:
            vector = re.findall(r"total magnetization += (.*) Bohr", log)[-1:] or ["0"]
            length = hypot(*map(float, vector[0].split()))
            outcome = replace(outcome, total_magnetisation=length)
        return replace(outcome, provenance=outcome.provenance | extra)

    def repair(self, step: Step, outcome: Outcome, folder: Path) -> Repair | None:
        return repairs.repair(self.setup, step, outcome, folder)

    def has_density(self, folder: Path) -> bool:
        # A run that is stopped while it sets itself up leaves an XML file that pw.x cannot read.
        saved = (folder / XML).exists() and any((folder / SAVE).glob("charge-density.*"))
        return saved and bool(
            re.search("</band_structure>.*espresso>", read_text(folder / XML), re.S)
        )

    def clean(self, folder: Path, keep_density: bool) -> None:
        kept = ("data-file", *(("charge-", "ekin-", "paw", "occup") if keep_density else ()))
        for path in folder.glob("out/**/*"):
            if path.is_file() and not path.name.startswith(kept):
                path.unlink()

    def evidence(self, folder: Path) -> list[Path]:
        paths = (folder / name for name in ("pw.in", "pw.out", "CRASH", XML))
        return [path for path in paths if path.exists()]
