"""BoTorch's exact Gaussian process."""

import warnings
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
import torch
from botorch.exceptions import OptimizationWarning
from botorch.models import SingleTaskGP
from botorch.models.utils.gpytorch_modules import (
    get_covar_module_with_dim_scaled_prior,
    get_gaussian_likelihood_with_lognormal_prior,
)
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import GreaterThan
from gpytorch.kernels import Kernel, ScaleKernel
from gpytorch.likelihoods import FixedNoiseGaussianLikelihood
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import LogNormalPrior

from matloop.search.algebra import inverse, leave_one_out
from matloop.search.surrogates.base import Surrogate

UNIT_CUBE = 12**-0.5  # the deviation of a uniform input, for which BoTorch's priors are made


class Tanimoto(Kernel):
    def forward(
        self, a: torch.Tensor, b: torch.Tensor, diag: bool = False, **_: Any
    ) -> torch.Tensor:
        if diag:
            shared, total = (a * b).sum(-1), (a * a + b * b).sum(-1)
        else:
            shared, total = a @ b.mT, (a * a).sum(-1)[..., None] + (b * b).sum(-1)[..., None, :]
        return (shared + 1e-9) / (total - shared + 1e-9)


class ExactGP(Surrogate):
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        self._build(Z, y, noise, self._kernel())
        self._tune()
        prior = self.model.forward(as_inputs(Z))
        matrix = prior.covariance_matrix.numpy() + np.diag(self.noise + noise)
        mean, variance = leave_one_out(inverse(matrix)[0], y - prior.mean.numpy())
        return mean + prior.mean.numpy(), variance

    def _kernel(self) -> Kernel:
        """A product, so that formulations are alike only if all their parts are."""
        numeric = self.layout.numeric.tolist()
        factors = [Tanimoto(active_dims=bits.tolist()) for bits in self.layout.fingerprints]
        if numeric:
            rbf = self.options.kernel == "rbf"
            factors.append(get_covar_module_with_dim_scaled_prior(len(numeric), None, rbf, numeric))
        # A bound for the optimiser: under a softplus, a long step can underflow to zero.
        bound = GreaterThan(1e-3, transform=None, initial_value=1.0)
        prior = LogNormalPrior(0.5, 1.0)
        return ScaleKernel(reduce(mul, factors), prior, bound)

    def _build(self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray, kernel: Kernel) -> None:
        likelihood = get_gaussian_likelihood_with_lognormal_prior()
        self.learned_noise = likelihood.noise_covar
        if noise.any():
            likelihood = FixedNoiseGaussianLikelihood(torch.tensor(noise + 1e-5))
            likelihood.second_noise_covar = self.learned_noise
        self.model = SingleTaskGP(
            as_inputs(Z),
            torch.tensor(y)[:, None],
            likelihood=likelihood,
            covar_module=kernel,
            outcome_transform=None,
        )

    def _tune(self) -> None:
        with warnings.catch_warnings():
            # A line search that ends early leaves parameters that are good enough.
            warnings.simplefilter("ignore", OptimizationWarning)
            likelihood = ExactMarginalLogLikelihood(self.model.likelihood, self.model)
            fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 60, "ftol": 1e-5})
        self.model.requires_grad_(False).eval()

    @property
    def noise(self) -> float:
        return self.learned_noise.noise.item()

    @torch.no_grad()
    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        posterior = self.model.posterior(as_inputs(Z))
        return posterior.mean.numpy()[:, 0], posterior.variance.numpy()[:, 0] + self.noise

    @torch.no_grad()
    def _covariance(self, Z: np.ndarray) -> np.ndarray:
        posterior = self.model.posterior(as_inputs(Z)).distribution
        return posterior.covariance_matrix.numpy() + self.noise * np.eye(len(Z))

    def __getstate__(self) -> dict:
        self.model.train().eval()  # drops caches that cannot be pickled
        return vars(self)


def as_inputs(Z: np.ndarray) -> torch.Tensor:
    return torch.tensor(Z * UNIT_CUBE)
