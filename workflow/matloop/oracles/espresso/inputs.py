"""The values in pw.x's namelists for one step."""

from dataclasses import dataclass
from math import ceil
from typing import cast

import numpy as np
from ase import Atoms

from matloop.config.espresso import EspressoConfig
from matloop.oracles.dft.code import Step
from matloop.oracles.espresso.pseudos import Pseudo
from matloop.oracles.espresso.text import BOHR, RYDBERG
from matloop.oracles.geometry import freedom, has_vacuum
from matloop.store.keys import Json

FUNCTIONALS = {"pbe": "PBE", "pbesol": "PBESOL", "hse06": "HSE", "pbe0": "PBE0"}
D3_VERSIONS = {"d3": 3, "d3bj": 4}
MAX_SPECIES = 10
TIGHT_SHELLS = {"Cr", "Mn", "Fe", "Co", "Ni", "Cu"}
"""Their stress converges late: copper's is still 0.2 GPa off at 1e-9 Ry per atom."""
WIDE_GAP = 1.5
"""eV. Over seven times the widest smearing of a protocol."""


@dataclass(frozen=True)
class Setup:
    """What all the steps of one request share."""

    config: EspressoConfig
    method: Json
    pseudos: dict[str, Pseudo]

    def electrons(self, atoms: Atoms) -> float:
        charge = self.config.settings.get("system", {}).get("tot_charge", 0)
        return sum(self.pseudos[symbol].valence for symbol in atoms.symbols) - float(charge)


def namelists(setup: Setup, step: Step) -> dict[str, Json]:
    """The protocol, then the user's settings, then the repairs."""
    config, atoms = setup.config, step.atoms
    hybrid = config.hybrid and not step.semilocal
    calculation = "vc-relax" if step.kind == "relax" and step.cell != "fixed" else step.kind
    # pw.x has no exact-exchange forces for ultrasoft or PAW files.
    forces = step.kind != "bands" and (
        not hybrid or all(pseudo.norm_conserving for pseudo in setup.pseudos.values())
    )
    vacuum = has_vacuum(atoms)
    # The stress costs two or three SCF iterations, and far more with exact exchange.
    idle_stress = step.cell == "fixed" and (vacuum or hybrid or step.slack > 1 or step.draft)
    groups: dict[str, Json] = {
        "control": {
            "calculation": calculation,
            "outdir": "out",
            "pseudo_dir": str(next(iter(setup.pseudos.values())).path.parent),
            "tprnfor": forces,
            "tstress": forces and not idle_stress,
        },
        "system": _system(setup, step, hybrid),
        "electrons": {
            "conv_thr": _threshold(setup, step) * len(atoms) * step.slack,
            "mixing_beta": 0.4 if vacuum or step.magnetic else 0.7,
            "mixing_mode": "local-TF" if vacuum else "plain",
            "electron_maxstep": 80,
        },
    }
    if step.kind == "bands":
        groups["electrons"]["diago_thr_init"] = 1e-6  # Ry: levels to well under a meV
    if step.kind == "relax":
        groups["control"] |= {
            "nstep": 100,
            "forc_conv_thr": config.precision.fmax * BOHR / RYDBERG,
            "etot_conv_thr": setup.method["etot_conv_thr"] * len(atoms),
        }
        groups["ions"] = {}
    if calculation == "vc-relax":
        groups["cell"] = {"press_conv_thr": 10 * config.precision.stress_max}  # kbar
    for changes in (cast(Json, config.settings), step.repairs):
        for name, group in groups.items():
            group |= changes.get(name, {})
    if step.semilocal:
        groups["system"].pop("exx_fraction", None)
    if step.kind == "bands":  # a fixed density needs no occupations, and a path allows none
        groups["system"].pop("tot_magnetization", None)
        bands = max(groups["system"]["nbnd"], count_bands(setup, step))
        groups["system"] |= {"occupations": "smearing", "nbnd": bands}
    return groups


def _threshold(setup: Setup, step: Step) -> float:
    """Ry per atom. pw.x's own optimiser tightens it near a minimum, and so must a guided step."""
    steers_cell = step.kind == "scf" and step.cell != "fixed"
    struggles = "mixing_beta" in step.repairs.get("electrons", {})
    if steers_cell and TIGHT_SHELLS & set(step.atoms.symbols) and not struggles:
        return 1e-11
    return setup.method["conv_thr"]


def _system(setup: Setup, step: Step, hybrid: bool) -> Json:
    config, atoms = setup.config, step.atoms
    kinds = list(dict.fromkeys(species(atoms)))
    system: Json = {"ibrav": 0, "nat": len(atoms), "ntyp": len(kinds)}
    system |= {key: setup.method[key] for key in ("ecutwfc", "ecutrho", "degauss")}
    if step.draft:  # the augmentation charges' finest detail is dear, and moves little
        system["ecutrho"] = max(4 * system["ecutwfc"], system["ecutrho"] / 2)
    # Cold smearing can overfill a band, and then puts a semiconductor's Fermi level inside it.
    system |= {"occupations": "smearing", "smearing": "gaussian", "nbnd": count_bands(setup, step)}
    system["input_dft"] = FUNCTIONALS["pbe" if config.hybrid and not hybrid else config.functional]
    if hybrid:
        system |= {f"nqx{axis}": n for axis, n in enumerate(exchange_mesh(step), 1)}
    if not step.symmetry:
        system["nosym"] = True
    if config.dispersion != "none":
        system |= {"vdw_corr": "dft-d3", "dftd3_version": D3_VERSIONS[config.dispersion]}
        system["dftd3_threebody"] = False  # as in VASP, and in the fit of D3's parameters
    if spinors(config, atoms):
        system |= {"noncolin": True, "lspinorb": config.spin_orbit}
    elif step.magnetic:
        system["nspin"] = 2
    if step.magnetic:
        for index, (symbol, moment, _) in enumerate(kinds, 1):
            size = moment[0] if len(moment) == 1 else np.linalg.norm(moment)
            # Always a fraction below 1: since 7.3, a single 1 turns every value into a moment.
            fraction = np.clip(size / setup.pseudos[symbol].valence, -0.99, 0.99)
            system[f"starting_magnetization({index})"] = float(fraction)
            if len(moment) == 3 and size:
                system[f"angle1({index})"] = float(np.degrees(np.arccos(moment[2] / size)))
                system[f"angle2({index})"] = float(np.degrees(np.arctan2(moment[1], moment[0])))
    return system


def spinors(config: EspressoConfig, atoms: Atoms) -> bool:
    return config.spin_orbit or atoms.get_initial_magnetic_moments().ndim == 2


def count_bands(setup: Setup, step: Step) -> int:
    """Room for the majority spin and for the smearing's tail, unless that ends within a gap."""
    moment = np.abs(step.atoms.get_initial_magnetic_moments().sum(axis=0)).max()
    filled = ceil((setup.electrons(step.atoms) + moment) / 2)
    empty = max(4, ceil(0.2 * filled))
    if step.kind == "bands" and not moment:
        empty = 3
    elif step.gap > WIDE_GAP and not step.magnetic:
        empty = 2
    return (filled + empty) * (2 if spinors(setup.config, step.atoms) else 1)


def exchange_mesh(step: Step) -> list[int]:
    """Half the k-mesh where that is fine enough: at 1/Å, silicon's HSE gap is 0.4 eV too wide."""
    lengths = 2 * np.pi * step.atoms.cell.reciprocal().lengths()
    return [
        n // 2 if n % 2 == 0 and length / (n // 2) < 0.51 else n
        for n, length in zip(step.mesh, lengths, strict=True)
    ]


def species(atoms: Atoms) -> list[tuple[str, tuple[float, ...], tuple[float, ...]]]:
    """Atoms that differ in moment or freedom are different species, or symmetry would tie them."""
    free = list(map(tuple, freedom(atoms).reshape(-1, 9).round(3) + 0.0))
    for grain in (0.1, 0.5, 1, 2, 4):  # μB
        exact = atoms.get_initial_magnetic_moments().reshape(len(atoms), -1)
        moments = (exact / grain).round() * grain + 0.0
        kinds = list(zip(atoms.symbols, map(tuple, moments), free, strict=True))
        if len(set(kinds)) <= MAX_SPECIES:
            break
    return kinds
