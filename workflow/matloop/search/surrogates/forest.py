"""Extremely randomised trees."""

import numpy as np

from matloop.search.surrogates.base import Surrogate, label_weights

FOLDS = 5  # each tree leaves one out, which gives held-out predictions


class Forest(Surrogate):
    def _fit(
        self, Z: np.ndarray, y: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.tree import ExtraTreeRegressor

        rng, Z = np.random.RandomState(self.seed), np.ascontiguousarray(Z, np.float32)
        folds, weights = min(FOLDS, len(y)), label_weights(noise)
        self.trees, left_out = [], []
        for number in range(self.options.trees):
            if number % folds == 0:
                fold = rng.permutation(len(y)) % folds
            left_out.append(fold == number % folds)
            tree = ExtraTreeRegressor(
                max_features=max(Z.shape[1] // 3, min(Z.shape[1], 8)), random_state=rng
            )
            self.trees.append(tree.fit(Z, y, weights * ~left_out[-1], check_input=False))
        votes = np.ma.masked_array(self._votes(Z), ~np.array(left_out))
        mean, variance = votes.mean(0).data, votes.var(0).data
        # Trees agree where they are all wrong, so their spread alone is too narrow.
        self.least_variance = max(0.25 * np.mean((mean - y) ** 2), 1e-6)
        return mean, variance + self.least_variance

    def _votes(self, Z: np.ndarray) -> np.ndarray:
        Z = np.ascontiguousarray(Z, np.float32)
        return np.array([tree.tree_.predict(Z).ravel() for tree in self.trees])

    def _predict(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = self._votes(Z)
        return votes.mean(0), votes.var(0) + self.least_variance

    def _covariance(self, Z: np.ndarray) -> np.ndarray:
        return np.cov(self._votes(Z).T, bias=True) + self.least_variance * np.eye(len(Z))
