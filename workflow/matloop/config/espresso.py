"""Settings of Quantum ESPRESSO's pw.x."""

import re
from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from matloop.config.base import InputPath
from matloop.config.dft import DftConfig, Ionic

Namelist = Literal["control", "system", "electrons", "ions", "cell"]
Settings = dict[Namelist, dict[str, bool | int | float | str]]

# Keywords that decide more than pw.x's input, each with the key that sets it.
HAS_OWN_KEY = {
    "ecutwfc": "ecutwfc",
    "ecutrho": "ecutrho",
    "pseudo_dir": "pseudo_dir",
    "nspin": "magnetic",
    "starting_magnetization": "moments",
    "noncolin": "spin_orbit",
    "lspinorb": "spin_orbit",
    "lda_plus_u": "hubbard_u",
    "hubbard_u": "hubbard_u",
    "calculation": "ionic",
    "cell_dofree": "cell",
    "forc_conv_thr": "fmax",
    "press_conv_thr": "stress_max",
}
RESERVED = {"prefix", "outdir", "wfcdir", "restart_mode", "max_seconds", "disk_io", "ibrav", "nat"}
RESERVED |= {"ntyp", "celldm", "tprnfor", "tstress", "press", "scf_must_converge"}


class EspressoConfig(DftConfig):
    """pw.x, version 7.1 or later."""

    kind: Literal["espresso"] = "espresso"
    ionic: Ionic = "guided"
    """Who moves the atoms: matloop with an MLIP's curvature, pw.x's own BFGS, or nobody.

    Unless it is set, `settings` for pw.x's optimiser mean `native`.
    """
    executable: str = "pw.x"
    """The program's name on PATH, or its absolute path."""
    pseudo_dir: InputPath | None = None
    """A folder with one UPF file for each element. The default is `$ESPRESSO_PSEUDO`."""
    pseudopotentials: dict[str, str] = Field(default_factory=dict)
    """The file in that folder for an element, where there are several."""
    cutoffs: dict[str, tuple[PositiveFloat, PositiveFloat]] = Field(default_factory=dict)
    """`[ecutwfc, ecutrho]` in Ry for an element, in place of SSSP's table or the file's header."""
    ecutwfc: PositiveFloat | None = None
    """The wavefunction cutoff in Ry. The default is the largest among a candidate's elements."""
    ecutrho: PositiveFloat | None = None
    """The density cutoff in Ry. With `ecutwfc` alone, it keeps the recommended ratio."""
    settings: Settings = Field(default_factory=dict)
    """Any other pw.x keyword, by namelist: `{system: {degauss: 0.01}}`."""

    @property
    def guided(self) -> bool:
        control = self.settings.get("control", {}).keys() & {"nstep", "etot_conv_thr"}
        tuned = control or self.settings.get("ions") or self.settings.get("cell")
        return super().guided and ("ionic" in self.model_fields_set or not tuned)

    @field_validator("settings")
    @classmethod
    def _plain_keywords(cls, settings: Settings) -> Settings:
        for keyword, value in (item for group in settings.values() for item in group.items()):
            if not (match := re.fullmatch(r"([a-z]\w*)(\([\d,]+\))?", keyword.lower())):
                raise ValueError(f"'{keyword}' is not a pw.x keyword")
            if match[1] in HAS_OWN_KEY:
                raise ValueError(f"set '{keyword}' with the oracle's key '{HAS_OWN_KEY[match[1]]}'")
            if match[1] in RESERVED:
                raise ValueError(f"matloop must set '{keyword}' itself: remove it")
            if isinstance(value, str) and not re.fullmatch(r"[\w .+-]+", value):
                raise ValueError(f"'{keyword}' cannot be {value!r}")
            if match[1] == "input_dft" and re.search("hse|0|b3|x3|gau|hf|ah", str(value).lower()):
                raise ValueError("choose a hybrid with the oracle's key 'functional'")
        return {
            name: {keyword.lower(): _typed(value) for keyword, value in group.items()}
            for name, group in settings.items()
        }


def _typed(value: bool | int | float | str) -> bool | int | float | str:
    """YAML reads 1e-8, 1.0d-8 and .true. as text, which pw.x would not accept in quotes."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)[ed][+-]?\d+", value.lower()):
        return float(value.lower().replace("d", "e"))
    return {".true.": True, ".false.": False}.get(value.lower(), value)
