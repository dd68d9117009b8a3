"""A pretrained ONNX model, with a Gaussian process on its error."""

from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from matloop.errors import InputError, require
from matloop.search.surrogates.censored import CensoredGP


class Pretrained(CensoredGP):
    """Without a model file it is the GP alone: a screen's values reach it as a trend."""

    output: int | None = 0
    """The column of the model's output that predicts this property."""

    @property
    def knows_beforehand(self) -> bool:
        return bool(self.options.model) and self.output is not None

    def fit(self, X: np.ndarray, y: np.ndarray, *args: Any, **more: Any) -> Self:
        prior = self._prior(X)
        super().fit(X, y - prior, *args, **more)
        self.held_out = self.held_out[0] + prior, self.held_out[1]
        return self

    def predict(self, X: np.ndarray, return_std: bool = False) -> Any:
        error, std = super().predict(X, return_std=True)
        return (self._prior(X) + error, std) if return_std else self._prior(X) + error

    def _prior(self, X: np.ndarray) -> np.ndarray:
        path = self.options.model
        if not path or self.output is None or not len(X):
            return np.zeros(len(X))
        if self.given_layout:
            X = X[:, : self.given_layout.features]
        session = _session(path, path.stat().st_mtime_ns)
        wanted = session.get_inputs()[0]
        try:
            dtype = np.float64 if wanted.type == "tensor(double)" else np.float32
            outputs = session.run(None, {wanted.name: np.asarray(X, dtype)})[0].reshape(len(X), -1)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise InputError(
                f"{path} takes {wanted.shape}, and was given {X.shape[1]} features a candidate. "
                f"Set search.features to those that it was trained on. ({error})"
            ) from error
        if not np.isfinite(outputs).all():
            raise InputError(f"{path} gives values that are not finite for this library")
        return outputs[:, self.output] if self.output < outputs.shape[1] else np.zeros(len(X))


@cache
def _session(path: Path, version: int) -> Any:
    onnxruntime = require("onnxruntime", "onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a job may own only one of the node's cores
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"search.surrogate.model: {path} is not an ONNX model: {error}") from error
