"""The energy of an adsorbate on a slab's best site."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import numpy as np
from ase import Atoms

from matloop.config.base import suggest
from matloop.config.properties import AdsorptionConfig
from matloop.errors import InputError
from matloop.oracles.geometry import has_vacuum
from matloop.oracles.protocol import Oracle
from matloop.properties.calculator import Calculator, Failed
from matloop.properties.phase import Phase
from matloop.properties.recipe import Subject
from matloop.properties.references import boxed, gas
from matloop.properties.scale import needs_corrections
from matloop.properties.surface import Surface, mishap, site_name

ADSORBATES: dict[str, tuple[str, list, dict[str, float]]] = {
    "H": ("H", [], {"H2": 0.5}),
    "O": ("O", [], {"O2": 0.5}),
    "N": ("N", [], {"N2": 0.5}),
    "OH": ("OH", [(0.85, 0.1, 0.48)], {"H2O": 1, "H2": -0.5}),
    "OOH": ("OOH", [(1.2, 0.1, 0.8), (1.3, 1.05, 0.95)], {"H2O": 2, "H2": -1.5}),
    "CO": ("CO", [(0, 0, 1.16)], {"CO": 1}),
    "NO": ("NO", [(0.3, 0.05, 1.15)], {"NO": 1}),
    "N2": ("NN", [(0, 0, 1.13)], {"N2": 1}),
    "H2O": ("OHH", [(0.58, 0.77, 0.12), (0.58, -0.77, 0.12)], {"H2O": 1}),
    "NH3": ("NHHH", [(0.95, 0, 0.37), (-0.475, 0.823, 0.37), (-0.475, -0.823, 0.37)], {"NH3": 1}),
}
"""The atoms, where all but the binding one start (Å), and the gases that they come from."""
MAX_SITES = 200


def adsorption_energy(config: AdsorptionConfig, subject: Subject, calculator: Calculator) -> float:
    """eV for one adsorbate in the slab's cell, negative if it binds."""
    slab, (adsorbate, gases) = subject.structure, _chemistry(config)
    surface = Surface.of(slab)
    sites = surface.sites()
    if len(sites) > MAX_SITES:
        raise Failed(f"the slab has {len(sites)} distinct sites, and the limit is {MAX_SITES}")
    covered = [slab + surface.placed(adsorbate, site) for site in sites]
    if not all(map(has_vacuum, covered)):
        raise Failed("the adsorbate leaves under 6 Å of vacuum: make the slab's cell longer")
    calculator = calculator.including(_elements(gases))
    clean = calculator.relax(slab)
    molecules = [(calculator.reference(phase), amount) for phase, amount in gases]
    trials = [calculator.relax(structure) for structure in covered]
    apart = clean["energy"] + sum(amount * molecule["energy"] for molecule, amount in molecules)

    adsorbed, mishaps = [], Counter[str]()
    for trial in trials:
        try:
            what = mishap(adsorbate, clean.structure, trial.structure)
        except Failed:
            what = "did not relax"
        if what:
            mishaps[what] += 1
        else:
            adsorbed.append(trial)
    flags = ", ".join(f"{what} from {n} of {len(trials)} sites" for what, n in mishaps.items())
    if not adsorbed:
        raise Failed(f"the adsorbate {flags}")
    best = min(adsorbed, key=lambda trial: trial["energy"])
    subject.notes["adsorption_site"] = site_name(best.structure, len(slab))
    if flags:
        subject.notes["adsorption_flags"] = flags
    return best["energy"] - apart


def check(config: AdsorptionConfig, oracle: Oracle, elements: Collection[str]) -> None:
    own = _elements(_chemistry(config)[1])
    if needs_corrections(oracle):
        raise InputError(
            "adsorption_energy: 'protocol: mp' switches U on when a cell gains O or F, and its "
            "corrections are for bulk phases. Use 'protocol: balanced'."
        )
    oracle.method(own, own)  # raises if it lacks a pseudopotential


def _elements(gases: list[tuple[Phase, float]]) -> list[str]:
    return sorted({symbol for phase, _ in gases for symbol in phase.structure.symbols})


def _chemistry(config: AdsorptionConfig) -> tuple[Atoms, list[tuple[Phase, float]]]:
    return _balanced(config.adsorbate, tuple(config.gases.items()))


@lru_cache(maxsize=8)
def _balanced(
    source: Path | str, given: tuple[tuple[str, float], ...]
) -> tuple[Atoms, list[tuple[Phase, float]]]:
    """The adsorbate, and how much of each gas makes one."""
    from ase.collections import g2

    if isinstance(source, Path):
        adsorbate, amounts = _read(source), dict(given)
        if not amounts and (len(adsorbate) == 1 or adsorbate.numbers.sum() % 2):
            raise InputError(
                f"properties.adsorption: {source} is a radical. "
                "Say which molecules it comes from, as in gases: {CH4: 1, H2: -0.5}"
            )
        if not amounts:
            return adsorbate, [(Phase(boxed(adsorbate)), 1.0)]
    else:
        symbols, others, usual = ADSORBATES[source]
        adsorbate, amounts = Atoms(symbols, [(0, 0, 0), *others]), dict(given) or usual
    molecules = [name for name in g2.names if len(g2[name]) > 1]
    for name in amounts.keys() - molecules:
        raise InputError(f"properties.adsorption.gases: no '{name}': {suggest(name, molecules)}")
    gases = [(gas(name), amount) for name, amount in amounts.items()]
    supplied = sum(n * np.bincount(phase.structure.numbers, minlength=119) for phase, n in gases)
    if not np.allclose(supplied, np.bincount(adsorbate.numbers, minlength=119), atol=1e-3):
        formula = adsorbate.get_chemical_formula()
        raise InputError(f"properties.adsorption.gases: their atoms do not add up to {formula}")
    return adsorbate, gases


def _read(path: Path) -> Atoms:
    from ase.io import read  # slow to import

    try:
        molecule = read(path, format="extxyz", do_not_split_by_at_sign=True)
    except (OSError, KeyError, ValueError, StopIteration) as error:
        raise InputError(f"properties.adsorption: {path} is not an XYZ file: {error!r}") from error
    return Atoms(molecule.numbers, molecule.positions)
