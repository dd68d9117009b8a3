"""From the results so far to a forecast for every candidate. It starts at `beliefs.fit`."""
