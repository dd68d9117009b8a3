"""Linear algebra that the surrogates and the designs share."""

import numpy as np
from scipy.linalg import cholesky, lapack


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = a @ (-2 * b.T)
    squares += (a * a).sum(1)[:, None]
    squares += (b * b).sum(1)
    return np.maximum(squares, 0, out=squares)


def inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a covariance matrix, and the logarithm of its determinant."""
    if not len(matrix):
        return matrix, 0.0
    factor = cholesky(matrix, lower=True, check_finite=False)
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * np.log(np.diag(factor)).sum()


def leave_one_out(precision: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rasmussen and Williams, Gaussian Processes for Machine Learning, eq. 5.12."""
    variance = 1 / np.diag(precision)
    return y - precision @ y * variance, variance
