"""The command line: thin commands over the public functions."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import NoReturn

from brierly.cli.deferring import Deferring
from brierly.errors import InputError, printable

JOURNAL_HELP = "The journal's file. Default: BRIERLY_JOURNAL, or one in your data folder."
# The words of the running command. The parser does not say in which order options came.
ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("arguments", default=())


def run() -> NoReturn:
    """The program. Loading libraries makes many objects and no garbage, and searching them for
    some would take a sixth of a short run."""
    gc.set_threshold(200_000)
    sys.meta_path.insert(0, Deferring())
    if sys.platform == "linux" and "serve" not in sys.argv[1:2]:
        _keep_freed_memory()
    # Closed streams are None. Remarks may then be lost, but output must fail, as on a full disk.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    status: list[int] = []
    atexit.register(_leave, status)  # Before any library's, so that it runs after them all.
    status.append(main())
    sys.exit(status[0])


def _keep_freed_memory() -> None:
    """glibc hands each long array back to the system, which clears it again for the next: a sixth
    of a large job's time. A process that soon ends can keep them, in one heap for all threads."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        m_trim_threshold, m_mmap_max, m_arena_max = -1, -4, -8  # From malloc.h.
        for parameter, value in ((m_trim_threshold, -1), (m_mmap_max, 0), (m_arena_max, 1)):
            mallopt(parameter, value)


def _leave(status: list[int]) -> None:
    """Without taking apart, one by one, the objects of a process that is about to end."""
    if status:
        with suppress(OSError):  # The reader may have left.
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status[0])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0 if done, 2 for bad input, 3 if a check failed."""
    # Blocks of work run on our own threads; a second pool of them only spins and starts slowly.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cyclopts import CycloptsError

    from brierly.cli.app import app_for

    arguments = sys.argv[1:] if arguments is None else arguments
    ARGUMENTS.set(arguments)
    app = app_for(arguments)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = app(
            arguments, exit_on_error=False, print_error=False, result_action="return_value"
        )
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        # The parser repeats words that it cannot place, and an address may hold a secret anywhere.
        said = (
            str(error) if isinstance(error, InputError) else re.sub(r"://\S+", "://…", str(error))
        )
        lines = map(printable, said.splitlines())
        print("brierly:", "\n".join(lines), file=sys.stderr)
        return 2
    except OSError as error:
        # Keep the exit from flushing again.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0  # The reader, such as `head`, has what it wants.
        what = f"Cannot use {error.filename}" if error.filename else "Cannot write the output"
        print("brierly:", printable(f"{what}: {error.strerror or error}."), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(status or 0)
