"""A scene with the arm and its knife but no MPM, for cheap pre-training."""

from collections.abc import Sequence
from typing import Any

import mujoco_warp as mjw
import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.device import capture, collection_paused, find_device, host
from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry.poses import cross, pose_matrices
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.managers.scene_config import SceneConfig
from stc_mpm_sim.managers.scene_layout import lay_out, lay_out_variant
from stc_mpm_sim.managers.swept_cut import SweptCut
from stc_mpm_sim.rigid.arm import Arm
from stc_mpm_sim.rigid.arm_model import TOOL_BODY
from stc_mpm_sim.rigid.coupling import approach_targets
from stc_mpm_sim.rigid.fr3 import load_fr3


class NeedsPhysicsError(InputError):
    """The task asks for something that a rigid-only scene does not have."""


class RigidOnlyScene(Scene):
    """It answers what cutting terms ask of a `Scene`, so a task keeps its observations, actions and rewards.

    The body is a `SweptCut`. In place of its wrench, each call of `step` draws one uniformly within ±`jitter`.
    """

    arm: Arm

    def __init__(
        self,
        config: SceneConfig,
        *,
        worlds: int | Sequence[SceneConfig],
        jitter: Sequence[float],
        seed: int,
        device: str | None = None,
    ) -> None:
        """`jitter` is N and N·m, for each axis."""
        robot = config.robot
        if not (robot and config.tools[robot.holds].is_knife and len(config.tools) == len(config.bodies) == 1):
            raise NeedsPhysicsError("rigid-only worlds hold one body, and a robot with a knife as the only tool")
        self.config, self.device, self.threads = config, find_device(device), 1
        self.worlds = len(worlds) if isinstance(worlds, Sequence) else worlds
        layout = lay_out(config, self.worlds)
        self.bodies, self.parts = layout.bodies, layout.parts
        layouts = [lay_out_variant(v, layout) for v in worlds] if isinstance(worlds, Sequence) else [layout] * worlds
        placed = [own.bodies[0] for own in layouts]
        self._rest = np.stack([body.filling.position for body in placed])
        self._start = pose_matrices(
            np.array([body.position for body in placed]), np.array([body.rotation.as_quat() for body in placed])
        )
        self._positions = np.zeros(self._rest.shape)
        knife, clamped = self.parts[0].knife, placed[0].config.fixed_below is not None
        assert knife
        self._cut = SweptCut(self._positions, spacing=config.spacing, half_length=knife.length / 2, clamped=clamped)
        self._jitter, self._rng = np.repeat(jitter, 3), np.random.default_rng(seed)
        self._time, self._impulse = np.zeros(self.worlds), np.zeros((self.worlds, 6))
        with wp.ScopedDevice(self.device), collection_paused():
            self.arm = Arm(
                robot,
                self.parts,
                worlds=self.worlds,
                rigid_step=config.rigid_step,
                gravity=config.gravity,
                table_friction=config.table.friction if config.table else None,
            )
            self._tool = self.arm.host_model.body(TOOL_BODY).id
            self._capture_arm()
        self.reset()

    def __getattr__(self, name: str) -> Any:
        if name in ("model", "state", "motion", "timing"):
            raise NeedsPhysicsError("a term of this task reads the solver's state, and rigid-only worlds have none")
        raise AttributeError(name)

    def _capture_arm(self) -> None:
        arm, fr3 = self.arm, load_fr3()
        mjw.reset_data_keyframe(arm.model, arm.data, wp.zeros(self.worlds, dtype=int))
        arm.targets = host(arm.data.ctrl)
        self._home = {name: host(array).copy() for name, array in arm.state_arrays.items()}
        speeds = [link.max_speed for link in fr3.links] + [fr3.finger.max_speed] * 2
        self._max_change = wp.array(np.array(speeds) * self.config.rigid_step, dtype=float)
        targets = arm.state_arrays["targets"]

        def step() -> None:
            wp.launch(approach_targets, targets.shape, [targets, self._max_change, arm.data.ctrl])
            mjw.step2(arm.model, arm.data)
            arm.refresh()

        arm.refresh()
        self._step_graph, self._refresh_graph = capture(step), capture(arm.refresh)

    def step(self, rigid_steps: int = 1) -> None:
        data = self.arm.data
        wrench = self._jitter * self._rng.uniform(-1, 1, (self.worlds, 6))
        lever = host(data.xpos)[:, self._tool] - host(data.xipos)[:, self._tool]  # MuJoCo loads the centre of mass
        applied = host(data.xfrc_applied)
        applied[:, self._tool] = np.concatenate([wrench[:, :3], wrench[:, 3:] + cross(lever, wrench[:, :3])], axis=1)
        data.xfrc_applied.assign(applied)
        for _ in range(rigid_steps):
            wp.capture_launch(self._step_graph)
        self._time += rigid_steps * self.config.rigid_step
        self._impulse += rigid_steps * self.config.rigid_step * wrench
        self._cut.sweep(self.tool_pose(self.parts[0].name))

    def reset(self, chosen: np.ndarray | None = None) -> None:
        chosen = self.mask(chosen)
        for name, array in self.arm.state_arrays.items():
            values = host(array)
            values[chosen] = self._home[name][chosen]
            array.assign(values)
        wp.capture_launch(self._refresh_graph)
        start = self._start[chosen]
        self._positions[chosen] = self._rest[chosen] @ start[:, :3, :3].swapaxes(1, 2) + start[:, None, :3, 3]
        self._time[chosen], self._impulse[chosen] = 0, 0
        self._cut.reset(chosen)

    @property
    def time(self) -> np.ndarray:
        return self._time.copy()

    @property
    def running(self) -> np.ndarray:
        return np.isfinite(host(self.arm.data.qpos)).all(axis=1)

    @property
    def faults(self) -> list[str | None]:
        return [None if running else "diverged: the arm's state is not finite" for running in self.running]

    @property
    def positions(self) -> np.ndarray:
        """A read-only view, since copies would cost as much as the arm."""
        return np.broadcast_to(self._positions, self._positions.shape)

    @property
    def active(self) -> np.ndarray:
        return np.ones(self._positions.shape[:2], bool)

    @property
    def pieces(self) -> np.ndarray:
        return (self._cut.sides & self._cut.in_two[:, None]).astype(int)

    def parted(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        cut = self._cut
        share = np.where(cut.in_two[:, None], 1, np.minimum(cut.passed[:, first], cut.passed[:, second]))
        return share * (cut.sides[:, first] != cut.sides[:, second])

    def tool_pose(self, name: str) -> np.ndarray:
        if name != self.parts[0].name:
            raise NeedsPhysicsError(f"rigid-only worlds give the pose of the knife alone, not of {name}")
        data = self.arm.data
        return pose_matrices(host(data.xpos)[:, self._tool], host(data.xquat)[:, self._tool, [1, 2, 3, 0]])

    def tool_impulse(self, name: str) -> np.ndarray:
        return self._impulse * (self.part_index(name) == 0)

    def body_start_pose(self, name: str) -> np.ndarray:
        return self._start.copy()

    def set_body_start(self, name: str, chosen: np.ndarray, positions: np.ndarray, rotations: Rotation) -> None:
        self._start[chosen] = pose_matrices(positions, rotations.as_quat())

    def set_toughness(self, name: str, chosen: np.ndarray, toughness: np.ndarray, *, region: str | None = None) -> None:
        """Nothing here resists the knife."""
