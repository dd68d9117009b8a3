"""Working on millions of candidates a column at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def cross(lists: dict[str, list]) -> pd.DataFrame:
    """Every combination, with the last column varying fastest."""
    grid = np.indices([len(values) for values in lists.values()], dtype=np.int32)
    columns = zip(lists.items(), grid, strict=True)
    return pd.DataFrame({name: pd.Series(v).to_numpy()[at.ravel()] for (name, v), at in columns})


def map_distinct(values: pd.Series | np.ndarray, function: Callable[[Any], Any]) -> np.ndarray:
    """`function` of each value, called once for each distinct one."""
    codes, distinct = pd.factorize(values)
    return np.array([function(value) for value in distinct.tolist()], dtype=object)[codes]
