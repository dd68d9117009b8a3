"""How each goal's value follows from the calculations."""

from matloop.oracles.protocol import DirectOracle
from matloop.properties.elasticity import STRAIN
from matloop.properties.scale import needs_corrections
from matloop.report.citations import Paragraph
from matloop.stages.campaign import Campaign
from matloop.stages.panel import Member
from matloop.store.ledger import Entry

ENERGY_DIFFERENCES = ("formation_energy", "energy_above_hull", "voltage")


def describe(text: Paragraph, campaign: Campaign) -> None:
    sentences, corrected, averaged = [], False, False
    for name, rule in campaign.config.goals:
        member = campaign.answers(name, rule)
        done = [e for e in campaign.history.entries[member.name].values() if name in e.values]
        if done and (name in member.exact or not isinstance(member.oracle, DirectOracle)):
            sentences.append(_definition(campaign, member, name, done))
            corrected |= name in ENERGY_DIFFERENCES and needs_corrections(member.oracle)
            averaged |= any(f"{name}_spread" in entry.values for entry in done)
    for sentence in dict.fromkeys(sentences):
        text.add(sentence)
    if corrected:
        text.add(f"Energy differences include the MP2020 corrections{text.cite('mp2020')}.")
    if averaged:
        text.add("An alloy's values are means over its orderings.")


def _definition(campaign: Campaign, member: Member, name: str, done: list[Entry]) -> str:
    """Empty for a property that its name defines, and for a user's recipe."""
    options = campaign.config.properties
    match name:
        case "band_gap":
            sampled = " ".join({entry.notes.get("gap_sampling", "") for entry in done})
            search = ", along symmetry lines and near the edges" * ("symmetry lines" in sampled)
            hybrid = " (off the mesh with PBE, and then at its edges with the hybrid)"
            return f"Band gaps were sought on the mesh{search}{hybrid * ('hybrid' in sampled)}."
        case "formation_energy":
            return "Formation energies are measured from the elements, computed by the same method."
        case "energy_above_hull" if options.hull:
            source = options.hull.entries or options.hull.structures
            return f"The hull is that of the elements and the phases in '{source and source.name}'."
        case "bulk_modulus" | "shear_modulus":
            return (
                f"Moduli are Voigt–Reuss–Hill averages of the elastic tensor, {_strains(member)}."
            )
        case "voigt_bulk_modulus":
            return f"The bulk modulus is the Voigt average, {_strains(member, 'isotropic ')}."
        case "voltage":
            ion = options.cathode.ion
            return f"Voltages are means over the removal of all {ion}, against its metal."
        case "capacity":
            return "Capacities are theoretical, from the metals' oxidation states."
        case "adsorption_energy":
            return (
                "Adsorption energies are for one adsorbate in the slab's cell on its best site, "
                "against molecules in the gas, and without zero-point energy or entropy."
            )
    return ""


def _strains(member: Member, kind: str = "") -> str:
    ions = "clamped" if getattr(member.oracle.config, "ionic", "") == "none" else "relaxed"
    size = 100 * STRAIN[member.oracle.rule]
    return f"from the stresses at {kind}strains of ±{size:g}% with {ions} ions"
