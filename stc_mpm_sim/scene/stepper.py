"""Step a scene's solver and arm as captured graphs: one on CUDA, and one for each CPU thread.

On the CPU the worlds are dealt into parts, each with its own solver and grid. A part is small enough to stay in
cache through a rigid step. With more threads than worlds, a team of them shares each world.
"""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, arrays_of, capture, host, usable_cores, world_rows, worlds_of
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.fracture.phase_field.field import PhaseFields, PhaseFieldSettings, allocate_phase_state
from stc_mpm_sim.mpm.backends.contention import Contention
from stc_mpm_sim.mpm.backends.threads import ALONE, Worker, make_team
from stc_mpm_sim.mpm.solver import Solver
from stc_mpm_sim.mpm.timing import Timing
from stc_mpm_sim.rigid.motion import Motion, move_rigids

if TYPE_CHECKING:
    from stc_mpm_sim.rigid.arm import Arm

wp.set_module_options(KERNEL_OPTIONS)

RECOUNT_PERIOD = 0.02  # s between counts of the pieces, and between looks at the grid's memory
LEAST_PER_THREAD = 700  # particles; with fewer, barriers cost more than a thread gains
PART_PARTICLES = 4000  # with their tiles, about 1.5 MB
MOST_PARTS = 64  # per thread, which bounds the size of its graph


@wp.kernel
def _count_down(left: wp.array[int]) -> None:
    left[0] = left[0] - 1


@dataclass
class _Part:
    worlds: slice
    solver: Solver
    motion: Motion
    team: list[Worker]


class Stepper:
    """Build it, and call all but `step`, on the scene's device."""

    def __init__(
        self,
        model: Model,
        state: State,
        motion: Motion,
        arm: "Arm | None",
        *,
        timing: Timing,
        tiles: int,
        phase_fields: list[PhaseFieldSettings],
        threads: int,
    ) -> None:
        self._model, self._state, self._motion, self._arm, self._timing = model, state, motion, arm, timing
        self._device = wp.get_device()
        self._recount_every = max(1, round(RECOUNT_PERIOD / (timing.substep * sum(timing.batches))))
        self._steps = 0
        worlds, particles = model.volume.shape
        threads = (
            max(1, min(threads, usable_cores(), worlds * particles // LEAST_PER_THREAD)) if model.lanes == 1 else 1
        )
        teams, workers = min(worlds, threads), max(1, threads // worlds)
        each = min(worlds // teams, -(-worlds * particles // (teams * PART_PARTICLES)), MOST_PARTS)
        bounds = np.linspace(0, worlds, (teams * each if model.lanes == 1 else 1) + 1).round().astype(int).tolist()

        self._phase_state = allocate_phase_state(phase_fields, worlds)
        self._parts = []
        for chosen in (slice(*pair) for pair in pairwise(bounds)):
            arrays = {name: world_rows(array, chosen) for name, array in self._phase_state.items()}
            fields = PhaseFields(
                [field.of_worlds(chosen) for field in phase_fields], arrays, chosen.stop - chosen.start
            )
            own = worlds_of(model, chosen, shared=["profiles"]), worlds_of(state, chosen, least_dimensions=1)
            solver = Solver(*own, fields, tiles=tiles, workers=workers)
            self._parts.append(_Part(chosen, solver, worlds_of(motion, chosen), make_team(workers)))
        self._teams, self._everyone = teams, make_team(teams * workers)
        self._contention = Contention(self.threads)
        self._steps_left = [wp.zeros(1, dtype=int) for _ in self._everyone]
        self._pools = [ThreadPoolExecutor(1, "stc-mpm") for _ in self._everyone]  # so that each keeps its own cache

    @property
    def threads(self) -> int:
        return len(self._everyone)

    @property
    def state_arrays(self) -> dict[str, wp.array]:
        """All that the solver changes and that lasts."""
        return dict(arrays_of(self._state)) | self._phase_state

    def reset(self, mask: np.ndarray) -> None:
        for part in self._parts:
            if mask[part.worlds].any():
                part.solver.reset(wp.array(mask[part.worlds], dtype=wp.bool))

    def fit_grids(self) -> None:
        """To a state that was set from outside."""
        for part in self._parts:
            part.solver.fit_grid()
        self.capture()

    def capture(self) -> None:
        self._lone_graph = capture(partial(self._launch_step, ALONE)) if self.threads == 1 else None
        self._graphs = [capture(partial(self._launch_steps, one)) for one in self._everyone if self.threads > 1]

    def step(self, rigid_steps: int) -> None:
        while rigid_steps > 0:
            steps = min(rigid_steps, self._recount_every - self._steps % self._recount_every)
            self._replay(steps)
            self._steps += steps
            rigid_steps -= steps
            if self._steps % self._recount_every == 0:
                self._make_room()

    def _replay(self, steps: int) -> None:
        if self.threads == 1:
            for _ in range(steps):
                wp.capture_launch(self._lone_graph)
            return
        wall, cpu = time.perf_counter(), time.process_time()
        if self._contention.alone:
            if self._lone_graph is None:
                with wp.ScopedDevice(self._device):
                    self._lone_graph = capture(partial(self._launch_step, ALONE))
                wall, cpu = time.perf_counter(), time.process_time()
            for _ in range(steps):
                wp.capture_launch(self._lone_graph)
        else:
            self._replay_in_threads(steps)
        self._contention.note(steps, time.perf_counter() - wall, time.process_time() - cpu)

    def _replay_in_threads(self, steps: int) -> None:
        # Only the pools' threads meet at barriers, so that Ctrl-C in this one cannot leave the others waiting.
        for left in self._steps_left:
            host(left)[0] = steps
        running = self._pools[0].submit(self._replay_all)
        try:
            running.result()
        finally:
            wait([running])

    def _replay_all(self) -> None:
        others = [self._pools[rank].submit(wp.capture_launch, self._graphs[rank]) for rank in range(1, self.threads)]
        wp.capture_launch(self._graphs[0])
        for other in others:
            other.result()

    def _make_room(self) -> None:
        if any(part.solver.crowded for part in self._parts):
            with wp.ScopedDevice(self._device):
                for part in self._parts:  # all of them, so that the graphs are seldom captured anew
                    part.solver.resize(2 * part.solver.tiles)
                self.capture()

    def _launch_steps(self, thread: Worker) -> None:
        """The loop is inside the graph, where threads need not take turns at Python's lock."""

        def step() -> None:
            self._launch_step(thread)
            wp.launch(_count_down, 1, [self._steps_left[thread.rank]])

        wp.capture_while(self._steps_left[thread.rank], step)

    def _launch_step(self, thread: Worker) -> None:
        teams = min(self._teams, thread.team_size)
        if self._arm:
            if thread.leads:
                self._arm.begin_step(self._model, self._state, self._motion)
            if teams > 1:  # a single team meets soon enough
                thread.wait()
        for part in self._parts[thread.rank % teams :: teams]:
            solver, worker = part.solver, ALONE if thread is ALONE else part.team[thread.rank // teams]
            move = partial(wp.launch, move_rigids, solver.worlds, [solver.model, solver.state, part.motion])
            for substeps in self._timing.batches:
                solver.advance(worker, substeps, move)
            if worker.leads:
                solver.end_step(recount_every=self._recount_every)
            worker.wait()
        if self._arm:
            if teams > 1:
                thread.wait()
            if thread.leads:
                self._arm.end_step(self._state, self._motion)
