"""The one call that a DFT code offers: a step goes in, and an outcome comes out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from ase import Atoms

from matloop.oracles.dft.bands import Bands
from matloop.oracles.protocol import Site
from matloop.store.keys import Json

Mesh = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Step:
    """One run of the code."""

    kind: Literal["scf", "relax", "bands"]
    """`relax` uses the code's own optimiser. `bands` keeps the density of `restart` fixed."""
    atoms: Atoms
    """Spin-polarised if any initial moment is non-zero. Its constraints hold in a relaxation."""
    mesh: Mesh
    """Γ-centred."""
    cell: Literal["full", "volume", "fixed"] = "fixed"
    symmetry: bool = True
    kpoints: np.ndarray | None = None
    """Fractional. All that `bands` computes, or what a hybrid's `scf` adds without weight."""
    semilocal: bool = False
    """Use PBE in place of a hybrid."""
    slack: float = 1.0
    """Multiplies the SCF threshold, far from a minimum. A code may ignore it."""
    draft: bool = False
    """Only a way to the next geometry, so a code may cut corners that hardly move the forces."""
    gap: float = 0.0
    """eV, as found at the geometry before. A code may give an insulator fewer empty bands."""
    restart: Path | None = None
    """An earlier run on the same atoms, maybe moved or strained, whose density and wavefunctions
    are a good start. They may be gone, except for `bands`. The density must be left there."""
    resume: bool = False
    """`restart` is this very step, stopped cleanly at the wall time."""
    repairs: Json = field(default_factory=dict)
    """The code's own changes to its settings. They carry over to the later steps of a task."""

    @property
    def magnetic(self) -> bool:
        return bool(self.atoms.get_initial_magnetic_moments().any())


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a run left. Only `status`, `atoms` and the counts mean anything unless it converged."""

    status: str
    """converged, scf_not_converged, ionic_not_converged, walltime, truncated or error:NAME."""
    n_atoms: int | None = None
    atoms: Atoms | None = None
    """The last geometry, in the order and axes of the step's."""
    initial: Atoms | None = None
    """The geometry that the run began with."""
    energy: float | None = None
    """eV per cell: the free energy from pw.x, sigma→0 from VASP."""
    to_zero_smearing: float = 0.0
    """What `energy` lacks to be extrapolated to sigma→0."""
    forces: np.ndarray | None = None
    """eV/Å."""
    stress: np.ndarray | None = None
    """eV/Å³, Voigt order, tension positive."""
    magmoms: np.ndarray | None = None
    total_magnetisation: float | None = None
    """μB per cell, from collinear magnetic runs."""
    bands: Bands | None = None
    scf_iterations: int = 0
    scf_cycles: int = 0
    """Geometries whose SCF finished."""
    progressed: bool = False
    """A run that the wall time stopped before any SCF finished still saved work to resume."""
    detail: str = ""
    """The code's own words about a failure."""
    provenance: Json = field(default_factory=dict)
    """The version, the settings as run, and any repairs made inside the run."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    def values(self) -> Json:
        """What a Result holds of a converged run."""
        assert self.energy is not None
        names = ("forces", "stress", "magmoms", "total_magnetisation")
        known = {name: value for name in names if (value := getattr(self, name)) is not None}
        plain = {name: np.asarray(value).tolist() for name, value in known.items()}
        return {"energy": self.energy + self.to_zero_smearing, **plain}

    def summary(self) -> Json:
        """What `matloop parse` prints."""
        values = {
            "energy_eV": self.energy,
            "band_gap_eV": self.bands.gap() if self.bands else None,
            "total_magnetisation": self.total_magnetisation,
        }
        trusted = values if self.converged else dict.fromkeys(values)
        return {"outcome": self.status, **trusted, "n_atoms": self.n_atoms}


@dataclass(frozen=True)
class Repair:
    description: str
    step: Step


class Code(Protocol):
    """A DFT code with its settings. Every run has a new folder of its own."""

    def write(self, step: Step, folder: Path) -> None:
        """Write the input files into an existing folder. Needs no program."""

    def run(self, step: Step, folder: Path, site: Site) -> None:
        """Write the inputs and run, stopping cleanly before the site's deadline.

        Raises SiteError if the machine is at fault. Any other ending is for `read` to tell.
        """

    def read(self, folder: Path) -> Outcome:
        """Classify and read a run, perhaps in a later job. A killed one is `truncated`."""

    def repair(self, step: Step, outcome: Outcome, folder: Path) -> Repair | None:
        """What to try after the failed run in `folder`, or None to give up.

        `step` is already at the run's last geometry. Not asked about `walltime` or `truncated`.
        """

    def has_density(self, folder: Path) -> bool:
        """Whether a `bands` step can restart from this run."""

    def clean(self, folder: Path, keep_density: bool) -> None:
        """Delete the wavefunctions and other bulky files."""

    def evidence(self, folder: Path) -> list[Path]:
        """The inputs and outputs that are worth keeping, and may be kept."""
