"""Candidates that are points in a space of parameters, such as formulations."""

from typing import Any

import numpy as np
import pandas as pd

from matloop.config.library import LibraryConfig
from matloop.config.parameters import Parameter
from matloop.library.frames import cross, map_distinct
from matloop.library.row_keys import row_keys


def list_points(config: LibraryConfig) -> pd.DataFrame:
    """Every point that meets the linear constraints, or none if the search proposes its own."""
    if config.space:
        return pd.DataFrame(columns=list(config.parameters))
    points = cross({name: _values(parameter) for name, parameter in config.parameters.items()})
    for constraint in config.linear:
        total = sum(points[name] * weight for name, weight in constraint.sum.items())
        low, high = constraint.bounds
        points = points[(total >= low - 1e-9) & (total <= high + 1e-9)]
    return points.reset_index(drop=True)


def _values(parameter: Parameter) -> list:
    if parameter.min is None or parameter.max is None:
        return list(parameter.choices or ())
    return list(range(int(parameter.min), int(parameter.max) + 1))


def describe_points(
    points: pd.DataFrame, config: LibraryConfig
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `table` and the `inputs` of a library of these points."""
    inputs = points[list(config.parameters)].copy()
    labels = [_labels(name, inputs[name], config) for name in config.parameters]
    content = inputs.copy()
    for name, parameter in config.parameters.items():
        if parameter.choices and parameter.choices[0] in config.smiles:
            inputs[f"{name}_smiles"] = content[name] = inputs[name].map(config.smiles)
    keys = row_keys(content)
    ids = list(map(" ".join, zip(*labels, strict=True)))
    if config.space:  # two proposals may differ only in digits that the id drops
        ids = [f"{label} #{key[:4]}" for label, key in zip(ids, keys, strict=True)]
    return pd.DataFrame({"id": ids, "key": keys, "formula": ""}, dtype=object), inputs


def _labels(name: str, values: pd.Series, config: LibraryConfig) -> np.ndarray:
    parameter = config.parameters[name]
    digits = 12 if parameter.choices or parameter.integer else 4

    def label(value: Any) -> str:
        return f"{name}={value:.{digits}g}" if isinstance(value, float) else f"{name}={value}"

    return map_distinct(values, label)
