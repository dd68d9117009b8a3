"""What the beliefs say about candidates, for people to read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from matloop.search.learning.beliefs import Beliefs
from matloop.search.learning.chain import Belief
from matloop.search.learning.inputs import Inputs
from matloop.search.normal import Normal, in_bounds
from matloop.search.problem import Problem
from matloop.search.space import as_pool


@dataclass(frozen=True)
class Prediction:
    """By the name of the goal. All arrays run along the rows that were asked for."""

    forecast: dict[str, Normal]
    mean: dict[str, np.ndarray]
    std: dict[str, np.ndarray]
    founded: dict[str, np.ndarray]
    """True where the forecast is more than a guess at the property's size."""
    feasibility: np.ndarray
    """The chance that the calculations succeed and the constraints are met."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        beliefs: Beliefs,
        rows: np.ndarray,
        normals: list[Normal],
        log_success: np.ndarray,
    ) -> "Prediction":
        """Of two goals on one property, the first stands for it."""
        forecast, founded = {}, {}
        for belief, normal in zip(beliefs.goals, normals, strict=True):
            if (name := belief.name) in forecast:
                continue
            forecast[name] = normal
            if not isinstance(belief, Belief):
                founded[name] = np.isfinite(problem.column(name, belief.oracle)[rows])
                continue
            founded[name] = np.full(len(rows), belief.founded)
            if belief.enlargement > 1:
                forecast[name] = normal.enlarged(belief.enlargement, belief.values.max())
        moments = {name: normal.moments() for name, normal in forecast.items()}
        return cls(
            forecast,
            {name: mean for name, (mean, _) in moments.items()},
            {name: std for name, (_, std) in moments.items()},
            founded,
            np.exp(log_success + in_bounds(normals, problem.goals, windows=False)),
        )

    def why(self, index: int) -> dict[str, Any]:
        """One row as plain JSON, without the mere guesses."""
        names = [name for name, founded in self.founded.items() if founded[index]]
        return {
            "mean": {name: float(self.mean[name][index]) for name in names},
            "std": {name: float(self.std[name][index]) for name in names},
            "feasibility": float(self.feasibility[index]),
        }


def predict(problem: Problem, beliefs: Beliefs, rows: np.ndarray) -> Prediction:
    """A row that was computed before the fit gets its result, with no deviation."""
    problem, rows = as_pool(problem), np.asarray(rows, int)
    inputs = Inputs.of(problem)
    normals = beliefs.forecast(inputs, rows)
    return Prediction.of(
        problem, beliefs, rows, normals, beliefs.log_success(problem, inputs, rows)
    )
