rule record:
    """Append to the ledger, and refresh the results."""
    input:
        "work/runs/{run}/{step}.parsed",
    output:
        touch("work/runs/{run}/{step}.recorded"),
    priority: 1
    localrule: True
    resources:
        ledger=1,
    run:
        controller.workers.run(output[0], threads)
