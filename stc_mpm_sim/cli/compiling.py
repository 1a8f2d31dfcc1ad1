"""Show Warp's compiling, which takes about a minute the first time."""

from collections.abc import Iterator
from contextlib import contextmanager

from stc_mpm_sim.cli.common import console


@contextmanager
def showing_compiles(doing: str) -> Iterator[None]:
    """A line for each module that is compiled, and none for those that are cached."""
    import warp as wp

    from stc_mpm_sim.device import quieten_warp

    quieten_warp()
    wp.init()
    plain = wp.get_logger()

    class Logger:
        debug, warning, error = plain.debug, plain.warning, plain.error
        compiled = 0

        def info(self, message: str) -> None:
            if message.rstrip().endswith("(compiled)"):
                self.compiled += 1
                console.print(
                    f"Compiled kernels ({self.compiled}, once only): {message.split()[1][:70]}", soft_wrap=True
                )

    with wp.ScopedLogger(Logger()), wp.ScopedLogLevel(wp.LOG_INFO), console.status(doing):
        yield
