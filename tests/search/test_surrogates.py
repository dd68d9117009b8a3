import json
import pickle

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import truncnorm
from search.campaigns import Oracle, batch_of, bowl, problem_of, run, top

from matloop.config.search import SearchConfig
from matloop.config.surrogates import MLPSurrogate
from matloop.errors import InputError
from matloop.search import fit, predict
from matloop.search.surrogates import SURROGATES, make_surrogate
from matloop.search.surrogates.censored import propagate
from matloop.search.surrogates.kernel import Kernel
from matloop.search.surrogates.layout import Layout

RNG = np.random.default_rng(0)
X = RNG.random((1500, 4)) * [1, 10, 1000, 1]
Y = 500 + 100 * (np.sin(4 * X[:, 0]) + (X[:, 1] / 10) ** 2 + RNG.normal(0, 0.05, 1500))


@pytest.mark.parametrize("kind", SURROGATES)
def test_learns_a_function_and_survives_pickling(kind):
    surrogate = make_surrogate(kind).fit(X[:80], Y[:80])
    before = surrogate.predict(X[1000:])
    mean, std = pickle.loads(pickle.dumps(surrogate)).predict(X[1000:], return_std=True)
    assert mean == pytest.approx(before)
    assert np.std(mean - Y[1000:]) < 0.35 * Y.std()
    assert np.mean(np.abs(mean - Y[1000:]) < 2 * std) > 0.7
    assert np.diag(surrogate.covariance(X[1000:1020])) == pytest.approx(std[:20] ** 2, rel=1e-4)
    assert np.nanstd(surrogate.held_out[0] - Y[:80]) < 0.4 * Y.std()


@pytest.mark.parametrize("kind", ["auto", "gp", "sparse_gp", "deep_kernel", "mlp", "forest"])
def test_beats_random(kind):
    points, labels = bowl()
    (oracle,) = run(
        points, [Oracle({"y": labels})], {"y": "max"}, budget=40, batch=10, surrogate=kind
    )
    assert top(labels)[oracle.rows].sum() >= 7  # random: 2


def test_sparse_gp_gains_from_results_beyond_its_inducing_points():
    surrogate = make_surrogate({"kind": "sparse_gp", "inducing_points": 40}).fit(X[:1200], Y[:1200])
    assert np.std(surrogate.predict(X[1200:]) - Y[1200:]) < 5.6  # the noise is 5


def test_default_gp_equals_gpytorch_with_the_same_parameters():
    import gpytorch
    import torch

    ours = make_surrogate("pretrained").fit(X[:30], Y[:30])
    weights, scaled = ours.weights, torch.tensor(ours.layout.scale(X[:50]))
    matern = gpytorch.kernels.MaternKernel(2.5, ard_num_dims=4).double()
    matern.lengthscale = torch.tensor(weights.distance**-0.5)
    linear = scaled * torch.tensor(weights.slope) @ scaled.T
    prior = (weights.matern * matern(scaled).to_dense() + linear + 1).detach().numpy()
    prior += weights.noise * np.eye(50)
    gain = np.linalg.solve(prior[:30, :30], prior[:30, 30:]).T
    assert ours.predict(X[30:50]) == pytest.approx(Y[:30].mean() + gain @ (Y[:30] - Y[:30].mean()))
    expected = Y[:30].var() * (prior[30:, 30:] - gain @ prior[:30, 30:])
    assert ours.covariance(X[30:50]) == pytest.approx(expected, abs=1e-5)


def test_kernel_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    blocks = {"a": rng.random((12, 3)), "b": rng.random((12, 2))}
    blocks["morgan"] = rng.integers(0, 3, (12, 9))
    layout = Layout.of(blocks)
    kernel, scaled = Kernel(layout), layout.scale(np.hstack(list(blocks.values())))
    given = scaled[:, kernel.numeric], kernel.similarity(scaled, scaled)
    outer = np.cov(rng.normal(size=(12, 30)))
    at = kernel.prior_mean + rng.normal(size=len(kernel.prior_mean))
    numeric = approx_fprime(at, lambda p: (kernel.with_gradient(p, *given)[0] * outer).sum(), 1e-6)
    assert kernel.with_gradient(at, *given)[1](outer) == pytest.approx(numeric, rel=1e-3, abs=1e-5)


def test_one_bound_gives_the_truncated_normal():
    (label,), (slack,) = propagate(np.array([[4.0]]), np.array([1.0]), np.array([-1.0]), sweeps=40)
    exact = truncnorm(-np.inf, 0.5, scale=2)
    assert 4 * label / (4 + slack) == pytest.approx(exact.mean())
    assert 4 * slack / (4 + slack) == pytest.approx(exact.var())


@pytest.mark.parametrize("kind", ["auto", "gp"])
def test_a_wide_error_bar_discounts_a_label(kind):
    labels, errors = Y[:40].copy(), np.zeros(40)
    labels[0], errors[0] = labels[0] + 300, 1000
    assert abs(make_surrogate(kind).fit(X[:40], labels, errors).predict(X[:1])[0] - Y[0]) < 30


@pytest.mark.parametrize("kind", ["auto", "gp"])
def test_fingerprints_get_the_tanimoto_kernel(kind):
    bits = (np.random.default_rng(1).random((200, 40)) < 0.2).astype(float)
    labels = bits[:, :6].sum(axis=1)
    surrogate = make_surrogate(kind, Layout.of({"morgan": bits})).fit(bits[:120], labels[:120])
    assert np.corrcoef(surrogate.predict(bits[120:]), labels[120:])[0, 1] > 0.85


def test_mlp_has_the_documented_defaults_and_a_head_for_each_property():
    assert MLPSurrogate().model_dump() == {
        "kind": "mlp", "hidden_layers": (128, 64), "learning_rate": 0.001, "epochs": 200,
        "dropout": 0.1, "activation": "relu", "batch_size": 32, "early_stopping_patience": 20,
        "passes": 20,
    }  # fmt: skip
    other = np.where(np.arange(300) % 3 == 0, np.nan, -X[:300, 2])
    oracle = Oracle({"y": Y[:300], "other": other}, rows=list(range(90)))
    problem = problem_of(X[:300], [oracle], {"y": "max", "other": "max"})
    beliefs = fit(problem, SearchConfig(surrogate="mlp"))
    assert beliefs.goals[0].surrogate.network is beliefs.goals[1].surrogate.network
    mean = predict(problem, beliefs, np.arange(90, 300)).mean
    assert np.std(mean["y"] - Y[90:300]) < 0.35 * Y.std()
    assert np.std(mean["other"] + X[90:300, 2]) < 0.35 * X[:, 2].std()
    for figures in json.loads(json.dumps(beliefs.diagnostics, allow_nan=False))["properties"]:
        assert 0 < figures["train_loss"] < 1 and 0 < figures["validation_loss"] < 1


def onnx_file(path, weights):
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])],
        [numpy_helper.from_array(np.float32(weights)[:, None], "w")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path
    )
    return {"kind": "pretrained", "model": path}


def test_an_onnx_model_leads_the_first_batch_and_its_error_is_learned(tmp_path):
    rng = np.random.default_rng(1)
    points, weights = rng.normal(size=(300, 30)), rng.normal(size=30)
    labels, surrogate = points @ weights + 3, onnx_file(tmp_path / "model.onnx", weights)
    problem = problem_of(points, [Oracle({"y": labels})], {"y": "max"})
    for choice in batch_of(problem, surrogate=surrogate):
        assert top(labels)[choice.row]
        assert choice.why["mean"]["y"] == pytest.approx(labels[choice.row] - 3, abs=1e-3)
    fitted = make_surrogate(surrogate).fit(points[:6], labels[:6])
    assert fitted.predict(points) == pytest.approx(labels, abs=0.01)


def test_an_onnx_model_of_another_width_is_refused(tmp_path):
    surrogate = make_surrogate(onnx_file(tmp_path / "model.onnx", np.ones(7)))
    with pytest.raises(InputError, match="given 4 features"):
        surrogate.fit(X[:9], Y[:9])
