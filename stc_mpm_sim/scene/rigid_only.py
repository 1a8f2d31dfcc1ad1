"""A scene with the arm and its knife but no MPM, for cheap pre-training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.arrays import Array, as_float
from stc_mpm_sim.core.device import (
    KERNEL_OPTIONS,
    capture,
    collection_paused,
    editing_world,
    element_type,
    find_device,
)
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.poses import pose_matrices
from stc_mpm_sim.rigid.arm import Arm
from stc_mpm_sim.rigid.sensing import shifted_wrench
from stc_mpm_sim.rigid.world import RigidWorld
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.layout import Layout, lay_out, lay_out_variant
from stc_mpm_sim.scene.rigid_world import make_rigid_world
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.scene.swept_cut import SweptCut, restore_body, sweep_blade

wp.set_module_options(KERNEL_OPTIONS)


class NeedsPhysicsError(InputError):
    """The task asks for something that a rigid-only scene does not have."""


@wp.kernel
def _shake_tool(
    wrenches: wp.array[wp.spatial_vector],
    origins: wp.array[wp.vec3],
    centers: wp.array[wp.vec3],
    applied: wp.array[wp.spatial_vector],
) -> None:
    """Wrenches are about the tool's origin, and MuJoCo loads its centre of mass."""
    world = wp.tid()
    applied[world] = shifted_wrench(wrenches[world], origins[world] - centers[world])


def _allocate_cut(layouts: list[Layout]) -> SweptCut:
    placed, knife = [layout.bodies[0] for layout in layouts], layouts[0].parts[0].knife
    assert knife
    cut = SweptCut()
    cut.spacing, cut.half_length = layouts[0].config.spacing, knife.length / 2
    cut.clamped = placed[0].config.fixed_below is not None
    cut.start_position = wp.array([body.position for body in placed], dtype=wp.vec3)
    cut.start_rotation = wp.array([body.rotation.as_quat() for body in placed], dtype=wp.quat)
    cut.rest = wp.array(np.stack([body.filling.position for body in placed]), dtype=wp.vec3)
    for name in ("in_two", "engaged", "contact", "standoff"):
        setattr(cut, name, wp.zeros(len(placed), dtype=element_type(SweptCut, name)))
    for name in ("position", "passed", "side"):
        setattr(cut, name, wp.zeros(cut.rest.shape, dtype=element_type(SweptCut, name)))
    return cut


class RigidOnlyScene(Scene):
    """It answers what cutting terms ask of a `Scene`, so a task keeps its observations, actions and rewards.

    The body is a `SweptCut`. In place of its wrench, each call of `step` draws one uniformly within ±`jitter`.
    """

    arm: Arm
    rigid_world: RigidWorld

    def __init__(
        self,
        config: SceneConfig,
        *,
        worlds: int | Sequence[SceneConfig],
        jitter: Sequence[float],
        seed: int,
        device: str | None = None,
    ) -> None:
        """`jitter` is N and N·m, for each axis. It may be changed in place."""
        knife = config.held_tool and config.tools[config.held_tool].is_knife
        if not (knife and len(config.tools) == len(config.bodies) == len(config.all_robots) == 1):
            raise NeedsPhysicsError("rigid-only worlds hold one body, and a robot with a knife as the only tool")
        self.config, self.device, self.threads = config, find_device(device), 1
        self.worlds = len(worlds) if isinstance(worlds, Sequence) else worlds
        layout = lay_out(config, self.worlds)
        layouts = [lay_out_variant(v, layout) for v in worlds] if isinstance(worlds, Sequence) else [layout] * worlds
        self.adopt_layouts(layout, layouts)
        self.jitter, self._rng = np.array(jitter, float), np.random.default_rng(seed)
        self._time, self._impulse = np.zeros(self.worlds), np.zeros((self.worlds, 6))
        with wp.ScopedDevice(self.device), collection_paused():
            self.adopt_world(make_rigid_world(layout))
            self._tool = self.rigid_world.bodies[self.parts[0].name]
            self._step_graph = capture(self.rigid_world.step_alone)
            self._cut = _allocate_cut(layouts)
            self._wrenches = wp.zeros(self.worlds, dtype=wp.spatial_vector)
        self.reset()

    def __getattr__(self, name: str) -> Any:
        if name in ("model", "state", "motion", "timing"):
            raise NeedsPhysicsError("a term of this task reads the solver's state, and rigid-only worlds have none")
        raise AttributeError(name)

    def step(self, rigid_steps: int = 1) -> None:
        data, tool = self.rigid_world.data, self._tool
        wrenches = self.jitter.repeat(3) * self._rng.uniform(-1, 1, (self.worlds, 6))
        self._wrenches.assign(wrenches)
        loads = [self._wrenches, data.xpos[:, tool], data.xipos[:, tool], data.xfrc_applied[:, tool]]
        wp.launch(_shake_tool, self.worlds, loads, device=self.device)
        for _ in range(rigid_steps):
            wp.capture_launch(self._step_graph)
        wp.launch(sweep_blade, self.worlds, [self._cut, data.xpos[:, tool], data.xquat[:, tool]], device=self.device)
        self._time += rigid_steps * self.config.rigid_step
        self._impulse += rigid_steps * self.config.rigid_step * wrenches

    def reset(self, chosen: np.ndarray | None = None) -> None:
        chosen = self.mask(chosen)
        self.rigid_world.reset(chosen)
        for sensor in self.sensors.values():
            sensor.reset(chosen)
        mask = wp.array(chosen, dtype=wp.bool, device=self.device)
        wp.launch(restore_body, self.worlds, [self._cut, mask], device=self.device)
        self._time[chosen], self._impulse[chosen] = 0, 0

    @property
    def time(self) -> Array:
        return self.arrays.take(self._time.copy())

    @property
    def running(self) -> Array:
        return self.arrays.xp.isfinite(self.arrays.read(self.rigid_world.data.qpos)).all(axis=1)

    @property
    def faults(self) -> list[str | None]:
        return [None if sound else "diverged: the arm's state is not finite" for sound in self.running.tolist()]

    @property
    def _position(self) -> wp.array:
        return self._cut.position

    @property
    def _rest(self) -> wp.array:
        return self._cut.rest

    @property
    def untouched(self) -> Array:
        return (self.arrays.read(self._cut.passed) == 0).all(axis=1)

    @property
    def active(self) -> Array:
        return ~self.arrays.zeros(*self._cut.rest.shape, dtype="bool")

    @property
    def pieces(self) -> Array:
        return 1 * (self.arrays.read(self._cut.side) & self.arrays.read(self._cut.in_two)[:, None])

    def parted(self, first: Array, second: Array) -> Array:
        xp, cut = self.arrays.xp, self._cut
        in_two, passed, side = map(self.arrays.read, (cut.in_two, cut.passed, cut.side))
        share = xp.where(in_two[:, None], 1, xp.minimum(passed[:, first], passed[:, second]))
        return as_float(share * (side[:, first] != side[:, second]))

    def tool_pose(self, name: str) -> Array:
        if name != self.parts[0].name:
            raise NeedsPhysicsError(f"rigid-only worlds give the pose of the knife alone, not of {name}")
        return self.arm.tool_pose

    def tool_impulse(self, name: str) -> Array:
        return self.arrays.take(self._impulse * (self.part_index(name) == 0))

    @property
    def _rigid_impulses(self) -> list[wp.array]:
        return [self.rigid_world.sensing.rigid_impulse]

    def body_start_pose(self, name: str) -> Array:
        return pose_matrices(*map(self.arrays.read, (self._cut.start_position, self._cut.start_rotation)))

    def set_body_start(self, name: str, chosen: np.ndarray, places: np.ndarray, rotations: Rotation) -> None:
        cut = self._cut
        for world, place, rotation in zip(np.flatnonzero(chosen).tolist(), places, rotations.as_quat(), strict=True):
            with editing_world(cut.start_position, world) as start, editing_world(cut.start_rotation, world) as turn:
                start[: len(place)], turn[:] = place, rotation

    def set_toughness(self, name: str, chosen: np.ndarray, toughness: np.ndarray, *, region: str | None = None) -> None:
        """Nothing here resists the knife."""
