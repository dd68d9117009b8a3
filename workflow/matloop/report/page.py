"""The report: one HTML file that needs no network."""

import base64
import hashlib
import time
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from matloop.report import crystal, outcome, remarks, trust, words
from matloop.report.chart import Chart
from matloop.report.facts import ROWS, Facts

FINDINGS = (outcome.progress, outcome.pareto, outcome.hulls, outcome.atlas)

_TEMPLATES = Environment(
    loader=PackageLoader("matloop.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"number": words.number, "counted": words.counted}
_TEMPLATES.globals |= {"crystal": crystal, "remarks": remarks, "digits": words.digits, "ROWS": ROWS}


def render(facts: Facts) -> str:
    script = (files("matloop.report") / "templates" / "script.js").read_text(encoding="utf-8")
    picks = (e for by in facts.entries.values() for e in by.values() if e.origin == "pick")
    return _TEMPLATES.get_template("page.html").render(
        vars(facts),
        facts=facts,
        written=time.strftime("%Y-%m-%d %H:%M %Z"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        findings=_drawable(one for make in FINDINGS for one in make(facts)),
        predictions=_drawable(trust.predictions(facts)),
        fidelities=_drawable(trust.fidelities(facts)),
        rounds=sorted(trust.by_round(facts), key=lambda row: row["round"]),
        picks=sorted(picks, key=lambda entry: entry.round),
    )


def _drawable(charts: Iterable[Chart]) -> list[Chart]:
    return [one for one in charts if one.points]
