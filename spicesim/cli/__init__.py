"""The command line: arguments and printing only."""

import ctypes
import gc
import io
import logging
import os
import platform
import signal
import sys

_MALLOPT = {
    -3: 32 << 20,  # M_MMAP_THRESHOLD
    -1: 256 << 20,  # M_TRIM_THRESHOLD
    -8: 1,  # M_ARENA_MAX
}
"""Freed arrays stay in one heap for the next. glibc would hand them back, and each new page costs a fault."""


def main() -> None:
    _tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has β and µ.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # Under nohup, a hang-up stays ignored.
            signal.signal(ending, _unwind)
    logging.getLogger("spicesim").addFilter(_FirstTime())
    from circuits.errors import CircuitError
    from spicesim.cli.app import app
    from spicesim.errors import InputError, SimulationError

    try:
        app(prog_name="spicesim")
    except SimulationError as error:
        _stop(str(error), 3)
    except MemoryError:
        _stop("there is not enough memory for this job", 3)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except ValueError as error:
        from fusion.method import FusionError

        if not isinstance(error, InputError | CircuitError | FusionError):
            raise
        _stop(str(error), 2)
    finally:
        gc.freeze()  # Spares the last collection, which takes longer than a small job.


def _tune_process() -> None:
    """Settings that suit a short command, and that a library may not force on its caller."""
    # The threads of OpenBLAS spin at start-up, and no command has matrices large enough to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # To find them, it reads every installed package's list.
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOPT.items():
            ctypes.CDLL(None).mallopt(option, value)


def _unwind(ending: int, _: object) -> None:
    """Leave as for Ctrl-C, so that unfinished outputs are removed. A second signal ends the process at once."""
    signal.signal(ending, signal.SIG_DFL)
    sys.exit(128 + ending)


class _FirstTime(logging.Filter):
    """A study may run one simulation many times, and each would repeat its warnings."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return new


def _stop(message: str, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
