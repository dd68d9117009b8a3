"""For the user to read: the files that the real run would start with on the rehearsal's picks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from matloop.errors import InputError
from matloop.stages.campaign import Campaign
from matloop.stages.compute import prepare
from matloop.stages.evaluate import calculator


def write_dft_inputs(rehearsal: Campaign) -> Iterator[str]:
    """Gives a line about each DFT oracle."""
    real = Campaign(rehearsal.setup, rehearse=False)
    for member in real.members:
        if member.oracle.rule != "dft" or member.geometry:
            continue
        folder = rehearsal.setup.results / "inputs" / member.name
        try:
            for number, entry in enumerate(rehearsal.picks(), 1):
                candidate = rehearsal.candidate(entry)
                request = calculator(real, member, candidate).relax(candidate.structures[0]).request
                name = f"{number:03d}-" + re.sub(r"[^\w.+-]+", "_", candidate.id)[:60]
                if work := prepare(request, real.cache):
                    member.oracle.write_inputs(replace(work, folder=folder / name))
        except InputError as error:
            yield f"The inputs for {member.name} could not be written here: {error}"
        else:
            yield f"Inputs for {member.name}: {folder.relative_to(rehearsal.setup.folder)}"
