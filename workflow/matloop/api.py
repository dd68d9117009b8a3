"""A campaign from Python. Each call reads the campaign anew, so it may be running meanwhile."""

import io
import tempfile
from pathlib import Path

import pandas as pd
from ase import Atoms

from matloop.stages import results
from matloop.stages.campaign import changing
from matloop.stages.intake import lab
from matloop.stages.setup import Setup
from matloop.stages.views import export, report
from matloop.stages.views.status import status
from matloop.stages.views.tally import open_to_read
from matloop.store.keys import Json


class Campaign:
    """The campaign in a folder, or with `rehearsal`, its run under `mlip_only`."""

    def __init__(self, folder: str | Path = ".", rehearsal: bool = False) -> None:
        self.folder, self.rehearsal = Path(folder).expanduser().absolute(), rehearsal
        self._setup().config  # noqa: B018  refuses a bad config at once

    def __repr__(self) -> str:
        return f"Campaign({str(self.folder)!r}{', rehearsal=True' * self.rehearsal})"

    def _setup(self) -> Setup:
        return Setup.open(self.folder, overrides={"mlip_only": True} if self.rehearsal else {})

    def table(self) -> pd.DataFrame:
        """The rows of results.csv."""
        campaign = open_to_read(self._setup())
        rows = results.rows(campaign)
        return pd.DataFrame(rows, columns=results.columns(campaign, rows))

    def ranking(self) -> pd.DataFrame:
        """What the last oracle has answered, best first, with each goal's value."""
        campaign = open_to_read(self._setup())
        rows = [
            {"id": campaign.id_of(one.entry), "formula": one.entry.candidate.formula}
            | {"feasible": one.feasible, "front": one.front, **one.values}
            for one in results.standings(campaign)
        ]
        names = ["id", "formula", *dict(campaign.config.goals), "feasible", "front"]
        return pd.DataFrame(rows, columns=names)

    def structures(self, oracle: str | None = None, everything: bool = False) -> list[Atoms]:
        """What `matloop export` writes: by default, the last oracle's final structures."""
        campaign = open_to_read(self._setup())
        return list(export.structures(campaign, export.source(campaign, oracle), everything))

    def status(self) -> Json:
        """What `matloop status --json` prints."""
        return status(self._setup())

    def report(self) -> Path:
        """Write the report, and say where it is."""
        return report.write_now(self._setup())

    def ask(self) -> pd.DataFrame:
        """The batch to measure, with columns to fill in. Empty once the campaign is over."""
        with changing(self._setup()) as campaign:
            awaited = lab.ask(campaign)
        form = io.StringIO(results.order_form(campaign))
        text = dict.fromkeys(["id", "formula", "failure"], object)
        options = {"keep_default_na": False, "na_values": [""], "float_precision": "round_trip"}
        batch = pd.read_csv(form, dtype=text, **options)
        return batch.assign(id=[campaign.id_of(entry) for entry in awaited])

    def tell(self, measurements: pd.DataFrame | str | Path, oracle: str | None = None) -> int:
        """Take a table with the columns of `ask`. Gives the number of candidates with news."""
        with changing(self._setup()) as campaign, tempfile.TemporaryDirectory() as scratch:
            if isinstance(measurements, pd.DataFrame):
                path = Path(scratch, "measurements.csv")
                measurements.to_csv(path, index=measurements.index.name == "id")
            else:
                path = Path(measurements)
            return len(lab.tell(campaign, path, oracle))
