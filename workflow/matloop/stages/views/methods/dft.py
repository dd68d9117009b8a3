"""A DFT code's settings, as the provenance of its cached calculations has them."""

import re

from matloop.oracles.espresso import pseudos
from matloop.oracles.protocol import Oracle
from matloop.oracles.vasp.level import smearing
from matloop.report.citations import Paragraph
from matloop.report.words import counted, listed, span
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.stages.views.methods import relaxation
from matloop.store.keys import Json
from matloop.store.ledger import Entry


def describe(text: Paragraph, campaign: Campaign, member: Member, done: list[Entry]) -> None:
    oracle, config = member.oracle, member.oracle.config
    addresses = dict.fromkeys(key for e in done for key in (*e.calculations, *e.references))
    found = [result.provenance for key in addresses if (result := campaign.cache.get(key))]
    runs = [run for run in found if "version" in run and not run.get("imported")]
    name, papers, basis = CODES[config.kind]
    versions = listed(sorted({run["version"] for run in found if run.get("version")}))
    code = f"{name} {versions}".strip()
    text.add(
        f"Density functional theory at the level {_level(text, oracle, found)} was applied to "
        f"{counted(len(done), 'candidate')} with {code}{text.cite(*papers)}."
    )
    if runs:
        mesh = f"meshes of k-points at most {config.precision.kspacing:g} Å⁻¹ apart (2π included)"
        if config.kmesh:
            mesh = "{}×{}×{} meshes of k-points".format(*config.kmesh)
        text.add(f"It used {listed([*basis(text, oracle, runs), f'Γ-centred {mesh}'])}.")
        relaxation.by_dft(text, campaign, member, done, runs)
    if any("starting_moments" in run for run in runs):
        text.add("Magnetic cells were spin-polarised, from one starting order each.")
    if repaired := sum(bool(run.get("repaired_settings")) for run in found):
        text.add(f"Automatic repairs changed settings in {counted(repaired, 'calculation')}.")
    if any(run.get("imported") for run in found):
        text.add("Imported runs were checked for the same functional, potentials and cutoffs.")
    if absent := len(addresses) - len(found):
        text.add(f"[The cache lacks {counted(absent, 'calculation')}, which this leaves out.]")


def _level(text: Paragraph, oracle: Oracle, runs: list[Json]) -> str:
    config = oracle.config
    if config.protocol == "mp":
        values = {element: u for run in runs for element, u in run.get("hubbards", {}).items()}
        level = f"PBE{text.cite('pbe')}, with the Materials Project's settings{text.cite('mp')}"
        if values:
            us = ", ".join(f"{element} {u:g} eV" for element, u in sorted(values.items()))
            level += f" and its U{text.cite('dudarev')} in oxides and fluorides ({us})"
        return f"{level},"
    # Only `describe` names a functional that was set through the code's own keywords.
    level = re.sub(r"^\S+ |, \w+ protocol.*", "", oracle.describe())
    papers = [config.functional] * bool(re.match(rf"(?i){config.functional}\b", level))
    papers += ["dudarev"] * bool(config.hubbard_u)
    papers += {"none": [], "d3": ["d3"], "d3bj": ["d3", "d3bj"]}[config.dispersion]
    return level + text.cite(*papers)


def _espresso(text: Paragraph, oracle: Oracle, runs: list[Json]) -> list[str]:
    config, systems = oracle.config, [run["settings"]["system"] for run in runs]
    files = {element: name for run in runs for element, name in run["pseudopotentials"].items()}
    if {pseudos.find(config, e).md5 for e in files} <= pseudos.published_cutoffs(config).keys():
        parts = [f"pseudopotentials from the SSSP library{text.cite('sssp')}"]
    else:
        parts = [f"the pseudopotentials {listed(sorted(files.values()))}"]
    waves, density = (span(system[key] for system in systems) for key in ("ecutwfc", "ecutrho"))
    parts.append(f"cutoffs of {waves} Ry for the wavefunctions and {density} Ry for the density")
    parts += dict.fromkeys(
        f"{system['smearing'].replace('gaussian', 'Gaussian')} smearing of {system['degauss']:g} Ry"
        if system["occupations"] == "smearing"
        else f"{system['occupations']} occupations"
        for system in systems
    )
    given = {key: value for group in config.settings.values() for key, value in group.items()}
    return parts + _overrides(given, ("input_dft", "occupations", "smearing", "degauss"))


def _vasp(text: Paragraph, oracle: Oracle, runs: list[Json]) -> list[str]:
    titles = {title.removeprefix("PAW_PBE ") for run in runs for title in run["potcar_symbols"]}
    smearings = dict.fromkeys(smearing(run["incar"]) for run in runs)
    return [
        f"the PAW potentials{text.cite('paw')} {listed(sorted(titles))}",
        f"a cutoff of {span(run['incar']['ENCUT'] for run in runs)} eV",
        *(f"{kind} smearing of {width:g} eV" if width else kind for kind, width in smearings),
        *_overrides(oracle.config.incar, ("ISMEAR", "SIGMA")),
    ]


def _overrides(given: Json, said: tuple[str, ...]) -> list[str]:
    pairs = ((key, "its default" if value is None else value) for key, value in given.items())
    return [f"{key} = {value}" for key, value in pairs if key not in said]


CODES = {
    "espresso": ("Quantum ESPRESSO", ("espresso-2009", "espresso-2017"), _espresso),
    "vasp": ("VASP", ("vasp",), _vasp),
}
