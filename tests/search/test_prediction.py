import numpy as np
import pytest
from search.campaigns import Oracle, batch_of, bowl, problem_of

from matloop.config.search import SearchConfig
from matloop.search import fit, predict
from matloop.search.learning import failures
from matloop.search.learning.calibration import coverage

POINTS, LABELS = bowl(1500)


def forecast(oracles, results, **search):
    """Of the rows after the first `results`, which the last oracle has answered."""
    oracles[-1].rows = [*range(results)]
    problem = problem_of(POINTS, oracles, {"y": "max"})
    return predict(problem, fit(problem, SearchConfig(**search)), np.arange(results, 1500))


@pytest.mark.parametrize("surrogate", ["auto", "gp", "forest"])
def test_intervals_cover_nine_in_ten_of_heavy_tailed_values(surrogate):
    labels = LABELS + 0.03 * np.random.default_rng(0).standard_t(2, 1500)
    found = forecast([Oracle({"y": labels})], 200, surrogate=surrogate)
    assert 0.85 <= coverage(found.forecast["y"], labels[200:]) <= 0.95
    assert np.std(found.mean["y"] - labels[200:]) < 0.6 * labels.std()


def test_a_few_gaps_among_metals_are_forecast_at_their_true_size():
    rng = np.random.default_rng(0)
    gaps = rng.uniform(0.2, 4, 1500) * (np.arange(1500) % 25 == 0)
    normal = forecast([Oracle({"y": gaps})], 100).forecast["y"]
    assert coverage(normal, gaps[100:]) > 0.6
    assert 1 < np.median(normal.mean_excess()) < 4  # the true mean is 2.1


def test_a_cheap_oracle_that_foresees_the_few_gaps_keeps_them_sharp():
    gaps = np.maximum(30 * POINTS[:, 0] - 27, 0)
    found = forecast([Oracle({"y": 0.7 * gaps}, screened=True), Oracle({"y": gaps})], 60)
    assert np.abs(found.mean["y"] - gaps[60:]).max() < 0.3 and found.std["y"].max() < 0.3


@pytest.mark.parametrize("gap", [np.nan, 0.0])
def test_no_number_is_given_for_a_property_whose_size_nothing_shows(gap):
    screen = Oracle({"energy": LABELS}, screened=True)
    dear = Oracle({"gap": np.full(1500, gap)}, rows=[*range(6)])
    problem = problem_of(POINTS, [screen, dear], {"energy": "min"}, {"gap": {"min": 1}})
    for choice in batch_of(problem):
        assert choice.why["mean"] == {"energy": LABELS[choice.row]}
        assert choice.why["std"] == {"energy": 0}


def test_the_chance_of_failure_is_learned_from_a_sample_of_many_results(monkeypatch):
    monkeypatch.setattr(failures, "MOST", 150)
    fails = POINTS[:, 0] > 0.8
    found = forecast([Oracle({"y": np.where(fails, np.nan, LABELS)})], 450, surrogate="forest")
    assert found.feasibility.mean() == pytest.approx(0.8, abs=0.04)
    assert np.mean((found.feasibility < 0.5) == fails[450:]) > 0.95


def test_a_gap_in_a_screen_is_not_reported_as_a_value():
    screen = Oracle({"energy": np.append(np.nan, LABELS[1:])}, screened=True)
    problem = problem_of(POINTS, [screen, Oracle({"y": LABELS})], {"energy": "min"})
    found = predict(problem, fit(problem, SearchConfig()), [0, 1])
    assert [found.why(index)["mean"] for index in (0, 1)] == [{}, {"energy": LABELS[1]}]
