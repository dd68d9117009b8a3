"""The names of the prototypes and of their sites."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from matloop.config.base import suggest
from matloop.config.elements import ELEMENTS, MOLECULES, SYMBOL

SITES = {
    "perovskite": ("A", "B", "X"),
    "tilted_perovskite": ("A", "B", "X"),
    "double_perovskite": ("A1", "A2", "B1", "B2", "X"),
    "rock_salt": ("A", "X"),
    "zinc_blende": ("A", "X"),
    "wurtzite": ("A", "X"),
    "spinel": ("A", "B", "X"),
    "half_heusler": ("X", "Y", "Z"),
    "full_heusler": ("X", "Y", "Z"),
}
CAGES = ("A", "A1", "A2")
"""The sites of a perovskite that have room for a molecule."""


def prototype_name(text: str) -> str | None:
    """The prototype that is meant, whatever its letter case, spaces and hyphens."""
    squeezed = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name in SITES if name.replace("_", "") == squeezed), None)


def site_sources(prototype: str, given: Iterable[str]) -> dict[str, str]:
    """For each site of the prototype, the name under which the config fills it."""
    given, sites = list(given), SITES[prototype]
    if prototype == "double_perovskite":
        aliases = {"A": "A1", "B": "B1", "A'": "A2", "B'": "B2"}
    elif prototype.endswith("heusler"):
        third = "C" if "C" in given else "X"
        aliases = {"A": "X", "B": "Y", third: "Z"} if "A" in given else {}
    else:
        aliases = {"B": "X"} if len(sites) == 2 else {}
    sources: dict[str, str] = {}
    for name in given:
        site = aliases.get(name, name)
        if site not in sites:
            raise ValueError(f"{prototype} has no site '{name}': {suggest(name, sites)}")
        if site in sources:
            raise ValueError(f"site {site} is given twice")
        sources[site] = name
    for twin in ("A", "B"):
        if f"{twin}1" in sources:
            sources.setdefault(f"{twin}2", sources[f"{twin}1"])
    if missing := [site for site in sites if site not in sources]:
        raise ValueError(f"nothing sits on site {missing[0]} of {prototype}: add it to sites")
    return {site: sources[site] for site in sites}


def check_room(prototype: Path | str | None, site: str, occupant: str) -> None:
    """Refuse a molecule on a site that is meant for an atom."""
    if isinstance(prototype, Path) or (str(prototype).endswith("perovskite") and site in CAGES):
        return
    for symbol in re.findall(SYMBOL, occupant):
        if symbol in MOLECULES:
            raise ValueError(f"{symbol} fits only the A site of a perovskite, not site {site}")


def check_sites(
    prototype: Path | str | None, sites: Mapping[str, Iterable[str]], columns: Iterable[str]
) -> None:
    names = [*sites, *columns]
    if isinstance(prototype, str):
        for site, name in site_sources(prototype, names).items():
            for occupant in sites.get(name, ()):
                check_room(prototype, site, occupant)
    elif not names or set(names) - set(ELEMENTS) or len(set(names)) < len(names):
        raise ValueError(
            "a structure's sites are named by their elements, once each, as in "
            "sites: {Fe: [Fe, Mn, Co]}"
        )
