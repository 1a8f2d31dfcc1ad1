"""Capture a step as graphs and replay them: one on CUDA, and one for each CPU thread."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, capture, host
from stc_mpm_sim.mpm.backends.contention import Contention
from stc_mpm_sim.mpm.backends.threads import ALONE, Worker, make_team

wp.set_module_options(KERNEL_OPTIONS)

LaunchStep = Callable[[Worker], None]  # launches one thread's share of a step; or all of it, for `ALONE`


@wp.kernel
def _count_down(left: wp.array[int]) -> None:
    left[0] = left[0] - 1


class StepGraphs:
    """The graphs of some kinds of step, and the threads that replay them. Build it on their device.

    Each method takes the function that launches the step, since keeping its owner would delay freeing its arrays.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._device, self._team, self._contention = wp.get_device(), make_team(threads), Contention(threads)
        self._alone = threads == 1
        self._graphs: dict[tuple[Hashable, bool], list[wp.Graph]] = {}
        self._steps_left = [wp.zeros(1, dtype=int) for _ in self._team]
        self._pools = [ThreadPoolExecutor(1, "stc-mpm") for _ in self._team]  # so that each keeps its own cache

    def capture(self, kind: Hashable, launch_step: LaunchStep) -> None:
        """Record one kind of step anew, and forget the others, as is needed whenever an array has been replaced."""
        self._graphs.clear()
        self._graphs_of(kind, launch_step, alone=self.threads == 1)

    def replay(self, kind: Hashable, launch_step: LaunchStep, times: int, *, work: int, same_threads: bool) -> None:
        """Take a step so many times, each worth `work` rigid steps. While busy cores slow the team, one thread does.

        A step that carries on with the last one's grid must have the `same_threads` as that had.
        """
        if not same_threads:
            self._alone = self.threads == 1 or self._contention.alone
        graphs = self._graphs_of(kind, launch_step, alone=self._alone)
        wall, cpu = time.perf_counter(), time.process_time()
        if self._alone:
            for _ in range(times):
                wp.capture_launch(graphs[0])
        else:
            self._replay_in_threads(graphs, times)
        if self.threads > 1 and not same_threads:
            self._contention.note(times * work, time.perf_counter() - wall, time.process_time() - cpu)

    def _graphs_of(self, kind: Hashable, launch_step: LaunchStep, *, alone: bool) -> list[wp.Graph]:
        if (kind, alone) not in self._graphs:
            loops = [partial(self._launch_loop, launch_step, one) for one in self._team]
            with wp.ScopedDevice(self._device):
                self._graphs[kind, alone] = list(map(capture, [partial(launch_step, ALONE)] if alone else loops))
        return self._graphs[kind, alone]

    def _replay_in_threads(self, graphs: list[wp.Graph], times: int) -> None:
        # Only the pools' threads meet at barriers, so that Ctrl-C in this one cannot leave the others waiting.
        for left in self._steps_left:
            host(left)[0] = times
        running = self._pools[0].submit(self._replay_all, graphs)
        try:
            running.result()
        finally:
            wait([running])

    def _replay_all(self, graphs: list[wp.Graph]) -> None:
        others = [self._pools[rank].submit(wp.capture_launch, graphs[rank]) for rank in range(1, self.threads)]
        wp.capture_launch(graphs[0])
        for other in others:
            other.result()

    def _launch_loop(self, launch_step: LaunchStep, thread: Worker) -> None:
        """Launch the loop over steps inside the graph, where threads need not take turns at Python's lock."""

        def step() -> None:
            launch_step(thread)
            wp.launch(_count_down, 1, [self._steps_left[thread.rank]])

        wp.capture_while(self._steps_left[thread.rank], step)
        thread.wait()  # one that slept instead would seem to have lost its core
