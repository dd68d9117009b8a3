"""A process that does one deciding rule after another, and keeps the campaign between them.

Its imports, the library and the ledger take far longer to load than most rules take to run.
"""

import gc
import sys
import time
from multiprocessing.connection import Connection

from matloop.errors import MatloopError
from matloop.stages.workflow.plan import RunFolder

IDLE = 300
"""Seconds after which it gives its memory back to the login node."""
CPU = 300
"""Seconds after which it makes way for a new one, since login nodes limit a process's CPU time."""


def work(pipe: Connection) -> None:
    """Says `True` when it is ready for a rule's flag. Returns without a word to decline one."""
    from matloop.stages.campaign import Campaign  # after the collector is set
    from matloop.stages.workflow.rules import STAGES

    setup = pipe.recv()
    stamp, campaign = setup.stamp(), Campaign(setup)

    def signatures() -> list[dict]:
        return [member.oracle.signature() for member in campaign.members]

    signed = signatures()
    pipe.send(True)
    while pipe.poll(IDLE):
        flag = pipe.recv()
        run = RunFolder(flag.parent)
        with run.reporting(flag):
            if (stamp, signed) != (setup.stamp(), signatures()):
                return  # an input was edited
            campaign.catch_up()
            STAGES[flag.suffix](campaign, run, flag.stem)
        pipe.send(True)
        if time.process_time() > CPU:
            return


if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports and the ledger make many objects and little garbage
    try:
        work(Connection(int(sys.argv[1])))
    except MatloopError as error:
        sys.exit(f"matloop: {error}")
    except (EOFError, ConnectionError, KeyboardInterrupt):  # the run is over
        sys.exit(1)
