"""Chooses what to compute next. It sees arrays, and knows nothing of atoms, DFT or Snakemake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matloop.search.learning.beliefs import Beliefs, fit
    from matloop.search.learning.prediction import predict
    from matloop.search.picking.selection import select
    from matloop.search.stopping import stop_reason

__all__ = ["Beliefs", "fit", "predict", "select", "stop_reason"]

# Imported on first use: most of a campaign's jobs only rank results, which needs no SciPy.
MODULES = {
    "Beliefs": "learning.beliefs",
    "fit": "learning.beliefs",
    "predict": "learning.prediction",
    "select": "picking.selection",
    "stop_reason": "stopping",
}


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{MODULES[name]}"), name)
