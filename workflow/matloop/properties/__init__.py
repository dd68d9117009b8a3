"""Properties, as recipes over calculations."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from matloop.config.properties import PropertiesConfig
from matloop.errors import InputError
from matloop.oracles.protocol import Oracle
from matloop.properties import adsorption, basic, cathode, distortion, elasticity, formation, hull
from matloop.properties.calculator import Calculator, Failed
from matloop.properties.custom import as_recipe, read_recipes
from matloop.properties.recipe import Recipe, Subject, is_mlip

__all__ = ["Calculator", "Failed", "Recipe", "Subject", "as_recipe", "load_recipes"]

ALWAYS = ("energy_per_atom", "volume_per_atom", "band_gap")
"""Reported by every oracle that can, whatever the goals."""

ALWAYS_BY_MLIP = ("formation_energy",)
"""Cheap by an MLIP, and of use to the search."""

COLUMNS = ("id", "formula", "round", "oracle", "status", "reason", "cached", "cost", "method")
"""What the results table has beside the properties."""


def load_recipes(config: PropertiesConfig) -> dict[str, Recipe]:
    """Every property that can be a goal, by name."""
    recipes = {
        "energy_per_atom": Recipe(basic.energy_per_atom, "eV/atom"),
        "volume_per_atom": Recipe(basic.volume_per_atom, "Å³/atom"),
        "band_gap": Recipe(basic.band_gap, "eV", ("relax", "band_edges")),
        "magnetisation": Recipe(basic.magnetisation, "μB/atom", accepts=basic.has_moments),
        "formation_energy": Recipe(formation.formation_energy, "eV/atom"),
        "distortion_energy": Recipe(distortion.distortion_energy, "eV/atom", accepts=is_mlip),
        "bulk_modulus": Recipe(elasticity.bulk_modulus, "GPa", ("relax", "strain")),
        "voigt_bulk_modulus": Recipe(elasticity.voigt_bulk_modulus, "GPa", ("relax", "strain")),
        "shear_modulus": Recipe(elasticity.shear_modulus, "GPa", ("relax", "strain")),
        "voltage": _configured(config.cathode, cathode.voltage, cathode.check, "V"),
        "capacity": _configured(config.cathode, cathode.capacity, cathode.check, "mAh/g", tasks=()),
        "energy_above_hull": _configured(
            config.hull or "hull: {entries: FILE} or hull: {structures: FOLDER}",
            hull.energy_above_hull, hull.check, "eV/atom",
        ),
        "adsorption_energy": _configured(
            config.adsorption or "adsorption: {adsorbate: NAME}",
            adsorption.adsorption_energy, adsorption.check, "eV",
        ),
    }  # fmt: skip
    for path in config.recipes:
        for name, recipe in read_recipes(path).items():
            if name in recipes or name in COLUMNS:
                raise InputError(f"{path}: the name '{name}' is taken. Rename the function.")
            recipes[name] = recipe
    return recipes


def _configured(
    options: Any, compute: Callable, check: Callable, unit: str, **fields: Any
) -> Recipe:
    """A recipe with its section of the config, or else with the words that the config lacks."""

    def refuse(oracle: Oracle, elements: Collection[str]) -> None:
        raise InputError(f"{compute.__name__} needs its options: under `properties`, add {options}")

    checked = refuse if isinstance(options, str) else partial(check, options)
    return Recipe(partial(compute, options), unit, check=checked, **fields)
