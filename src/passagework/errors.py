"""Failures that a user can act on. Each carries the command line's exit status."""

import sys
import traceback


class PassageworkError(Exception):
    """The run cannot go on for now; trying again later may work."""

    exit_status = 1
    may_pass = True


class InputError(PassageworkError):
    """A path, recipe, model name or file is wrong. The message says what to change."""

    exit_status = 2
    may_pass = False


class UnreachableError(InputError):
    """A source or model hub did not answer. A scheduler may try again."""

    may_pass = True


class ForbiddenError(InputError):
    """The caller's token does not allow this."""


class NotFoundError(InputError):
    """There is no such document, or none that the caller may see."""


class RefusedError(PassageworkError):
    """Validation or the gate turned a new snapshot down. The current snapshot keeps serving."""

    exit_status = 3
    may_pass = False


class BusyError(PassageworkError):
    """Another build holds the workspace."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to what fits in one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def report_failure(error: Exception) -> tuple[str, int]:
    """Print an error, with a traceback only if it is our fault. Returns its message and status."""
    # DuckDB, Lucene and FAISS each report a full disk with an exception of their own.
    full = any(text in str(error) for text in ("No space left on device", "Disk quota exceeded"))
    if isinstance(error, PassageworkError):
        message = str(error)
    elif full:
        message = "The disk is full. Free some space and run again: finished work is kept."
    elif isinstance(error, ModuleNotFoundError):
        message = (
            f"This needs the module {error.name}, which is not installed. An installation for "
            "serving can only search. For the rest, run `pip install .` in Passagework's folder."
        )
    elif isinstance(error, OSError):
        message = str(error)
    else:
        traceback.print_exception(error)
        message = f"{type(error).__name__}: {first_line(error)}"
    print(message, file=sys.stderr)
    return message, getattr(error, "exit_status", 1)
