"""What the report's tables say of a candidate in words."""

import math

from matloop.report.facts import Goal, Ranked

RULES = {
    "auto": "the chance of being among the best",
    "ei": "expected improvement",
    "ucb": "an upper confidence bound",
    "thompson": "Thompson sampling",
    "ehvi": "expected hypervolume improvement",
    "kg": "the knowledge gradient",
}
"""By the kind of acquisition."""


def reason(by: str) -> str:
    """Why a candidate was picked, from the ledger's word for it."""
    return RULES.get(by, by.removesuffix(" (auto)"))


def remarks(one: Ranked, goals: list[Goal]) -> str:
    found, notes = [], one.entry.notes
    for goal in goals:
        if not math.isfinite(value := one.values[goal.name]):
            found.append(f"no {goal.name} from {goal.oracle}")
        elif goal.bounds and not goal.bounds[0] <= value <= goal.bounds[1]:
            found.append(f"{goal.name} too {'low' if value < goal.bounds[0] else 'high'}")
    found += ["imported"] * (one.entry.origin == "import") + [one.caveat, one.entry.reason]
    phrases = {
        "gap_type": "{} gap",
        "magnetic_order": "{}",
        "decomposition": "competes with {}",
        "hull_without": "hull without {}",
        "emptied_host_changed": "emptied host: {}",
        "residual_stress": "under a stress of {}",
        "adsorption_flags": "the adsorbate {}",
    }
    found += [phrase.format(notes[name]) for name, phrase in phrases.items() if name in notes]
    return "; ".join(filter(None, dict.fromkeys(found)))
