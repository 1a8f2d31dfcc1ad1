"""The wait between steps, in this process."""

import signal
import time

import pytest
import rclpy

from stc_mpm_ros.inbox import Inbox


def test_a_wait_ends_though_its_time_runs_out_inside_a_signals_handler():
    """As Ctrl-C's may, on a busy machine."""

    def outlast(*_):
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the wait never ended"))
        time.sleep(0.3)

    node = rclpy.create_node("waiter")
    inbox = Inbox(node, simulation=None)
    before = signal.signal(signal.SIGALRM, outlast)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 10)
    try:
        assert not inbox.serve(0.2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        node.destroy_node()
