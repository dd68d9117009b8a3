"""Candidates' keys, a column at a time. Changing them orphans every ledger."""

import hashlib
import json
from typing import Any

import pandas as pd

from matloop.library.frames import map_distinct


def row_keys(content: pd.DataFrame) -> list[str]:
    """A hash of each row that ignores the order of the columns, and digits past the twelfth."""
    keys = []
    names = sorted(content.columns)
    prefix = json.dumps(names)
    for start in range(0, len(content), 50_000):
        chunk = content.iloc[start : start + 50_000]
        for cells in zip(*(map_distinct(chunk[name], _canonical) for name in names), strict=True):
            keys.append(hashlib.sha256((prefix + ",".join(cells)).encode()).hexdigest()[:32])
    return keys


def _canonical(value: Any) -> str:
    return json.dumps(value) if isinstance(value, str) else f"{value + 0.0:.12g}"
