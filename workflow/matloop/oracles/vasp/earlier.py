"""The settings of a finished VASP run, and those that an oracle would have used."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from matloop.oracles.dft.comparison import Finished, Settings
from matloop.oracles.vasp import level
from matloop.oracles.vasp.incar import DISPERSION, HYBRIDS, SEMILOCAL
from matloop.oracles.vasp.oracle import VaspOracle
from matloop.oracles.vasp.outputs import read_run
from matloop.oracles.vasp.record import Record, element, relaxes

DEFAULTS = {"LASPH": False, "NUPDOWN": -1, "PSTRESS": 0, "EFIELD": 0, "LDIPOL": False}
DEFAULTS |= {"IDIPOL": 0, "I_CONSTRAINED_M": 0, "LSOL": False, "ML_LMLFF": False}
"""Tags that change the energy, and their values unless they are set."""


def read(folder: Path) -> Finished | None:
    if (run := read_run(folder)) is None:
        return None
    record = run.record
    if not (record.titles and record.final):
        return Finished(run.outcome(), False, Settings({}, ("unknown", 0)))
    tags = record.tags
    valence = dict(zip(map(element, record.titles), np.atleast_1d(tags["ZVAL"]), strict=True))
    own = {
        "hubbard_u": level.hubbard_u(record),
        "charge": round(float(sum(valence[s] for s in record.final.symbols) - tags["NELECT"]), 3),
        "self-consistent": tags.get("ICHARG", 0) < 10,
    }
    settings = _settings(record)
    physics = tags | settings.physics | own
    return Finished(run.outcome(), relaxes(tags), Settings(physics, settings.smearing), record.mesh)


def wanted(oracle: VaspOracle, elements: Collection[str]) -> Settings:
    config, method = oracle.config, oracle.method(elements, elements)
    tags = (HYBRIDS | SEMILOCAL)[config.functional] | DISPERSION[config.dispersion]
    tags |= {"LSORBIT": config.spin_orbit} | method["incar"]
    found = {symbol: oracle.potcar(symbol) for symbol in elements}
    titles = tuple(
        p.title if p else f"PAW_PBE {symbol} (not installed)" for symbol, p in found.items()
    )
    settings = _settings(Record(finished=True, tags=tags, titles=titles))
    # The user's other overrides count too, except a threshold: `read` has all of the run's tags.
    folded = ("ISMEAR", "SIGMA", "EDIFF", "GGA", "METAGGA", "IVDW", "AEXX", "HFSCREEN")
    others = {tag: value for tag, value in method["incar"].items() if tag not in folded}
    physics = others | settings.physics
    physics |= {"hubbard_u": method["hubbard_u"], "charge": 0, "self-consistent": True}
    if method["scale"] == "mp":
        del physics["LREAL"]  # the Materials Project's own entries have it either way
    return Settings(physics, settings.smearing)


def _settings(record: Record) -> Settings:
    tags = {tag: value for tag, value in record.tags.items() if value is not None}
    physics = {tag: tags.get(tag, default) for tag, default in DEFAULTS.items()} | {
        "functional": level.functional(record),
        "dispersion": level.dispersion(record),
        "spin_orbit": bool(tags.get("LSORBIT")),
        "pseudopotentials": sorted(set(record.titles)),
        "ENCUT": round(tags.get("ENCUT", 0), 1),
        "PREC": str(tags.get("PREC", "N"))[0].upper(),  # VASP reads the first letter
        "LREAL": bool(tags.get("LREAL")),
        "LDAUTYPE": tags.get("LDAUTYPE", 2) if level.hubbard_u(record) else 2,
    }
    return Settings(physics, level.smearing(tags))
