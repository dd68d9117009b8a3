from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.io import write
from folders import Folder, parabola
from hypothesis import given
from hypothesis import strategies as st
from report.tables import FAILING, XS, cells, name, page, two_fidelities, x_of, y

from matloop.report import crystal, outcome, trust
from matloop.report import page as rendering
from matloop.report.chart import DIGIT, Axis, Chart, Dot
from matloop.stages import select
from matloop.stages.inline import finish
from matloop.stages.publish import publish
from matloop.stages.views import report
from matloop.stages.views.gather import gather
from matloop.stages.views.tally import tally


def facts_of(folder):
    campaign = folder.campaign()
    return gather(campaign, tally(campaign), "", forecast=False)


def test_the_ranking_has_the_feasible_first_and_the_failures_apart(finished):
    picked = [x_of(id) for id in finished.ids("dear")]
    ranked = [x_of(row[1]) for row in cells(finished, "ranking")]
    feasible = sorted((x for x in picked if x >= 11 and x not in FAILING), key=y, reverse=True)
    assert ranked[: len(feasible)] == feasible
    assert set(ranked) == set(picked) - FAILING
    assert {x_of(row[0]) for row in cells(finished, "failures")} == set(picked) & FAILING != set()


def test_the_best_so_far_follows_the_picks_and_their_cost(finished):
    picked = [x_of(id) for id in finished.ids("dear")]
    good = (y(x) if x >= 11 and x not in FAILING else -np.inf for x in picked)
    best = list(accumulate(good, max))
    by_calls, by_cost = outcome.progress(facts_of(finished))
    steps = dict(by_calls.line)
    assert steps == pytest.approx({calls: best[calls - 1] for calls in steps})
    assert set(best) - {-np.inf} == set(steps.values())
    assert [cost for cost, _ in by_cost.line] == pytest.approx(
        [0.01 * len(XS) + 100 * calls for calls, _ in by_calls.line]
    )


def test_rattling_the_finalists_at_the_end_is_no_cost_of_finding_them(copied):
    campaign, before = copied.campaign(), facts_of(copied).outlay
    first = campaign.picks()[0]
    asked = (*first.asked, "distortion_energy")
    campaign.append([replace(first, asked=asked, references={"method/rattled": 7.0})])
    assert facts_of(copied).outlay == before
    assert tally(campaign)["oracles"][-1]["spent"] == 1807


def test_the_cheap_oracle_is_compared_with_the_dear(finished):
    chart = next(trust.fidelities(facts_of(finished)))
    assert "rank correlation 1.00, mean absolute difference 5." in chart.caption


def test_only_candidates_not_yet_computed_are_forecast(finished):
    left = {name(x) for x in XS} - set(finished.ids("dear"))
    prospects = [row[1] for row in cells(finished, "prospects")]
    assert prospects and set(prospects) <= left


def test_calibration_tells_honest_forecasts_from_too_sure_ones(finished):
    facts, draws = facts_of(finished), np.random.default_rng(0).normal(size=2000)

    def inside_90(std):
        first = facts.ranked[0]
        entry = replace(first.entry, why={"mean": {"y": 0.0}, "std": {"y": std}})
        ranked = [replace(first, entry=entry, values={"y": x, "z": 0}) for x in draws]
        return dict(list(trust.predictions(replace(facts, ranked=ranked)))[1].line)[90]

    assert inside_90(1.0) == pytest.approx(90, abs=2)
    assert inside_90(0.5) == pytest.approx(58.9, abs=3)  # erf(0.822 / √2)


def test_a_failure_names_the_folder_with_its_log(tmp_path):
    folder = parabola(tmp_path, size=4, budget=4)
    (tmp_path / "crash-2").touch()
    folder.run()
    ((id, _, _, reason, logs),) = cells(folder, "failures")
    assert (id, reason) == ("c2", "exit status 1: diverged")
    assert (folder.path / logs / "stderr.txt").read_text() == "diverged\n"


def test_the_pareto_front_is_what_nothing_dominates(tmp_path):
    folder = two_fidelities(tmp_path, budget=40, batch=40)
    folder.edit(objectives={"y": "maximize", "z": "minimize"}, constraints={})
    folder.run()
    (chart,) = outcome.pareto(facts_of(folder))
    assert {dot.y for dot in chart.dots if dot.kind == "best"} == set(range(14)) - FAILING


def test_what_misses_a_window_is_never_the_best(tmp_path):
    folder = two_fidelities(tmp_path, budget=40, batch=40)
    folder.edit(objectives={"y": "maximize", "z": {"between": [20, 30]}}, constraints={})
    folder.run()
    assert page(folder).get_element_by_id("best").text == "c20"
    assert next(outcome.progress(facts_of(folder))).line[-1][1] == pytest.approx(y(20))
    assert {row[1]: row[-1] for row in cells(folder, "ranking")}["c14"] == "z too low"
    folder.edit(objectives={"z": {"between": [50, 60]}})
    report.write_now(folder.campaign().setup)
    assert page(folder).get_element_by_id("best").getprevious().text == "Nearest to the goals"
    assert "No candidate meets the goals" in folder.matloop("status")


@pytest.mark.parametrize("rows", ["a,1,", "a,1,5", "a,1,5\nb,1,5", "a,1,1e30\nb,2,-1e-30"])
def test_a_campaign_with_next_to_nothing_has_a_report(tmp_path, rows):
    settings = {
        "library": {"table": "table.csv", "inputs": ["x"]},
        "objectives": {"y": {"between": [1, 2]}},
        "oracles": [{"kind": "table", "path": "table.csv"}],
    }
    (tmp_path / "table.csv").write_text(f"id,x,y\n{rows}\n")
    folder = Folder(tmp_path, settings)
    folder.run()
    assert "Stopped" in page(folder).text_content()


def test_a_fault_in_the_report_loses_no_result(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(rendering, "render", lambda facts: 1 / 0)
    folder = two_fidelities(tmp_path, budget=3)
    assert "budget" in folder.run()
    assert len(folder.rows("dear")) == 3
    assert "could not be written" in caplog.text


def test_a_running_campaign_rests_between_reports_and_always_ends_with_one(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "REST", 1e9)
    folder = two_fidelities(tmp_path, budget=6)
    campaign = folder.campaign()
    for _ in range(2):  # the screen, then a batch
        finish(campaign, select.next_entries(campaign, 0)[0])
        publish(campaign)
    assert not cells(folder, "picks")
    monkeypatch.setattr(report, "REST", 0)
    publish(campaign)
    assert len(cells(folder, "picks")) == 3
    monkeypatch.setattr(report, "REST", 1e9)
    folder.run()
    assert len(cells(folder, "picks")) == 6


def test_a_report_before_the_screen_ends_leaves_no_features_for_the_search(tmp_path):
    campaign = two_fidelities(tmp_path).campaign()
    campaign.begin()
    assert report.write_now(campaign.setup).is_file()
    assert not list(campaign.setup.work.glob("features-*"))


def test_a_renamed_candidate_has_its_new_name(tmp_path):
    folder = parabola(tmp_path, size=2, budget=2)
    folder.run()
    (folder.path / "library.csv").write_text("id,x\nfirst,0\nsecond,1\n")
    folder.matloop("report")
    assert [row[1] for row in cells(folder, "ranking")] == ["second", "first"]


def test_a_perovskite_is_drawn_with_its_octahedron():
    places = [(0, 0, 0), (0.5, 0.5, 0.5), (0.5, 0.5, 0), (0.5, 0, 0.5), (0, 0.5, 0.5)]
    model = crystal.model(Atoms("SrTiO3", scaled_positions=places, cell=[3.905] * 3, pbc=True))
    assert (len(model["atoms"]), len(model["bonds"])) == (8 + 1 + 6, 6)


def test_a_molecule_is_drawn_whole_and_a_network_ends_at_the_cell():
    diamond = crystal.model(bulk("C", a=3.57, cubic=True))
    assert (len(diamond["atoms"]), len(diamond["bonds"])) == (8 + 6 + 4, 16)
    astride = Atoms("N2", [(0.5, 3, 3), (5.4, 3, 3)], cell=[6] * 3, pbc=True)
    assert len(crystal.model(astride)["bonds"]) == 2


def test_two_elements_give_a_hull(tmp_path):
    """CuAu orders as L1₀ with about -0.05 eV/atom by PBE, and rock salt lies far above."""
    folder = Folder(
        tmp_path,
        {"library": {"structures": "cells.xyz"}, "objectives": {"formation_energy": "min"}},
    )
    folder.edit(finalists=0)
    layered = Atoms(
        "CuAu", scaled_positions=[(0, 0, 0), (0.5,) * 3], cell=[2.85, 2.85, 3.65], pbc=True
    )
    write(tmp_path / "cells.xyz", [layered, bulk("CuAu", "rocksalt", a=5.1)])
    folder.run()
    (chart,) = outcome.hulls(facts_of(folder))
    assert np.array(chart.line) == pytest.approx(np.array([(0, 0), (0.5, -0.05), (1, 0)]), abs=0.02)
    assert [dot.kind for dot in chart.dots] == ["best", "plain"]


def test_any_cell_is_shown_as_the_conventional_one():
    for silicon in (bulk("Si", a=5.43), bulk("Si", a=5.43).repeat(2)):
        atoms, line = crystal.conventional(silicon)
        assert (len(atoms), line) == (8, "Fd-3m, a = b = c = 5.43 Å")
    _, line = crystal.conventional(bulk("Mg", a=3.21, c=5.21))
    assert line == "P6_3/mmc, a = b = 3.21 Å, c = 5.21 Å, γ = 120.0°"


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-9, 9)), min_size=1))
def test_no_point_lies_below_the_hull_which_is_convex(points):
    xs, ys = np.transpose(hull := outcome.lower_hull(points))
    assert set(hull) <= set(points)
    assert all(height >= np.interp(x, xs, ys) - 1e-9 for x, height in points)
    assert all(a < b for a, b in pairwise(np.diff(ys) / np.diff(xs)))


@given(st.lists(st.floats(-1e12, 1e12, allow_subnormal=False), min_size=1))
def test_an_axis_holds_its_values_under_a_few_distinct_labels(values):
    axis = Axis.around(values, 0, 100)
    labels = [text for _, text in axis.ticks()]
    assert all(0 < axis(value) < 100 for value in values)
    assert 2 <= len(set(labels)) == len(labels) <= 7


@pytest.mark.parametrize("ends", [(0, 1.1e9), (-1234.5678, -1234.5671), (-3e-9, 0), (0, 90_000)])
def test_no_number_on_an_axis_is_cut_off_or_covers_another(ends):
    across, up = Chart("", "", "", [Dot(end, end, "") for end in ends]).axes
    for place, text in up.ticks():
        assert up(float(text.replace(",", ""))) == place
        assert DIGIT * len(text) + 20 < across.start  # beside the axis's name
    for (left, text), (right, _) in pairwise(across.sparse_ticks()):
        assert DIGIT * len(text) < right - left
