rule parse:
    """Turn finished calculations into properties."""
    input:
        steps.planned_jobs,
    output:
        touch("work/runs/{run}/{step}.parsed"),
    priority: 1
    localrule: True
    run:
        controller.workers.run(output[0], threads)
