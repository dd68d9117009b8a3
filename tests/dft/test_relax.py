"""The driver and the guided relaxation, with effective-medium theory standing in for a code."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ase.build import bulk, fcc100
from ase.calculators.emt import EMT
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from ase.units import GPa

from matloop.config.dft import DftConfig
from matloop.errors import OutOfTime, SiteError
from matloop.oracles.dft import guide
from matloop.oracles.dft.code import Outcome, Repair
from matloop.oracles.dft.tasks import perform
from matloop.oracles.protocol import Site, Work
from matloop.store.calculation import Request


class Medium:
    """Dies at the runs that are listed, and keeps a note of every step."""

    def __init__(self, deaths=()):
        self.deaths, self.steps = deaths, []

    def run(self, step, folder, site):
        self.steps.append(step)
        if len(self.steps) in self.deaths:
            return
        atoms = step.atoms.copy()
        atoms.calc = EMT()
        if step.kind == "relax":
            BFGS(FrechetCellFilter(atoms), logfile=None).run(1e-3)
        # A draft is off by 1 GPa, twenty times the threshold.
        values = {"forces": atoms.get_forces(), "stress": atoms.get_stress() + step.draft * GPa}
        outcome = Outcome(
            "converged", atoms=atoms.copy(), energy=atoms.get_potential_energy(), **values
        )
        (folder / "outcome").write_bytes(pickle.dumps(outcome))

    def read(self, folder):
        path = folder / "outcome"
        return pickle.loads(path.read_bytes()) if path.exists() else Outcome("truncated")

    def repair(self, step, outcome, folder):
        return None

    def clean(self, folder, keep_density):
        pass

    def evidence(self, folder):
        return []


def alloy():
    atoms = bulk("Cu", a=3.9).repeat((2, 2, 1))
    atoms.symbols = ["Cu", "Au", "Ag", "Al"]
    atoms.rattle(0.08, seed=1)
    return atoms


def relaxed(code, folder: Path, atoms=None, site=None, **settings):
    atoms = atoms or alloy()
    config = DftConfig(kind="any", **{"ionic": "guided"} | settings)
    return perform(
        code, config, Work(Request("relax", {}, structure=atoms), atoms, folder), site or Site()
    )


@pytest.fixture(scope="module")
def minimum(tmp_path_factory):
    return relaxed(Medium(), tmp_path_factory.mktemp("native"), ionic="native").values["energy"]


def test_guided_ends_on_a_tight_calculation_at_the_minimum(tmp_path, minimum):
    code = Medium()
    result = relaxed(code, tmp_path)
    assert result.values["energy"] == pytest.approx(minimum, abs=4e-3)
    assert np.abs(result.values["forces"]).max() < 0.01
    assert result.structure.positions == pytest.approx(code.steps[-1].atoms.positions)
    assert np.abs(result.values["stress"]).max() < 0.05 * GPa
    first, last = code.steps[0], code.steps[-1]
    assert (first.slack > 1, first.draft, last.slack, last.draft) == (True, True, 1, False)
    assert np.prod(first.mesh) < np.prod(last.mesh) / 4
    assert {step.kind for step in code.steps} == {"scf"}


def test_kills_cost_only_the_runs_that_they_hit(tmp_path):
    calm, unlucky = Medium(), Medium(deaths=(2, 4, 7))
    expected = relaxed(calm, tmp_path / "calm")
    for _ in unlucky.deaths:
        with pytest.raises(SiteError):
            relaxed(unlucky, tmp_path / "unlucky")
    assert relaxed(unlucky, tmp_path / "unlucky").values["energy"] == pytest.approx(
        expected.values["energy"]
    )
    assert len(unlucky.steps) == len(calm.steps) + 3


def test_a_job_that_is_out_of_time_takes_one_step_and_no_more(tmp_path):
    code = Medium()
    for jobs in (1, 2):
        with pytest.raises(OutOfTime):
            relaxed(code, tmp_path, site=Site(deadline=0))
        assert len(code.steps) == jobs


def test_a_useless_guide_hands_over_to_the_code(tmp_path, monkeypatch, minimum):
    monkeypatch.setattr(guide.Guide, "propose", lambda g: (g.points[-1] + 1e-3 * g.slopes[-1], 1))
    result = relaxed(Medium(), tmp_path)
    assert result.provenance["optimiser"] == "native"
    assert "no progress" in result.provenance["repairs"][0]
    assert result.values["energy"] == pytest.approx(minimum, abs=4e-3)


def test_a_cell_that_shrinks_is_finished_on_its_own_mesh(tmp_path):
    code = Medium()
    result = relaxed(code, tmp_path, bulk("Al", a=4.6))
    assert result.provenance["mesh"] == list(code.steps[-1].mesh) == [19, 19, 19]
    assert (16, 16, 16) not in {step.mesh for step in code.steps}  # the starting cell's


def test_a_draft_that_fails_does_not_fail_the_candidate(tmp_path, minimum):
    class Fussy(Medium):
        def run(self, step, folder, site):
            super().run(step, folder, site)
            if step.draft:
                (folder / "outcome").write_bytes(pickle.dumps(Outcome("scf_not_converged")))

    assert relaxed(Fussy(), tmp_path).values["energy"] == pytest.approx(minimum, abs=4e-3)


def test_a_draft_that_keeps_dying_is_dropped(tmp_path, minimum):
    class Brittle(Medium):
        def run(self, step, folder, site):
            if not step.draft:
                super().run(step, folder, site)

    for _ in range(2):  # once for each mesh
        with pytest.raises(SiteError):
            relaxed(Brittle(), tmp_path)
    assert relaxed(Brittle(), tmp_path).values["energy"] == pytest.approx(minimum, abs=4e-3)


def test_a_drafts_repairs_stay_out_of_the_result(tmp_path):
    class Mended(Medium):
        def run(self, step, folder, site):
            super().run(step, folder, site)
            if step.draft and not step.repairs:
                (folder / "outcome").write_bytes(pickle.dumps(Outcome("error:solver")))

        def repair(self, step, outcome, folder):
            return Repair("another solver", replace(step, repairs={"solver": {}}))

    code = Mended()
    result = relaxed(code, tmp_path, bulk("Al"))
    assert code.steps[1].repairs
    assert code.steps[-1].repairs == result.provenance["repaired_settings"] == {}


def test_a_later_job_with_another_guess_goes_on_from_the_first(tmp_path):
    def job(code, folder, guess, site):
        work = Work(Request("relax", {}, structure=bulk("Cu")), bulk("Cu", a=guess), folder)
        return perform(code, DftConfig(kind="any", ionic="guided"), work, site)

    calm, code = Medium(), Medium()
    expected = job(calm, tmp_path / "calm", 3.4, Site())
    for _ in range(2):
        with pytest.raises(OutOfTime):
            job(code, tmp_path / "torn", 3.4, Site(deadline=0))
    result = job(code, tmp_path / "torn", 3.9, Site())
    assert result.values["energy"] == pytest.approx(expected.values["energy"])
    assert [step.mesh for step in code.steps] == [step.mesh for step in calm.steps]


def test_a_field_that_breaks_the_symmetry_is_left_to_the_code(tmp_path):
    class Pulled(Medium):
        def read(self, folder):
            outcome = super().read(folder)
            pull = np.outer([-1, 2, -1], [0, 0, 0.1]) * (self.steps[-1].kind == "scf")
            return replace(outcome, forces=outcome.forces + pull)

    slab = fcc100("Al", (1, 1, 3), vacuum=5, periodic=True)
    assert relaxed(Medium(), tmp_path / "calm", slab).provenance["optimiser"] == "guided"
    assert relaxed(Pulled(), tmp_path / "field", slab).provenance["optimiser"] == "native"


@pytest.mark.parametrize("metal", ["Ni", "Al"])
def test_only_a_magnetic_cell_starts_afresh_on_its_own_mesh(tmp_path, metal):
    code = Medium()
    relaxed(code, tmp_path, bulk(metal))
    final = next(step for step in code.steps if not step.draft)
    assert (final.restart is None) == (metal == "Ni")


def test_a_relaxation_that_the_code_began_is_left_to_it(tmp_path):
    code = Medium()
    before = relaxed(code, tmp_path, ionic="native")
    runs = len(code.steps)
    assert relaxed(code, tmp_path, ionic="guided").values == before.values
    assert len(code.steps) == runs
