"""Run a node as a program, which Ctrl-C ends cleanly at any moment. This imports nothing slow."""

import gc
import pkgutil
import signal
from types import FrameType


class Flag:
    """A `threading.Event` has a lock, on which a second Ctrl-C inside the first one's handler would wait for ever."""

    _set = False

    def set(self) -> None:
        self._set = True

    def is_set(self) -> bool:
        return self._set


STOP = Flag()  # a node's loop runs until this is set
LOOPING = Flag()  # until a node sets this, a signal ends it at once


def _on_signal(number: int, frame: FrameType | None) -> None:
    first = not STOP.is_set()
    STOP.set()
    if first and not LOOPING.is_set():
        raise SystemExit


def run(main: str) -> None:
    """`main` is the dotted path of a function, which is called with ROS initialised."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)
    import rclpy

    from stc_mpm_sim.core.errors import InputError, SimulationError

    try:
        # rclpy's own handler would close the context in the middle of a publish.
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        pkgutil.resolve_name(main)()
    except (InputError, SimulationError) as error:
        rclpy.logging.get_logger("stc_mpm").fatal(str(error))
        raise SystemExit(error.exit_code) from None
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):  # a terminal's Ctrl-C comes again from launch
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
        gc.freeze()  # collecting the kernels' objects takes seconds, and launch kills a node that lingers
