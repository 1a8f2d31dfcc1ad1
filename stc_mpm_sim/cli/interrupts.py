"""Ctrl-C and SIGTERM. Both stop a command in the same way, and both wait while results would be lost."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self, TypeVar

Result = TypeVar("Result")

SIGNALLED = 128  # plus the signal's number, is a shell's status for a command that the signal stopped
PATIENCE = 5.0  # s in which a second signal counts as the first: `timeout` sends two, and so do people


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that comes inside a finaliser, and each Warp array has one."""
    if lost.exc_type is KeyboardInterrupt:
        again = signal.SIGTERM if lost.exc_value and lost.exc_value.args == (signal.SIGTERM,) else signal.SIGINT
        threading.Timer(0.05, _thread.interrupt_main, [again]).start()
    else:
        sys.__unraisablehook__(lost)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Raise KeyboardInterrupt at SIGTERM too, and then exit with that signal's status."""
    terminated = False

    def terminate(number: int, _: FrameType | None) -> None:
        nonlocal terminated
        terminated = True
        raise KeyboardInterrupt(number)

    sys.unraisablehook, previous = _repeat_lost_interrupt, signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except SystemExit as stop:
        if terminated and stop.code == SIGNALLED + signal.SIGINT:
            sys.exit(SIGNALLED + signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


class HeldInterrupts:
    """Hold Ctrl-C and SIGTERM back until the block ends. One that is repeated after `PATIENCE` is not held."""

    def __enter__(self) -> Self:
        self.pending: int | None = None  # the signal that came
        self._since, self._waiting = 0.0, False
        in_charge = threading.current_thread() is threading.main_thread()  # no other thread gets signals
        heeded = [one for one in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(one) != signal.SIG_IGN]
        self._handlers = {one: signal.signal(one, self._hold) for one in heeded if in_charge}
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.pending and failure in (None, KeyboardInterrupt):
            signal.raise_signal(self.pending)

    def wait_for(self, waiting: Callable[[], Result]) -> Result | None:
        """Call something that may wait for long, and that loses nothing if a signal ends it. None if one has come."""
        try:
            self._waiting = True
            return None if self.pending else waiting()
        except KeyboardInterrupt:
            self.pending = self.pending or signal.SIGINT
            return None
        finally:
            self._waiting = False

    def _hold(self, number: int, _: FrameType | None) -> None:
        if not self.pending:
            self.pending, self._since = number, time.monotonic()
        if self._waiting or time.monotonic() > self._since + PATIENCE:
            raise KeyboardInterrupt(number)
