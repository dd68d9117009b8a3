checkpoint select:
    """Pick a batch, and plan the jobs that it needs."""
    input:
        "work/runs/{run}/{step}.fitted",
    output:
        touch("work/runs/{run}/{step}.selected"),
    priority: 2
    localrule: True
    resources:
        ledger=1,
    run:
        controller.workers.run(output[0], threads)
