"""Serve requests with one oracle, and put the results in the cache."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from ase import Atoms

from matloop.errors import Crash, OutOfTime
from matloop.oracles.protocol import Oracle, Site, Work
from matloop.store.cache import Cache
from matloop.store.calculation import Request, Result
from matloop.store.crash_log import Case
from matloop.store.locks import Busy, hold

BULK = ("relax", "lookup")
"""Rules whose calculations are so cheap that they go in batches, and need no lock."""
CHUNK = 1000
"""A job that is killed loses at most this many of them."""


class GivenUp(Exception):
    """A calculation has crashed at its last attempt."""


def serve(
    oracle: Oracle, requests: Sequence[Request], cache: Cache, site: Site, campaign: str, log: Path
) -> None:
    """Prerequisites come first. `campaign` is who pays, and `log` is its log of crashes."""

    def compute(works: list[Work]) -> list[Result]:
        results = [
            replace(result, provenance=result.provenance | {"campaign": campaign})
            for result in oracle.run(works, site)
        ]
        cache.add(dict(zip((work.request for work in works), results, strict=True)))
        return results

    def compute_watched(work: Work) -> None:
        case = Case.of(log, oracle.config.name, work.request.task, work.request.key)
        earlier, proven = case.of_its_kind(), case.would_prove()
        try:
            (result,) = compute([work])
        except Crash as crash:
            case.note_crash(str(crash), proven)
            if case.given_up:
                raise GivenUp from crash
            raise
        except OutOfTime:  # or stray crashes would add up over a long calculation's jobs
            case.close()
            raise
        case.close()
        for other in earlier if result.files and not result.failure else ():  # the program ran
            other.note_that_another_worked()

    if oracle.rule in BULK:
        for start in range(0, len(requests), CHUNK):
            chunk = requests[start : start + CHUNK]
            while works := [work for request in chunk if (work := prepare(request, cache))]:
                compute(works)
        return
    with suppress(OutOfTime, GivenUp):  # the lane's next step sees to what is left
        for request in requests:
            with suppress(Busy), hold(cache.lock_path(request.key)):
                if work := prepare(request, cache):
                    compute_watched(work)
    _tidy(requests, cache)


def prepare(request: Request, cache: Cache) -> Work | None:
    """The work to do, or None if it is done or its parent is not."""
    if cache.fetch(request):
        return None
    folder = cache.folder(request.key)
    if request.parent:
        parent = cache.fetch(request.parent)
        if parent is None or parent.failure:
            return None
        start = _strained(parent.structure, request.options.get("strain", [0] * 6))
        return Work(request, start, folder, parent, cache.folder(request.parent.key))
    guess = cache.fetch(request.guess) if request.guess else None
    if guess and guess.structure and not guess.failure:
        return Work(request, guess.structure.copy(), folder, guess=guess)
    return Work(request, request.structure and request.structure.copy(), folder)


def _strained(atoms: Atoms, strain: Sequence[float]) -> Atoms:
    xx, yy, zz, yz, xz, xy = strain
    tensor = np.array([[xx, xy / 2, xz / 2], [xy / 2, yy, yz / 2], [xz / 2, yz / 2, zz]])
    strained = atoms.copy()
    strained.set_cell(atoms.cell @ (np.eye(3) + tensor), scale_atoms=True, apply_constraint=False)
    return strained


def _tidy(requests: Sequence[Request], cache: Cache) -> None:
    """A success's folder goes, since its record has the raw outputs. A failure's stays."""
    parents = [request.parent for request in requests if request.parent]
    results: dict[str, Result | None] = {r.key: cache.fetch(r) for r in (*requests, *parents)}
    if all(results.values()):
        for key, result in results.items():
            if result and not result.failure:
                shutil.rmtree(cache.folder(key), ignore_errors=True)
