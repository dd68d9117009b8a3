"""VASP behind the one call that the DFT driver makes."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from matloop.config.vasp import VaspConfig
from matloop.errors import SiteError
from matloop.oracles.dft.code import Outcome, Repair, Step
from matloop.oracles.dft.launch import launch
from matloop.oracles.protocol import Site
from matloop.oracles.vasp import potcars, repairs
from matloop.oracles.vasp.faults import check_ending
from matloop.oracles.vasp.files import text_of, written
from matloop.oracles.vasp.inputs import Note, write_inputs
from matloop.oracles.vasp.outputs import Run, read_run
from matloop.oracles.vasp.poscar import Poscar
from matloop.oracles.vasp.watch import Watch
from matloop.store.keys import Json

LOG = "vasp.out"
ENDING = "ending"
"""Written once a run has ended with no fault of the machine: "walltime" if we stopped it."""
EVIDENCE = ("INCAR", "KPOINTS", "POSCAR", "POTCAR.spec", "CONTCAR", "OSZICAR", "OUTCAR", LOG)
BULKY = ("WAVECAR", "CHG", "PROCAR", "DOSCAR", "EIGENVAL", "XDATCAR", "vaspout.h5", "vaspwave.h5")
TOP_BAND = 0.005
"""The largest occupation of the highest band that leaves the energy right."""


@dataclass(frozen=True)
class Vasp:
    config: VaspConfig
    method: Json

    def write(self, step: Step, folder: Path) -> None:
        write_inputs(step, folder, self.method, self.config)

    def run(self, step: Step, folder: Path, site: Site) -> None:
        program = self.config.executable
        try:
            note = write_inputs(step, folder, self.method, self.config, site.cores)
            if note.restart:
                shutil.copyfile(note.restart, folder / Path(note.restart).name)
            wanted = {symbol: self.method["potcars"][symbol] for symbol in note.poscar.species}
            watch = Watch(folder / LOG, site, relaxing=step.kind == "relax")
            try:
                (folder / "POTCAR").write_text(potcars.joined(self.config, wanted))
                status = launch([program], folder / LOG, site, watch)
            finally:
                potcars.scrub(folder)
            check_ending(read_run(folder), watch, status)
            (folder / ENDING).write_text("walltime" if watch.stopping else "")
        except OSError as error:
            raise SiteError(f"VASP could not run in {folder}: {error}") from error

    def read(self, folder: Path) -> Outcome:
        potcars.scrub(folder)  # a killed job had no time to
        run, ending = read_run(folder), text_of(folder, ENDING)
        if run is None:
            return Outcome("truncated")
        note, outcome = Note.read(folder), run.outcome()
        poscar = note.poscar
        if outcome.converged:
            outcome = _checked(run, note, poscar)
        elif ending != "":
            # A warning in the output of a killed run says nothing about the candidate.
            outcome = replace(outcome, status=ending or "truncated")
        if not outcome.converged:
            contcar = text_of(folder, "CONTCAR") if note.kind == "relax" else None
            outcome = replace(outcome, atoms=poscar.continued(contcar or ""))
        steps = (text_of(folder, "OSZICAR") or "").count(" F= ")
        return replace(
            outcome,
            n_atoms=len(poscar.source),
            initial=poscar.source,
            # The step that a hard stop cuts short is listed like the others.
            scf_cycles=steps - ("hard stop" in outcome.detail and steps > 0),
            progressed=outcome.status == "walltime" and written(folder / "WAVECAR"),
            provenance=outcome.provenance | {"incar": note.tags},
        )

    def repair(self, step: Step, outcome: Outcome, folder: Path) -> Repair | None:
        return repairs.repair(step, outcome.status, folder, self.config.incar)

    def has_density(self, folder: Path) -> bool:
        if not written(folder / "CHGCAR"):
            return False
        # It must lie on the grid of a new run: that of the final cell, and of no repair's PREC.
        tags = Note.read(folder).tags
        return tags["ISIF"] == 2 and tags.get("PREC") == self.method["incar"]["PREC"]

    def clean(self, folder: Path, keep_density: bool) -> None:
        potcars.scrub(folder)
        for name in BULKY + ("CHGCAR",) * (not keep_density):
            (folder / name).unlink(missing_ok=True)

    def evidence(self, folder: Path) -> list[Path]:
        potcars.scrub(folder)
        return [folder / name for name in (*EVIDENCE, "vasprun.xml") if (folder / name).exists()]


def _checked(run: Run, note: Note, poscar: Poscar) -> Outcome:
    """A converged run in the step's own order and axes, if it is what the step asked for."""
    record, outcome = run.record, run.outcome()
    final, bands = record.final, outcome.bands
    if final is None or list(final.symbols) != list(poscar.atoms.symbols):
        return Outcome("error:wrong_atoms", detail="the output is not of the atoms in POSCAR")
    fixed_density = note.listed and not note.weighted
    full = record.occupations is not None and record.occupations[..., -1].max() >= TOP_BAND
    if full and not fixed_density:
        return Outcome("error:too_few_bands", detail="the highest band is occupied")
    if bands:
        own = slice(len(note.weighted) if note.kind == "bands" else 0, None)
        bands = replace(
            bands, kpoints=poscar.hand * bands.kpoints[own], energies=bands.energies[:, own]
        )
    moved = poscar.moved(final.cell.array, final.get_scaled_positions())
    return replace(
        outcome,
        atoms=moved if note.kind == "relax" else poscar.source,
        forces=poscar.restore(outcome.forces),
        magmoms=poscar.restore(outcome.magmoms),
        bands=bands,
    )
