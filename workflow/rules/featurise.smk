rule featurise:
    """Check the set-up, build the library and describe its candidates."""
    output:
        touch("work/runs/{run}/library.featurised"),
    localrule: True
    run:
        controller.workers.run(output[0], threads)
