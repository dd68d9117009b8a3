"""A Gaussian process for thousands of results (FITC: Snelson and Ghahramani, NIPS 2005).

BoTorch fits the kernel to a sample of the results. All of them then enter through a few inducing
points, so that no n by n matrix is ever formed.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from matloop.search.algebra import inverse
from matloop.search.surrogates.gp import ExactGP, as_inputs

TUNING_ROWS = 400


class SparseGP(ExactGP):
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng(self.seed).permutation(len(y))
        some = order[:TUNING_ROWS]
        self._build(Z[some], y[some], noise[some], self._kernel())
        self._tune()
        self.level = self.model.mean_module.constant.item()
        self.points = as_inputs(Z[order[: self.options.inducing_points]])
        inner = self.model.covar_module(self.points).to_dense().numpy()
        self.factor = cholesky(inner + 1e-8 * inner[0, 0] * np.eye(len(inner)), lower=True)

        basis, unexplained = self._basis(Z)
        weighted = basis / (noise := noise + unexplained)[:, None]
        self.posterior = inverse(np.eye(len(inner)) + basis.T @ weighted)[0]
        self.coefficients = self.posterior @ (weighted.T @ (y - self.level))
        # Leaving one out of a linear model scales its residual by 1 / (1 - leverage).
        kept = 1 - (weighted @ self.posterior * basis).sum(1)
        return y - (y - self.level - basis @ self.coefficients) / kept, noise / kept

    def _basis(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whitened covariances with the inducing points, and the variance that they leave."""
        kernel, inputs = self.model.covar_module, as_inputs(Z)
        cross = kernel(self.points, inputs).to_dense().numpy()
        basis = solve_triangular(self.factor, cross, lower=True).T
        left = kernel(inputs, diag=True).numpy() - (basis**2).sum(1)
        return basis, np.maximum(left, 0) + self.noise

    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        basis, unexplained = self._basis(Z)
        variance = (basis @ self.posterior * basis).sum(1) + unexplained
        return self.level + basis @ self.coefficients, variance

    def _covariance(self, Z: np.ndarray) -> np.ndarray:
        basis, unexplained = self._basis(Z)
        return basis @ self.posterior @ basis.T + np.diag(unexplained)
