"""The tasks of a DFT oracle, each a few steps of the driver."""

from dataclasses import replace

import numpy as np

from matloop.config.dft import DftConfig
from matloop.errors import SiteError
from matloop.oracles.dft import edges
from matloop.oracles.dft.code import Code, Outcome, Step
from matloop.oracles.dft.driver import Driver, Failure
from matloop.oracles.dft.kpoints import mesh_points, rotations, stars
from matloop.oracles.dft.relax import relax
from matloop.oracles.dft.start import first_step, library_cell
from matloop.oracles.geometry import structure_change, vacuum_axes
from matloop.oracles.protocol import Site, Work
from matloop.store.calculation import Result
from matloop.store.keys import Json


def perform(code: Code, config: DftConfig, work: Work, site: Site) -> Result:
    driver = Driver(code, work.folder, site)
    if work.parent and work.request.task in ("strain", "band_edges"):
        driver.settings = work.parent.provenance.get("repaired_settings", {})
    task = _band_edges if work.request.task == "band_edges" else _ground_state
    try:
        try:
            result = task(driver, config, work, first_step(config, work))
        except Failure as failure:
            result = Result(failure=str(failure))
        for run in driver.runs():
            code.clean(run, keep_density=run == driver.latest and not result.failure)
        history = {
            "repairs": driver.repairs,
            "repaired_settings": driver.settings,
            "scf_iterations": driver.scf_iterations,
            "scf_cycles": driver.scf_cycles,
            "last_run": driver.latest and driver.latest.name,
        }
        return replace(
            result,
            cost=driver.core_hours(),
            provenance=result.provenance | history,
            files=tuple(path for run in driver.runs() for path in code.evidence(run)),
        )
    except OSError as error:
        raise SiteError(f"{work.folder}: {error}") from error


def _ground_state(driver: Driver, config: DftConfig, work: Work, step: Step) -> Result:
    notes: Json = {}
    if step.kind == "relax":
        own_mesh = work.request.task == "relax"
        step, outcome, notes = relax(driver, config, step, own_mesh)
    else:
        outcome = driver.call("scf", step)
    values = outcome.values()
    if step.magnetic:
        notes["starting_moments"] = step.atoms.get_initial_magnetic_moments().tolist()
    else:
        values["total_magnetisation"] = 0.0
    if work.request.task == "relax" and (
        change := structure_change(library_cell(config, work), step.atoms)
    ):
        values["structure_changed"] = change
    notes |= {"mesh": list(step.mesh), "frontier": _frontier(outcome)}
    return Result(values, step.atoms, provenance=outcome.provenance | notes)


def _frontier(outcome: Outcome) -> Json | None:
    """What `band_edges` needs of the mesh's bands, which spares a metal any further run."""
    if outcome.bands is None or (gap := outcome.bands.gap()) is None:
        return None
    if gap == 0:
        return {"metal": True}
    found = edges.Edges.of(outcome.bands)
    return {"kpoints": found.kpoints.round(10).tolist(), "depths": found.depths.round(5).tolist()}


def _band_edges(driver: Driver, config: DftConfig, work: Work, step: Step) -> Result:
    sampling = "{}×{}×{} mesh".format(*step.mesh)
    parent = work.parent.provenance if work.parent else {}
    frontier = parent.get("frontier")
    if frontier is None:
        outcome = driver.call("scf", step)
        frontier, step = _frontier(outcome), replace(step, restart=driver.latest)
    if frontier is None:
        raise Failure("no empty band was computed, so the gap is unknown")
    if "metal" in frontier:
        return Result({"band_gap": 0.0, "gap_sampling": sampling}, step.atoms)
    on_mesh = edges.Edges(
        np.array(frontier["kpoints"]), np.array(frontier["depths"]), config.spin_orbit
    )
    if vacuum_axes(step.atoms).all():
        return Result(on_mesh.values(sampling), step.atoms)

    found, semilocal = on_mesh, replace(step, semilocal=config.hybrid)
    kept = step.restart is not None and driver.code.has_density(step.restart)
    if config.hybrid or not kept or driver.ran("density"):
        bands = driver.call("density", semilocal).bands
        assert bands is not None
        found, semilocal = edges.Edges.of(bands), replace(semilocal, restart=driver.latest)
    spacing = config.precision.path_spacing
    found = edges.search(driver, replace(semilocal, kind="bands"), found, spacing)
    sampling += f", symmetry lines at {spacing:g}/Å and a search near the edges"
    sampling += f" ({len(found.kpoints)} k-points)"
    if config.hybrid:
        found = _hybrid_edges(driver, step, on_mesh, found.points)
        sampling = f"{sampling} with PBE, then its edges with the hybrid"
    provenance = {"edge_kpoints": found.points.round(4).tolist(), "mesh_gap": on_mesh.gap}
    return Result(found.values(sampling), step.atoms, provenance=provenance)


def _hybrid_edges(
    driver: Driver, step: Step, known: edges.Edges, points: np.ndarray
) -> edges.Edges:
    """A hybrid has no fixed-density run, so points off the mesh need another SCF."""
    turns = rotations(step.atoms, step.symmetry)
    missing = points[~np.isin(stars(points, turns), stars(mesh_points(step.mesh), turns))]
    if not len(missing):
        return known
    extended = replace(step, kpoints=np.unique(missing, axis=0), restart=driver.latest)
    bands = driver.call("hybrid", extended).bands
    assert bands is not None
    return edges.Edges.of(bands)
