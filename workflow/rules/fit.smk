rule fit:
    """Fit a surrogate to the results so far."""
    input:
        steps.previous_step,
    output:
        touch("work/runs/{run}/{step}.fitted"),
    priority: 1
    localrule: True
    run:
        controller.workers.run(output[0], threads)
