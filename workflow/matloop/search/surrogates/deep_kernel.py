"""A Gaussian process on the output of a network (Wilson et al., AISTATS 2016)."""

from typing import Any

import numpy as np
import torch
from gpytorch.kernels import Kernel, MaternKernel, ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood

from matloop.search.surrogates.gp import UNIT_CUBE, ExactGP
from matloop.search.surrogates.networks import layers, stop_early, validation_split


class Embedded(Kernel):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network, self.base = network, ScaleKernel(MaternKernel())

    def forward(
        self, a: torch.Tensor, b: torch.Tensor, diag: bool = False, **_: Any
    ) -> torch.Tensor:
        a, b = self.network(a / UNIT_CUBE), self.network(b / UNIT_CUBE)
        return self.base.forward(a, b, diag=diag)


class DeepKernelGP(ExactGP):
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        train, check = validation_split(len(y), self.seed)
        with torch.random.fork_rng():
            torch.manual_seed(self.seed)
            widths = Z.shape[1], *self.options.hidden_layers, self.options.latent
            kernel = Embedded(layers(widths, "silu"))
        self._build(Z[train], y[train], noise[train], kernel)
        model = self.model
        # A network can fit the labels exactly; starting noisy keeps it from trying.
        self.learned_noise.noise = 0.1
        likelihood = ExactMarginalLogLikelihood(model.likelihood, model)
        adam = torch.optim.Adam(model.parameters(), self.options.learning_rate)

        def epoch() -> float:
            adam.zero_grad()
            loss = -likelihood(model(*model.train_inputs), model.train_targets)
            loss.backward()
            adam.step()
            self.learned_noise.raw_noise.data.clamp_(min=0.01)
            return loss.item()

        def validate() -> float:
            mean, variance = self._predict(Z[check])
            return float(
                np.mean((y[check] - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
            )

        self.report = stop_early(model, epoch, validate, self.options)
        held_out = np.full((2, len(y)), np.nan)
        model.train().eval()
        held_out[:, check] = self._predict(Z[check])

        learned = self.noise
        self._build(Z, y, noise, kernel)
        self.learned_noise.noise, self.model.mean_module = learned, model.mean_module
        self.model.requires_grad_(False).eval()
        return held_out[0], held_out[1]
