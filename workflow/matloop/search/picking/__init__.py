"""From the forecasts to the next batch. It starts at `selection.select`."""
