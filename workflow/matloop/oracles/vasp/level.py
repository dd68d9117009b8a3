"""The level of theory that a finished run really used."""

import numpy as np

from matloop.oracles.vasp.record import Record, element
from matloop.store.keys import Json

SEMILOCAL = {"PE": "pbe", "PS": "pbesol"}
DISPERSION = {0: "none", 11: "d3", 12: "d3bj"}
SMEARINGS = {-5: "tetrahedra", -4: "linear tetrahedra", -1: "Fermi-Dirac", 0: "Gaussian"}


def functional(record: Record) -> str:
    """By its name in the config, or else spelled out in tags."""
    tags = record.tags
    # Without a GGA tag, VASP uses the functional that the POTCARs were made for.
    made_for = "PE" if record.titles[0].startswith("PAW_PBE") else record.titles[0].split()[0]
    gga = tags["GGA"] if tags.get("GGA") not in (None, "--") else made_for
    if tags.get("METAGGA") not in (None, False, "--", "NONE"):
        gga = tags["METAGGA"]
    name = SEMILOCAL.get(gga, str(gga)) + "+vdW-DF" * bool(tags.get("LUSE_VDW"))
    if not tags.get("LHFCALC"):
        return name
    share, screening = tags["AEXX"], tags.get("HFSCREEN", 0)
    named = {("pbe", 0.25, 0.2): "hse06", ("pbe", 0.25, 0): "pbe0"}
    return named.get((name, share, screening), f"{name} with AEXX {share}, HFSCREEN {screening}")


def hubbard_u(record: Record) -> dict[str, float]:
    """U - J in eV, for the elements that have one."""
    tags = record.tags
    if not tags.get("LDAU"):
        return {}
    shells, us, js = (np.atleast_1d(tags.get(tag) or 0) for tag in ("LDAUL", "LDAUU", "LDAUJ"))
    js = np.resize(js, len(us))
    return {
        element(title): round(float(u - j), 4)
        for title, shell, u, j in zip(record.titles, shells, us, js, strict=False)
        if shell >= 0 and u != j
    }


def dispersion(record: Record) -> str:
    scheme = record.tags.get("IVDW") or int(bool(record.tags.get("LVDW")))
    return DISPERSION.get(scheme, f"IVDW {scheme}")


def smearing(tags: Json) -> tuple[str, float]:
    """Its kind, and its width in eV."""
    order = tags.get("ISMEAR", 1)
    width = tags.get("SIGMA", 0.2) if order > -2 else 0
    return SMEARINGS.get(order, f"Methfessel-Paxton {order}"), width


def provenance(record: Record) -> Json:
    """The last three keys are the parameters that pymatgen's compatibility schemes read."""
    if not record.titles:
        return {"code": "vasp", "version": record.version}
    hubbards = hubbard_u(record)
    parts = [functional(record).replace("pbesol", "PBEsol"), dispersion(record)]
    parts = ["GGA" if part == "pbe" else part for part in parts if part != "none"]
    parts += ["U"] * bool(hubbards) + ["SOC"] * bool(record.tags.get("LSORBIT"))
    return {
        "code": "vasp",
        "version": record.version,
        "run_type": "+".join(parts),
        "hubbards": hubbards,
        "potcar_symbols": list(record.titles),
    }
