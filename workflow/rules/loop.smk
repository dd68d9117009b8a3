import sys

from matloop.stages.workflow import inputs as steps
from matloop.stages.workflow import resources as needs
from matloop.stages.workflow.controller import Controller

JOB = [sys.executable, "-P", "-m", "matloop.stages.workflow.job"]

# Jobs read these rules too, but take their settings from the run that submitted them.
if workflow.is_main_process:
    controller = Controller(workflow)

# One selection or record at a time, so that each sees what the others did.
workflow.register_resource("ledger", 1)


wildcard_constraints:
    run="[a-z]+-[0-9a-f]+",
    step=r"\d+-\d+",
    job=r"\d+-\d+-\d+",


include: "featurise.smk"
include: "fit.smk"
include: "select.smk"
include: "relax.smk"
include: "dft.smk"
include: "command.smk"
include: "wait.smk"
include: "parse.smk"
include: "record.smk"


onstart:
    controller.start()


onsuccess:
    controller.succeed()


onerror:
    controller.fail()
