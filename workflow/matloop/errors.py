"""The ways in which matloop stops short, each with a message meant for the user."""

import importlib
from types import ModuleType


class MatloopError(Exception):
    """Shown to the user as a message, without a traceback."""


class InputError(MatloopError):
    """A config, table or structure is wrong. The message names the place and the likely fix."""


class SiteError(MatloopError):
    """The machine failed, not the candidate: retried, and never cached or learned from."""


class Crash(SiteError):
    """A program died without saying why, so it may be this one candidate that kills it."""


class OutOfTime(Exception):
    """A calculation saved its progress before the wall time, and goes on in the next job."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed. In the matloop checkout: pip install ".[{extra}]"'
        ) from error
