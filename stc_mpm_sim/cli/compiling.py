"""Show Warp's compiling, which takes about a minute the first time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from stc_mpm_sim.cli.common import console

COMPILING = "Compiling kernels, which takes about a minute the first time"


@contextmanager
def showing_compiles(doing: str) -> Iterator[None]:
    """One line: on a terminal it counts the compiled modules in place, and in a log it is written once."""
    import warp as wp

    from stc_mpm_sim.core.warp_log import QuietLogger

    compiled = count(1)

    def on_compiled() -> None:
        if console.is_interactive:
            status.update(f"{doing}. {COMPILING}: {next(compiled)}")
        else:
            _log_compiling()

    with console.status(doing) as status, wp.ScopedLogger(QuietLogger(wp.get_logger(), on_compiled)):
        yield


@cache  # once in a process, however many scenes it builds
def _log_compiling() -> None:
    console.print(f"{COMPILING}.", soft_wrap=True)
