"""A network with a head for each property, and Monte Carlo dropout (Gal and Ghahramani, 2016)."""

import math
from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
import torch

from matloop.search.surrogates.base import Surrogate, label_weights
from matloop.search.surrogates.networks import layers, stop_early, validation_split

# A handful of validation results often favours an untrained network by chance.
FEWEST_STEPS = 200


class MLP(Surrogate):
    """`y` may have a column for each head, with NaN where a label is missing."""

    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        self.heads: int | slice = 0 if y.ndim == 1 else slice(None)
        inputs, labels = torch.tensor(Z), y.reshape(len(y), -1)
        noise = np.nan_to_num(noise).reshape(labels.shape)
        weights = torch.tensor(np.isfinite(labels) * label_weights(noise))
        targets = torch.tensor(np.nan_to_num(labels))
        train, check = validation_split(len(y), self.seed)

        def loss(rows: np.ndarray) -> torch.Tensor:
            errors = (self.network(inputs[rows]) - targets[rows]) ** 2
            return (weights[rows] * errors).sum() / weights[rows].sum().clamp(min=1e-9)

        with torch.random.fork_rng():
            epoch = self._start(Z.shape[1], labels.shape[1], train, loss)
            self.report = stop_early(self.network, epoch, lambda: loss(check).item(), self.options)
            passes = self._passes(Z[check])
            # The validation results are too dear to leave out of the final network.
            epoch = self._start(Z.shape[1], labels.shape[1], np.arange(len(y)), loss)
            fewest = FEWEST_STEPS // math.ceil(len(y) / self.options.batch_size)
            for _ in range(max(self.report["epochs"], min(fewest, self.options.epochs))):
                epoch()

        held_out = np.full((2, *labels.shape), np.nan)
        held_out[0, check] = passes.mean(0)
        # Dropout alone is too sure of itself, so half the validation error is added.
        misses = np.ma.masked_invalid(held_out[0] - labels) ** 2
        self.least_variance = misses.mean(0).filled(1.0) / 2 + 1e-6
        held_out[1, check] = passes.var(0) + self.least_variance
        return held_out[0][:, self.heads], held_out[1][:, self.heads]

    def _start(
        self, inputs: int, heads: int, rows: np.ndarray, loss: Callable
    ) -> Callable[[], float]:
        """A new network, and a function that trains it on `rows` for one epoch."""
        options, rng = self.options, np.random.default_rng(self.seed)
        torch.manual_seed(self.seed)
        widths = inputs, *options.hidden_layers, heads
        self.network = layers(widths, options.activation, options.dropout)
        adam = torch.optim.Adam(self.network.parameters(), options.learning_rate, fused=True)

        def epoch() -> float:
            order, total = rng.permutation(rows), 0.0
            for batch in np.split(order, range(options.batch_size, len(order), options.batch_size)):
                adam.zero_grad()
                (value := loss(batch)).backward()
                adam.step()
                total += value.item() * len(batch)
            return total / len(rows)

        return epoch

    @torch.no_grad()
    def _passes(self, Z: np.ndarray) -> np.ndarray:
        """By pass, row and head. A pass drops the same units for every row, which makes it a
        smooth function that can be optimised."""
        rng, keep = np.random.default_rng(self.seed), 1 - self.options.dropout
        signal = torch.tensor(Z)
        for layer in self.network:
            if isinstance(layer, torch.nn.Dropout):
                kept = rng.random((self.options.passes, 1, signal.shape[-1])) < keep
                signal = signal * torch.tensor(kept / keep)
            else:
                signal = layer(signal)
        return signal.numpy()

    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        passes = self._passes(Z)[..., self.heads]
        return passes.mean(0), passes.var(0) + self.least_variance[self.heads]

    def _covariance(self, Z: np.ndarray) -> np.ndarray:
        passes = self._passes(Z)[..., self.heads]
        return np.cov(passes.T, bias=True) + self.least_variance[self.heads] * np.eye(len(Z))

    def head(self, number: int, rows: np.ndarray) -> Self:
        """One head as a surrogate of its own, whose labels were those of these training rows."""
        head = copy(self)
        head.heads, head.centre, head.spread = number, self.centre[number], self.spread[number]
        head.held_out = self.held_out[0][rows, number], self.held_out[1][rows, number]
        return head
