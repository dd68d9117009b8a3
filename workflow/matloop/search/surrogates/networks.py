"""What the networks share: their layers, and training with early stopping."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch

ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "silu": torch.nn.SiLU}


def layers(widths: Sequence[int], activation: str, dropout: float = 0.0) -> torch.nn.Sequential:
    stack: list[torch.nn.Module] = []
    for before, after in pairwise(widths):
        stack += [
            torch.nn.Linear(before, after),
            ACTIVATIONS[activation](),
            torch.nn.Dropout(dropout),
        ]
    return torch.nn.Sequential(*stack[:-2]).double()


def validation_split(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and a fifth to validate on."""
    order = np.random.default_rng(seed).permutation(size)
    return order[max(size // 5, 1) :], order[: max(size // 5, 1)]


def stop_early(
    module: torch.nn.Module, epoch: Callable[[], float], validate: Callable[[], float], options: Any
) -> dict[str, Any]:
    """Leave the module as it was at its lowest validation loss, and report the losses there."""
    best: dict[str, Any] = {}
    for number in range(1, options.epochs + 1):
        module.train()
        train_loss = epoch()
        module.eval()
        with torch.no_grad():
            loss = validate()
        if not best or loss < best["validation_loss"]:
            best = {"epochs": number, "train_loss": train_loss, "validation_loss": loss}
            state = deepcopy(module.state_dict())
        elif number - best["epochs"] >= options.early_stopping_patience:
            break
    module.load_state_dict(state)
    return best
