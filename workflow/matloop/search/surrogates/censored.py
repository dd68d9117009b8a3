"""A Gaussian process whose labels may be bounds.

A metal's gap of zero says that the underlying gap is at most zero, and a failure that the
underlying feasibility is below zero. Expectation propagation (Rasmussen and Williams, section
3.6) swaps each bound for a noisy label with the same effect. Without bounds this is an exact GP.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dtrmm
from scipy.special import log_ndtr

from matloop.search.algebra import inverse, leave_one_out
from matloop.search.surrogates.base import Surrogate
from matloop.search.surrogates.kernel import Kernel

TUNING_ROWS = 400  # results that set the kernel's parameters; all are used to predict
ITERATIONS = 30


class CensoredGP(Surrogate):
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        self.kernel, self.Z = Kernel(self.layout), Z
        parameters = self.kernel.prior_mean
        some = np.sort(np.random.default_rng(self.seed).permutation(len(y))[:TUNING_ROWS])
        passes = 2 if self.sides.any() else 1
        for _ in range(passes if len(y) > 2 else 0):
            matrix = self._matrix(parameters, Z[some], noise[some])
            labels, slack = propagate(matrix, y[some], self.sides[some])
            parameters = self._tune(parameters, Z[some], labels, noise[some] + slack, passes)

        matrix = self._matrix(parameters, Z, noise)
        labels, slack = propagate(matrix, y, self.sides)
        self.weights = self.kernel.weights(parameters)
        factor = cholesky(matrix + np.diag(slack), lower=True)
        self.whitener = solve_triangular(factor, np.eye(len(y)), lower=True)
        precision = self.whitener.T @ self.whitener
        self.coefficients = precision @ labels
        self.latent = labels - slack * self.coefficients
        """The labels, with each bound replaced by its expected value."""
        mean, variance = leave_one_out(precision, labels)
        return mean, np.maximum(variance - slack, 1e-12)

    def _matrix(self, parameters: np.ndarray, Z: np.ndarray, noise: np.ndarray) -> np.ndarray:
        weights = self.kernel.weights(parameters)
        return self.kernel.between(weights, Z, Z) + np.diag(weights.noise + noise)

    def _tune(
        self, start: np.ndarray, Z: np.ndarray, y: np.ndarray, noise: np.ndarray, passes: int
    ) -> np.ndarray:
        """The most probable parameters."""
        from scipy.optimize import minimize

        kernel = self.kernel
        numeric, similarity = Z[:, kernel.numeric], kernel.similarity(Z, Z)

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = kernel.prior_mean + kernel.prior_std * steps
            matrix, pull_back = kernel.with_gradient(parameters, numeric, similarity)
            precision, log_determinant = inverse(matrix + np.diag(noise))
            alpha = precision @ y
            gradient = pull_back((precision - np.outer(alpha, alpha)) / 2)
            value = (y @ alpha + log_determinant + steps @ steps) / 2
            return value, gradient * kernel.prior_std + steps

        best = minimize(
            loss,
            (start - kernel.prior_mean) / kernel.prior_std,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-6, 6)] * len(start),
            options={"maxiter": ITERATIONS // passes, "ftol": 1e-4},
        )
        return kernel.prior_mean + kernel.prior_std * best.x

    def _explained(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, and a root of the covariance that the labels have removed."""
        cross = self.kernel.between(self.weights, Z, self.Z)
        if not len(self.Z):
            return np.zeros(len(Z)), cross.T
        return cross @ self.coefficients, dtrmm(1.0, self.whitener, cross.T, lower=True)

    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, root = self._explained(Z)
        return mean, self.kernel.variance(self.weights, Z) - np.einsum("ij,ij->j", root, root)

    def _covariance(self, Z: np.ndarray) -> np.ndarray:
        _, root = self._explained(Z)
        prior = self.kernel.between(self.weights, Z, Z) + self.weights.noise * np.eye(len(Z))
        return prior - root.T @ root


def propagate(
    matrix: np.ndarray, y: np.ndarray, sides: np.ndarray, sweeps: int = 12
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and extra variances that stand in for the bounds."""
    labels, slack, bound = y.copy(), np.zeros(len(y)), sides != 0
    side, edge = sides[bound], y[bound]
    precision = np.ones(len(edge))
    pull = edge + side / 2
    for _ in range(sweeps if bound.any() else 0):
        labels[bound], slack[bound] = pull / precision, 1 / precision
        mean, variance = leave_one_out(inverse(matrix + np.diag(slack))[0], labels)
        mean, variance = mean[bound], np.maximum(variance[bound] - slack[bound], 1e-9)
        # The moments of that normal distribution, cut off at the bound.
        z = np.clip(side * (mean - edge) / np.sqrt(variance), -30, 30)
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        cut_mean = mean + side * np.sqrt(variance) * hazard
        cut_variance = variance * (1 - hazard * (hazard + z))
        wanted = np.maximum(1 / cut_variance - 1 / variance, 1e-4)
        precision += 0.6 * (wanted - precision)
        pull += 0.6 * (cut_mean * (wanted + 1 / variance) - mean / variance - pull)
    labels[bound], slack[bound] = pull / precision, 1 / precision
    return labels, slack
