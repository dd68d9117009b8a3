"""The VASP oracle's settings."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    StrictBool,
    StringConstraints,
    field_validator,
    model_validator,
)

from matloop.config.base import InputPath
from matloop.config.dft import DftConfig

RESERVED = {
    "functional": ("LHFCALC",),
    "hubbard_u": ("LDAU", "LDAUL", "LDAUU", "LDAUJ"),
    "spin_orbit": ("LSORBIT", "LNONCOLLINEAR"),
    "magnetic": ("ISPIN",),
    "moments": ("MAGMOM",),
    "cell": ("ISIF",),
    "fmax": ("EDIFFG",),
    "kspacing": ("KSPACING", "KGAMMA"),
    "encut": ("ENCUT", "ENMAX"),
}
"""Tags that the rest of matloop has to know about, under the key that sets each."""

RESTART_TAGS = ("ISTART", "ICHARG", "LCHARG", "IMAGES")
METHOD_TAGS = ("GGA", "METAGGA", "XC", "AEXX", "HFSCREEN", "IVDW", "LUSE_VDW", "LDAUTYPE", "LASPH")
"""Overrides that change the level of theory, and so are named beside every number."""

Word = Annotated[str, StringConstraints(pattern=r"^\w[\w.]*$")]
Value = StrictBool | int | float | Annotated[str, StringConstraints(pattern=r"^[\w .*+-]+$")]


class VaspConfig(DftConfig):
    """VASP 5.4 or later, with your own licence and POTCAR files."""

    kind: Literal["vasp"] = "vasp"
    protocol: Literal["fast", "balanced", "stringent", "mp"] = "balanced"  # type: ignore[assignment]
    """Sets the cutoff, mesh, smearing and thresholds. `mp` is the Materials Project's GGA(+U)."""
    executable: str = Field(
        default_factory=lambda data: "vasp_ncl" if data.get("spin_orbit") else "vasp_std"
    )
    """The program's name or path. The default is `vasp_std`, or `vasp_ncl` with spin-orbit."""
    pseudo_dir: InputPath | None = None
    """A folder of `Fe_pv/POTCAR` or `POTCAR.Fe_pv` files, gzipped or not.

    The default is looked for under `$VASP_PP_PATH`, then under `$PMG_VASP_PSP_DIR`.
    """
    pseudopotentials: dict[Word, Word] = Field(default_factory=dict)
    """The POTCAR for an element in place of pymatgen's choice, such as `{Ti: Ti_sv}`."""
    encut: PositiveFloat | None = None
    """The cutoff in eV: 520, or 680 for `stringent`, or a POTCAR's ENMAX if that is higher."""
    incar: dict[Word, Value | list[Value] | None] = Field(default_factory=dict)
    """INCAR tags to set, or with `null` to leave out. No repair changes them."""

    @field_validator("incar")
    @classmethod
    def _free_tags(cls, given: dict[str, Any]) -> dict[str, Any]:
        incar = {tag.upper(): _typed(value) for tag, value in given.items()}
        if len(incar) < len(given):
            raise ValueError("a tag is given twice, in different cases")
        for key, tags in RESERVED.items():
            for tag in incar.keys() & tags:
                raise ValueError(f"set {tag} through the oracle's '{key}'")
        for tag in incar.keys() & RESTART_TAGS:
            raise ValueError(f"remove {tag}: matloop passes densities from one run to the next")
        if incar.get("IBRION", 2) not in (1, 2, 3) or incar.get("NSW", 1) in (0, None):
            raise ValueError("IBRION and NSW are for relaxations: use 'ionic: none' to have none")
        return incar

    @model_validator(mode="after")
    def _on_mp_scale(self) -> Self:
        keys = (
            "functional",
            "hubbard_u",
            "dispersion",
            "spin_orbit",
            "magnetic",
            "encut",
            "pseudopotentials",
        )
        fields = type(self).model_fields
        changed = [
            key
            for key in keys
            if getattr(self, key) != fields[key].get_default(call_default_factory=True)
        ]
        changed += [tag for tag in (*METHOD_TAGS, "NELECT", "PSTRESS") if tag in self.incar]
        if self.protocol == "mp" and changed:
            raise ValueError(
                f"{changed[0]} would take 'protocol: mp' off the Materials Project's energy scale: "
                "remove it, or use 'protocol: balanced'"
            )
        return self


def _typed(value: Any) -> Any:
    """YAML reads 1e-8 and .TRUE. as text, which would give the same setting another key."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?[\d.]*\d\.?e[+-]?\d+", value.lower()):
        return float(value)
    return {".true.": True, ".false.": False}.get(value.lower(), value)
