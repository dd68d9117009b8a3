"""pw.x's files of plane-wave coefficients, in HDF5 or in Fortran records, as it was built."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

WAVEFUNCTION_HEAD = np.dtype([("ik", "i4"), ("k", "3f8"), ("rest", "V16")])


@dataclass(frozen=True, eq=False)
class Waves:
    k: np.ndarray
    """Fractional. Zero for a density."""
    millers: np.ndarray
    coefficients: np.ndarray
    """(row, plane wave). A row is a band, a spinor's component, or a part of the density."""
    half_sphere: bool
    """Only one of G and -G is kept, as in a Γ-only run."""


def read(path: Path) -> Waves:
    density = path.name.startswith("charge")
    if path.suffix == ".hdf5":
        with h5py.File(path) as file:
            millers = file["MillerIndices"]
            lattice = np.array([millers.attrs[f"bg{axis}"] for axis in (1, 2, 3)])
            k, millers = file.attrs.get("xk", np.zeros(3)), millers[()]
            rows = [file[name][()].view(complex) for name in _datasets(file)]
            half = b"T" in bytes(file.attrs["gamma_only"])
    else:
        with _records(path) as file:
            if density:
                (half, _, count), k = file.read_ints(), np.zeros(3)
            else:
                head = file.read_record(WAVEFUNCTION_HEAD)[0]
                k, half = head["k"], np.frombuffer(head["rest"], "i4")[1]
                count = file.read_ints()[3]
            lattice, millers = file.read_reals().reshape(3, 3), file.read_ints().reshape(-1, 3)
            rows = [file.read_record(complex) for _ in range(count)]
    coefficients = np.concatenate(rows).reshape(-1, len(millers))
    return Waves(k @ np.linalg.inv(lattice), millers, coefficients, bool(half))


def write(source: Path, target: Path, waves: Waves) -> None:
    """A file like `source`, with other plane waves."""
    size, millers = len(waves.millers), waves.millers.astype("i4")
    coefficients = np.ascontiguousarray(waves.coefficients)
    if source.suffix == ".hdf5":
        with h5py.File(source) as old, h5py.File(target, "w") as new:
            _copy_attributes(old, new)
            new.attrs.modify("ngm_g" if "ngm_g" in old.attrs else "igwx", size)
            _copy_attributes(
                old["MillerIndices"], new.create_dataset("MillerIndices", data=millers)
            )
            names = _datasets(old)
            for name, rows in zip(names, np.split(coefficients, len(names)), strict=True):
                new[name] = rows.view(float).reshape(*old[name].shape[:-1], -1)
        return
    with _records(source) as old, _records(target, "w") as new:
        if not source.name.startswith("charge"):
            new.write_record(old.read_record("u1"))
        sizes = old.read_ints()
        sizes[1] = size
        rows = coefficients.reshape(sizes[-1], -1)
        for record in (sizes, old.read_reals(), millers, *rows):
            new.write_record(record)


def _records(path: Path, mode: str = "r") -> Any:
    from scipy.io import FortranFile  # slow to import

    return FortranFile(path, mode)


def _datasets(file: h5py.File) -> list[str]:
    """The total density comes first."""
    return sorted(set(file) - {"MillerIndices"}, key=lambda name: (name != "rhotot_g", name))


def _copy_attributes(old: h5py.HLObject, new: h5py.HLObject) -> None:
    for name, value in old.attrs.items():
        new.attrs.create(name, value, dtype=old.attrs.get_id(name).dtype)
