"""Step a scene's material and rigid world together.

On the CPU the worlds are dealt into parts, each with its own solver and grid. A part is small enough to stay in
cache through a rigid step. A thread takes a run of parts, with their arms. With more threads than worlds, a team of
them shares each world.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import arrays_of, usable_cores, world_rows, worlds_of
from stc_mpm_sim.core.masked import launch_if_any
from stc_mpm_sim.core.mirror import Mirror
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.core.pool import grow_pool, roomy_rows, rows_in_use
from stc_mpm_sim.core.turns import replaying
from stc_mpm_sim.fracture.phase_field.field import PhaseFields, PhaseFieldSettings, allocate_phase_state
from stc_mpm_sim.mpm.backends.graphs import StepGraphs
from stc_mpm_sim.mpm.backends.threads import ALONE, Worker, make_team
from stc_mpm_sim.mpm.grid.room import TileEstimate, first_room
from stc_mpm_sim.mpm.reset import fit_grid, reset_worlds
from stc_mpm_sim.mpm.solver import Solver
from stc_mpm_sim.mpm.step import rigid_step
from stc_mpm_sim.mpm.timing import Timing
from stc_mpm_sim.rigid.motion import Motion, move_rigids

if TYPE_CHECKING:
    from stc_mpm_sim.rigid.world import RigidWorld


RECOUNT_PERIOD = 0.02  # s between counts of the pieces, and between looks at the grid's memory and the pool
LEAST_PER_THREAD = 700  # particles; with fewer, barriers cost more than a thread gains
PART_PARTICLES = 4000  # with their tiles, about 1.5 MB
MOST_PARTS = 64  # per thread, which bounds the size of its graph


@dataclass
class _Part:
    worlds: slice
    solver: Solver
    team: list[Worker]


class _Stretch(NamedTuple):
    """Some of the `span` rigid steps that one grid serves."""

    start: int
    stop: int
    span: int


class Stepper:
    """The solvers of a scene's worlds, and their graphs. Build it, and call all but `step`, on the scene's device."""

    def __init__(
        self,
        model: Model,
        state: State,
        motion: Motion,
        world: "RigidWorld | None",
        *,
        timing: Timing,
        tiles: TileEstimate,
        spare_particles: int,
        phase_fields: list[PhaseFieldSettings],
        threads: int,
    ) -> None:
        self._model, self._state, self._motion, self._world, self._timing = model, state, motion, world, timing
        self._device = wp.get_device()
        self._recount_every = max(1, round(RECOUNT_PERIOD / (timing.substep * sum(timing.batches))))
        self._unchecked = self._grid_age = 0  # rigid steps since the last look at the memory, and the last binning
        self.captures = 0
        worlds, particles = len(model.volume), model.first_particles
        threads = (
            max(1, min(threads, usable_cores(), worlds * particles // LEAST_PER_THREAD)) if model.lanes == 1 else 1
        )
        teams, workers = min(worlds, threads), max(1, threads // worlds)
        each = min(worlds // teams, -(-worlds * particles // (teams * PART_PARTICLES)), MOST_PARTS)
        bounds = np.linspace(0, worlds, (teams * each if model.lanes == 1 else 1) + 1).round().astype(int).tolist()

        self.looks_late = False  # at what is in use, so that the host waits for the device only to make more room
        self._mirrors: list[Mirror] = []
        self._phase_state = allocate_phase_state(phase_fields, worlds)
        self._phase_fields, self._spare_particles = phase_fields, spare_particles
        self._teams, self._workers, self.threads = teams, workers, teams * workers
        self._parts = [
            self._make_part(slice(start, stop), first_room(tiles, stop - start, particles, is_sparse=model.lanes == 1))
            for start, stop in pairwise(bounds)
        ]
        if world and teams > 1:
            world.divide([slice(start, stop) for start, stop in pairwise(bounds[::each])])
        self._graphs = StepGraphs(self.threads)

    def _views(self, chosen: slice) -> tuple[Model, State, Motion]:
        model = worlds_of(self._model, chosen, shared=["profiles"])
        return model, worlds_of(self._state, chosen, least_dimensions=1), worlds_of(self._motion, chosen)

    def _make_part(self, chosen: slice, room: np.ndarray) -> _Part:
        worlds = chosen.stop - chosen.start
        arrays = {name: world_rows(array, chosen) for name, array in self._phase_state.items()}
        fields = PhaseFields([field.of_worlds(chosen) for field in self._phase_fields], arrays, worlds)
        model, state, motion = self._views(chosen)
        move = partial(move_rigids, model, state, motion)
        solver = Solver(model, state, fields, move, room=room, workers=self._workers, recount_every=self._recount_every)
        return _Part(chosen, solver, make_team(self._workers))

    @property
    def state_arrays(self) -> dict[str, wp.array]:
        """The arrays, by name, that the solver changes and that last from step to step."""
        return dict(arrays_of(self._state)) | self._phase_state

    @property
    def keeps_grid(self) -> bool:
        """Whether the last step left its grid for the next, so that the particles lag."""
        return self._grid_age > 0

    def reset(self, chosen: wp.array) -> None:
        for part in self._parts:
            launch_if_any(own := chosen[part.worlds], partial(reset_worlds, part.solver, own))

    def fit_grids(self) -> None:
        """Resize the grids to suit a state that was set from outside."""
        for part in self._parts:
            fit_grid(part.solver)
        self.capture()

    def reserve(self, particles: int) -> bool:
        """Grow the pool if so many particles would leave too few spare, and tell whether it grew.

        No result changes, but graphs must then be captured anew.
        """
        if particles + self._spare_particles <= self._model.volume.shape[1]:
            return False
        with wp.ScopedDevice(self._device):
            grow_pool(self._model, self._state, roomy_rows(self._model, particles, self._spare_particles))
            self._parts = [self._make_part(part.worlds, part.solver.room) for part in self._parts]
        return True

    def capture(self) -> None:
        """Record the usual step's graphs anew. Others are recorded when they are first needed."""
        self.captures += 1
        whole = _Stretch(0, self._timing.span, self._timing.span)
        self._graphs.capture(whole, partial(self._launch_stretch, whole))

    def step(self, rigid_steps: int, *, keep_grid: bool = False) -> None:
        """Unless told to `keep_grid`, the last grid serves fewer steps if it must, to leave the particles current."""
        while rigid_steps > 0:
            age, span = self._grid_age, self._timing.span
            stop = min(age + rigid_steps, span)
            stretch, work = _Stretch(age, stop, span if keep_grid else stop), stop - age
            times = max(1, min(rigid_steps, self._recount_every - self._unchecked) // span) if work == span else 1
            launch = partial(self._launch_stretch, stretch)
            with replaying():
                self._graphs.replay(stretch, launch, times, work=work, same_threads=age > 0)
            rigid_steps -= times * work
            self._unchecked += times * work
            self._grid_age = stop % stretch.span
            if self._unchecked >= self._recount_every and not self._grid_age:
                self._unchecked = 0
                self._make_room()

    def _was_short_of_room(self) -> bool:
        """At the look before this one, which the device has had time to report."""
        arrays = [self._state.twins, *(part.solver.grid.used for part in self._parts)]
        if any(mirror.array is not array for mirror, array in zip(self._mirrors, arrays, strict=False)):
            self._mirrors = []
        if not self._mirrors:
            self._mirrors = [Mirror(array) for array in arrays]
        twins, *used = (mirror.previous().astype(np.int64) for mirror in self._mirrors)
        rows = self._model.first_particles + twins.max() + self._spare_particles
        crowded = (part.solver.is_crowded_by(own) for part, own in zip(self._parts, used, strict=True))
        return rows > self._model.volume.shape[1] or any(crowded)

    def _make_room(self) -> None:
        if self.looks_late and not self._was_short_of_room():
            return
        crowded = any(part.solver.crowded for part in self._parts)
        for part in self._parts if crowded else ():  # all of them, so that the graphs are seldom captured anew
            with wp.ScopedDevice(self._device):
                part.solver.grow()
        if self.reserve(rows_in_use(self._model, self._state)) or crowded:
            with wp.ScopedDevice(self._device):
                self.capture()

    def _launch_stretch(self, stretch: _Stretch, thread: Worker) -> None:
        for team in range(self._teams) if thread is ALONE else [thread.rank % self._teams]:
            self._launch_team(stretch, team, None if thread is ALONE else thread.rank // self._teams)

    def _launch_team(self, stretch: _Stretch, team: int, rank: int | None) -> None:
        """The steps of a team's worlds: the share of its worker of this `rank`, or all of them."""
        batches, each = self._timing.batches, len(self._parts) // self._teams
        interval = self._timing.substep * max(batches) * stretch.span
        parts = self._parts[team * each : (team + 1) * each]
        solvers = [part.solver.for_worker(ALONE if rank is None else part.team[rank], interval) for part in parts]
        share = self._world.shares[team] if self._world and not rank else None
        coupled = self._views(slice(parts[0].worlds.start, parts[-1].worlds.stop))
        for before in range(stretch.start, stretch.stop):
            if share:
                share.begin_step(*coupled)
            for solver in solvers[:: -1 if before % 2 else 1]:  # to and fro, since the last are still in the cache
                rigid_step(solver, batches, before=before, after=stretch.span - 1 - before)
            if share:
                share.end_step(*coupled)
