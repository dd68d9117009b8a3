"""The joint forecast of the most promising candidates, updated as a batch is filled."""

from functools import cached_property

import numpy as np

from matloop.config.combinations import EXACT_GP
from matloop.search.normal import Normal, in_bounds
from matloop.search.picking.acquisition import improvement, optimism
from matloop.search.picking.situation import Situation

SAMPLES = 512
# Standard normal outcomes of a calculation, spaced more widely than chance to reach the tails.
OUTCOMES = np.linspace(-3.5, 3.5, 29)
ODDS = np.exp(-(OUTCOMES**2) / 2) / np.exp(-(OUTCOMES**2) / 2).sum()


class Shortlist:
    def __init__(self, now: Situation, rows: np.ndarray, rng: np.random.Generator) -> None:
        self.now, self.incumbents, self.rows, self.rng = now, now.incumbents, rows, rng
        self.forecast = now.forecast(rows)
        """As it was before any pick."""
        self.log_success = now.log_success(rows)
        self.means = [normal.mean for normal in self.forecast]
        self.parts = [belief.covariance(now.inputs, rows) for belief in now.beliefs.goals]
        """For each goal, the covariance that each oracle would resolve."""
        self.joint = [sum(parts.values(), np.zeros((len(rows),) * 2)) for parts in self.parts]
        self.taken: list[int] = []
        self.log_weight = self.log_success.copy()
        """Also falls for the like of earlier picks, if diversity is asked for."""

        options, exact = now.config.acquisition, now.config.surrogate.kind in EXACT_GP
        single = self.incumbents.ranked and self.incumbents.places == 1
        self.method = options.batch
        if options.batch == "auto":
            self.method = "believer" if single and exact else "greedy"
        # In a space nothing else stops a greedy batch from crowding around one point.
        crowds = now.collects or (now.problem.space and self.method == "greedy")
        self.diversity = float(bool(crowds)) if options.diversity is None else options.diversity

    def variance(self, goal: int, up_to: int | None = None) -> np.ndarray:
        """That which the oracles up to this one would resolve."""
        parts = self.parts[goal].items()
        resolved = [np.diag(part) for oracle, part in parts if up_to is None or oracle <= up_to]
        return np.maximum(sum(resolved, np.zeros(len(self.rows))), 0)

    def normals(self) -> list[Normal]:
        """The forecast, given the picks so far."""
        return [
            Normal(mean, np.sqrt(self.variance(goal)), self.forecast[goal].floor)
            for goal, mean in enumerate(self.means)
        ]

    def worth(self) -> np.ndarray:
        """The value of sending each candidate to the last oracle next."""
        kind = self.now.config.acquisition.kind
        if kind == "thompson":
            draw = self.rng.integers(SAMPLES)
            drawn = [
                Normal(samples[draw], 0.01 * normal.std, normal.floor)
                for samples, normal in zip(self.samples, self.forecast, strict=True)
            ]
            value = optimism(drawn, self.incumbents, 0.0)
        elif kind == "kg":
            goal = self.incumbents.ranked[0]
            confirmed = self.incumbents.goals[goal].score(self.means[goal]) - self.incumbents.level
            gain = self.knowledge(self.now.problem.last) + np.maximum(confirmed, 0)
            value = self._or_else(gain) + in_bounds(self.normals(), self.incumbents.goals)
        elif self.method == "qei":
            value = self._or_else(self._joint_gain())
        else:
            value = self.now.promise(self.normals(), self.incumbents)
        return value + self.log_weight

    def take(self, index: int, oracle: int, values: list[float] | None = None) -> None:
        """Condition on a pick, at the values that it turned out to have, or else at a guess."""
        guess = [np.array([mean[index]]) for mean in self.means]
        if self.method == "liar" and oracle == self.now.problem.last and values is None:
            for goal, worst in zip(self.incumbents.ranked, self.incumbents.worst, strict=True):
                guess[goal] = np.array([self.incumbents.goals[goal].value(worst)])
        for goal, parts in enumerate(self.parts):
            told = values[goal] if values and np.isfinite(values[goal]) else guess[goal][0]
            resolved = {
                k: part for k, part in parts.items() if k <= oracle and part[index, index] > 0
            }
            if resolved:
                column = np.sum([part[index] for part in resolved.values()], axis=0)
                self.means[goal] = self.means[goal] + column / column[index] * (
                    told - self.means[goal][index]
                )
            for k, part in resolved.items():
                parts[k] = part - np.outer(part[index], part[index] / part[index, index])
        if oracle == self.now.problem.last and values is None:
            self.taken.append(index)
            if self.method == "believer":
                self.incumbents = self.incumbents.including(guess)
        if self.diversity:
            likeness = np.max([_correlation(joint, index) ** 2 for joint in self.joint], axis=0)
            self.log_weight += self.diversity * np.log1p(-0.999 * likeness)

    @cached_property
    def samples(self) -> list[np.ndarray]:
        """Joint draws for each goal, from before any pick."""
        drawn = []
        for normal, joint in zip(self.forecast, self.joint, strict=True):
            variances, axes = np.linalg.eigh(joint)
            noise = self.rng.standard_normal((SAMPLES // 2, len(self.rows)))
            noise = noise @ (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T * (normal.std > 0)
            drawn.append(np.maximum(normal.mean + np.vstack([noise, -noise]), normal.floor))
        return drawn

    def knowledge(self, oracle: int) -> np.ndarray:
        """The knowledge gradient: the expected rise of the best predicted score."""
        number = self.incumbents.ranked[0]
        goal, mean = self.incumbents.goals[number], self.means[number]
        resolved = [part for k, part in self.parts[number].items() if k <= oracle]
        covariance = sum(resolved, np.zeros((len(mean),) * 2))
        shift = covariance / np.sqrt(np.maximum(self.variance(number, oracle), 1e-30))[:, None]
        likely = in_bounds(self.normals(), self.incumbents.goals) > np.log(0.5)
        best = np.array(
            [
                goal.score(mean + z * shift).max(
                    axis=1, where=likely, initial=self.incumbents.level
                )
                for z in (*OUTCOMES, 0.0)
            ]
        )
        return np.maximum(ODDS @ best[:-1] - best[-1], 0) * (self.variance(number, oracle) > 0)

    def _joint_gain(self) -> np.ndarray:
        """What each candidate adds to the expected improvement of the batch so far."""
        number = self.incumbents.ranked[0]
        gain = np.maximum(
            self.incumbents.goals[number].score(self.samples[number]) - self.incumbents.level, 0
        )
        for goal, samples in zip(self.incumbents.goals, self.samples, strict=True):
            if goal.bounds:
                gain = gain * (np.clip(samples, *goal.bounds) == samples)
        so_far = gain[:, self.taken].max(axis=1, initial=0, keepdims=True)
        return np.maximum(gain - so_far, 0).mean(axis=0)

    def _or_else(self, gain: np.ndarray) -> np.ndarray:
        """The logarithm of a sampled gain, with ties at zero broken by the analytic one."""
        return np.logaddexp(np.log(gain + 1e-300), improvement(self.normals(), self.incumbents) - 7)


def _correlation(covariance: np.ndarray, index: int) -> np.ndarray:
    scale = np.sqrt(np.diag(covariance) * covariance[index, index])
    return np.clip(covariance[index] / np.maximum(scale, 1e-300), -1, 1)
