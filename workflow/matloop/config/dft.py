"""Settings that every DFT code shares."""

from typing import Any, Literal, NamedTuple

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from matloop.config.oracle import RelaxingConfig

Ionic = Literal["guided", "native", "none"]


class Precision(NamedTuple):
    """What a protocol means in either code. Reciprocal lengths include 2π."""

    kspacing: float  # 1/Å
    path_spacing: float  # 1/Å
    fmax: float  # eV/Å
    stress_max: float  # GPa


PROTOCOLS = {
    "fast": Precision(0.30, 0.25, 0.025, 0.05),
    "balanced": Precision(0.15, 0.10, 0.010, 0.05),
    "stringent": Precision(0.10, 0.05, 0.002, 0.02),
    # VASP only. The Materials Project's static runs have 100 k-points per Å⁻³.
    "mp": Precision(0.22, 0.10, 0.02, 0.05),
}


class DftConfig(RelaxingConfig):
    """An oracle that runs a plane-wave DFT code."""

    protocol: Literal["fast", "balanced", "stringent"] = "balanced"
    """Sets the k-mesh, smearing and thresholds. Each can be overridden by its own key."""
    functional: Literal["pbe", "pbesol", "hse06", "pbe0"] = "pbe"
    """The exchange-correlation functional."""
    hubbard_u: dict[str, PositiveFloat] = Field(default_factory=dict)
    """Dudarev's U in eV for each element, on its d shell (f for lanthanides and actinides)."""
    dispersion: Literal["none", "d3", "d3bj"] = "none"
    """Grimme's D3 correction, with zero or Becke-Johnson damping."""
    spin_orbit: bool = False
    """Include spin-orbit coupling."""
    magnetic: bool | Literal["auto"] = "auto"
    """Spin polarisation. `auto`: if the structure has moments or an element that may carry one."""
    moments: dict[str, float] = Field(default_factory=dict)
    """The starting moment in μB for each element. A structure's own moments come first."""
    ionic: Ionic = "native"
    """Who moves the atoms: matloop with an MLIP's curvature, the code's optimiser, or nobody."""
    geometry: str | None = None
    """Do a single point on the structure that this other oracle relaxed.

    Unless `ionic` is set, hybrids and spin-orbit do so on the relaxing oracle before them.
    """
    kspacing: PositiveFloat | None = None
    """The largest distance between k-points, in 1/Å with 2π included (0.30, 0.15 or 0.10)."""
    kmesh: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    """One Γ-centred mesh for every primitive cell, in place of `kspacing`."""
    path_spacing: PositiveFloat | None = None
    """The first step of the band-edge search along symmetry lines, in 1/Å (0.25, 0.10 or 0.05)."""
    fmax: PositiveFloat | None = None
    """The largest force component left by a relaxation, in eV/Å (0.025, 0.010 or 0.002)."""
    stress_max: PositiveFloat | None = None
    """The largest stress component left by a relaxation, in GPa (0.05, 0.05 or 0.02)."""

    @model_validator(mode="after")
    def _consistent(self) -> "DftConfig":
        if self.kmesh and self.kspacing:
            raise ValueError("give kmesh or kspacing, not both")
        if self.geometry and "ionic" in self.model_fields_set and self.ionic != "none":
            raise ValueError(f"'geometry' is a single point: remove it or 'ionic: {self.ionic}'")
        if self.geometry == self.name:
            raise ValueError("'geometry' must name another oracle")
        return self

    @property
    def hybrid(self) -> bool:
        return self.functional in ("hse06", "pbe0")

    @property
    def guided(self) -> bool:
        return self.ionic == "guided"

    @property
    def borrows_geometry(self) -> bool:
        """Whether this is a single point on `geometry`, or else on the oracle before it."""
        dear = self.hybrid or self.spin_orbit
        return self.geometry is not None or (dear and "ionic" not in self.model_fields_set)

    @property
    def precision(self) -> Precision:
        """The protocol with the user's overrides."""
        given: dict[str, Any] = {name: getattr(self, name) for name in Precision._fields}
        return PROTOCOLS[self.protocol]._replace(**{k: v for k, v in given.items() if v})
