"""A relaxation made of single points, each with a fresh basis, so that the last is the result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from ase.units import GPa

from matloop.config.dft import Precision
from matloop.oracles.dft.cells import Space
from matloop.oracles.dft.code import Outcome, Step
from matloop.oracles.dft.drafts import drafts
from matloop.oracles.dft.driver import Driver, Failure
from matloop.oracles.dft.guide import Guide
from matloop.store.keys import Json
from matloop.store.structures import structure_from_json, structure_to_json

PATIENCE = 6
"""Steps that may pass with neither a lower energy nor a smaller residual."""
NEAR = 5.0
"""A step from this many times the thresholds may well end within them."""
LOOSEST = 100.0
"""The SCF threshold far from the minimum, in units of the final one."""
SOFT_SLOPE = 0.01
"""Å. The energy per atom left to gain may be the force threshold times this."""


def excess(precision: Precision, space: Space, outcome: Outcome) -> float:
    """The largest force or stress, in units of its threshold."""
    force, stress = space.residuals(outcome.forces, outcome.stress)
    return max(force / precision.fmax, stress / GPa / precision.stress_max)


class Visit(NamedTuple):
    step: Step
    outcome: Outcome
    tight: bool
    """The SCF ran to the full threshold."""
    left: float
    """See `excess`."""
    gain: float
    """The energy thought to be left, in units of what may be. A soft mode can hide much."""
    idle: int
    """Steps since the last progress."""


class Descent:
    def __init__(self, driver: Driver, precision: Precision, space: Space) -> None:
        self.driver, self.precision, self.space = driver, precision, space
        self.guide = Guide(space)
        self.point, self.slack = np.zeros(space.size), 1.0
        """Where the next run is, and how loose its SCF may be."""

    def approach(self, step: Step) -> Step:
        """The step, moved near its minimum by drafts. A draft that fails condemns nothing."""
        self.slack, settings = LOOSEST, self.driver.settings
        for draft in drafts(step):
            rough = replace(step, mesh=draft.mesh, draft=True)
            name = "draft{}x{}x{}".format(*draft.mesh)
            with suppress(Failure):
                for visit in self._walk(rough, name, draft.needs_gap):
                    step = replace(step, restart=visit.step.restart, gap=visit.step.gap)
                    if (visit.left < NEAR and visit.gain < 2) or visit.idle >= 2:
                        break
            # Moments may die on a coarse mesh, and an SCF never revives them.
            if draft.mesh != step.mesh and step.magnetic:
                step = replace(step, restart=None)
        self.driver.settings = settings  # a draft's repairs must not reach the result
        return replace(step, atoms=self.space.atoms(self.point))

    def finish(self, step: Step, name: str) -> tuple[Step, Outcome | None]:
        """The step at its last geometry, with its outcome, or None if the guide stopped helping."""
        for visit in self._walk(step, name):
            if visit.tight and visit.left <= 1 and (visit.gain < 1 or visit.idle):
                return visit.step, visit.outcome
            if visit.idle >= PATIENCE:
                break
        return visit.step, None

    def _walk(self, step: Step, prefix: str, needs_gap: bool = False) -> Iterator[Visit]:
        lowest, smallest, idle = np.inf, np.inf, 0
        for name in (f"{prefix}-{index}" for index in range(40 + 2 * self.space.size)):
            step, tight = replace(step, atoms=self.space.atoms(self.point)), self.slack == 1
            single = replace(step, kind="scf", slack=self.slack * step.slack)
            outcome = self.driver.call(name, single)
            gap = outcome.bands and outcome.bands.gap()
            if needs_gap and not gap:
                return
            step = replace(step, restart=self.driver.latest, gap=gap or 0.0)

            assert outcome.energy is not None
            left = excess(self.precision, self.space, outcome)
            idle = 0 if outcome.energy < lowest - 1e-4 or left < smallest else idle + 1
            lowest, smallest = min(lowest, outcome.energy), min(smallest, left)
            slope = self.space.gradient(self.point, outcome.forces, outcome.stress)
            self.guide.observe(self.point, slope, step.mesh)
            planned = self.driver.remember(name, self._plan)
            self.point = self.space.locate(structure_from_json(planned["structure"]), self.point)
            gain = planned["gain"] / len(step.atoms) / (SOFT_SLOPE * self.precision.fmax)
            # Errors go as the root of the threshold. Forces are corrected for them, stress is not.
            far = max(left if step.cell == "fixed" else left / 3, gain) / NEAR
            self.slack = float(np.clip(far**2, 1, LOOSEST))
            yield Visit(step, outcome, tight, left, gain, idle)

    def _plan(self) -> Json:
        target, gain = self.guide.propose()
        return {"structure": structure_to_json(self.space.atoms(target)), "gain": gain}
