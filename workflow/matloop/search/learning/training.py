"""From each oracle's results to beliefs about its properties."""

import numpy as np

from matloop.config.search import SearchConfig
from matloop.config.surrogates import AutoSurrogate, SparseGPSurrogate
from matloop.search.learning.calibration import calibrate, enlargement
from matloop.search.learning.chain import Belief, Known
from matloop.search.learning.inputs import Inputs
from matloop.search.learning.labels import Labels
from matloop.search.learning.link import DOUBT, sources
from matloop.search.normal import Normal
from matloop.search.problem import Key, Problem
from matloop.search.surrogates import make_surrogate
from matloop.search.surrogates.base import Surrogate
from matloop.search.surrogates.layout import Layout

FEWEST = 5  # with fewer results, only the default surrogate's priors give a sound forecast
MOST = 4000  # with more, the default surrogate gives way to the sparse GP


def learn(
    problem: Problem, inputs: Inputs, layout: Layout, config: SearchConfig
) -> dict[Key, Belief | Known]:
    """Beliefs about the goals and the cheaper values that they lean on, cheapest first."""
    # A screen's values are features already, but `pretrained` takes them as its model.
    leans_on = sources(problem, set(inputs.known), screens=config.surrogate.kind == "pretrained")
    beliefs: dict[Key, Belief | Known] = {key: Known(*key) for key in inputs.known}
    for oracle in range(len(problem.evidence)):
        wanted = [
            Labels.of(problem, inputs, key, beliefs[source] if source else None)
            for key, source in leans_on.items()
            if key[1] == oracle
        ]
        if config.surrogate.kind == "mlp" and all(len(one.rows) >= FEWEST for one in wanted):
            surrogates = _heads(wanted, inputs, layout, config) if wanted else []
        else:
            surrogates = [_surrogate(labels, inputs, layout, config) for labels in wanted]
        for labels, surrogate in zip(wanted, surrogates, strict=True):
            beliefs[labels.key] = _belief(labels, surrogate)
    return beliefs


def _surrogate(labels: Labels, inputs: Inputs, layout: Layout, config: SearchConfig) -> Surrogate:
    options = config.surrogate
    if len(labels.rows) < FEWEST and options.kind != "pretrained":
        options = AutoSurrogate()
    elif len(labels.rows) > MOST and options.kind == "auto":
        options = SparseGPSurrogate()
    surrogate, guess = make_surrogate(options, layout, config.seed), labels.guess
    if options.kind == "pretrained" and options.model:
        surrogate.output = None if labels.below else labels.goal
        guess = 0.0, DOUBT * guess[1]
    sides = -1.0 * (labels.values <= labels.floor)
    return surrogate.fit(inputs.matrix(labels.rows), labels.residuals, labels.errors, sides, guess)


def _heads(
    wanted: list[Labels], inputs: Inputs, layout: Layout, config: SearchConfig
) -> list[Surrogate]:
    """One network for all of an oracle's properties."""
    rows = np.unique(np.concatenate([labels.rows for labels in wanted]))
    places = [np.searchsorted(rows, labels.rows) for labels in wanted]
    residuals, errors = np.full((2, len(rows), len(wanted)), np.nan)
    for head, (labels, place) in enumerate(zip(wanted, places, strict=True)):
        residuals[place, head], errors[place, head] = labels.residuals, labels.errors
    network = make_surrogate(config.surrogate, layout, config.seed)
    network.fit(inputs.matrix(rows), residuals, errors)
    return [network.head(head, place) for head, place in enumerate(places)]


def _belief(labels: Labels, surrogate: Surrogate) -> Belief:
    mean, std = surrogate.held_out
    scored = np.isfinite(mean)
    held_out = Normal(mean + labels.values - labels.residuals, std, labels.floor).at(scored)
    stretch, figures = calibrate(held_out, labels.values[scored])
    figures = {"results": len(labels.rows), **figures, **surrogate.report}
    if below := labels.below:
        figures["leans_on"] = {"property": below.name, "oracle": below.oracle, **vars(labels.link)}
    return Belief(
        *labels.key,
        surrogate=surrogate,
        rows=labels.rows,
        values=labels.values,
        floor=labels.floor,
        below=below,
        link=labels.link,
        stretch=stretch,
        enlargement=enlargement(held_out.stretched(stretch), labels.values[scored]),
        diagnostics=figures,
    )
