"""The FR3 in mujoco_warp, under joint position control."""

import mujoco_warp as mjw
import numpy as np
import warp as wp

from stc_mpm_sim.device import host
from stc_mpm_sim.geometry.poses import matrices_of
from stc_mpm_sim.mpm.model import Model, State
from stc_mpm_sim.rigid import coupling
from stc_mpm_sim.rigid.arm_model import TOOL_BODY, build_arm_model, tool_kinematics
from stc_mpm_sim.rigid.config import RobotConfig
from stc_mpm_sim.rigid.fr3 import load_fr3
from stc_mpm_sim.rigid.motion import Motion
from stc_mpm_sim.rigid.parts import HAND_BODIES, RigidPart


class Arm:
    """Joint arrays are (worlds, 9): seven arm joints in radians, then two fingers in metres."""

    def __init__(
        self,
        config: RobotConfig,
        parts: list[RigidPart],
        *,
        worlds: int,
        rigid_step: float,
        gravity: list[float],
        table_friction: float | None,
    ) -> None:
        fr3 = load_fr3()
        names = [part.name for part in parts]
        tool = parts[names.index(config.holds)]
        self.config = config
        self.joint_names = fr3.joint_names
        self.kinematics = tool_kinematics(config, tool)
        self.host_model = build_arm_model(
            config, tool, rigid_step=rigid_step, gravity=gravity, table_friction=table_friction
        )
        self.model = mjw.put_model(self.host_model)
        self.data = mjw.make_data(self.host_model, nworld=worlds, nconmax=48, njmax=160)

        self._limits = self.host_model.jnt_range[: len(self.joint_names)].T
        speeds = [link.max_speed for link in fr3.links] + [fr3.finger.max_speed] * 2
        self._max_change = wp.array(np.array(speeds) * rigid_step, dtype=float)
        self._targets = wp.zeros_like(self.data.ctrl)

        self._tool, self._hand, *fingers = (self.host_model.body(name).id for name in (TOOL_BODY, *HAND_BODIES))
        bodies = [self._tool, self._hand, *fingers]
        self.coupling = coupling.Coupling()
        self.coupling.rigid_step = rigid_step
        self.coupling.rigids = wp.array([names.index(name) for name in (config.holds, *HAND_BODIES)], dtype=int)
        self.coupling.bodies = wp.array(bodies, dtype=int)
        self.coupling.roots = wp.array(self.host_model.body_rootid[bodies], dtype=int)
        self.coupling.last_twist = wp.zeros((worlds, len(bodies)), dtype=wp.spatial_vector)
        for name in ("xipos", "xquat", "cvel", "subtree_com", "xfrc_applied"):
            setattr(self.coupling, name, getattr(self.data, name))

    @property
    def positions(self) -> np.ndarray:
        return host(self.data.qpos)[:, : len(self.joint_names)].astype(float)

    @property
    def velocities(self) -> np.ndarray:
        return host(self.data.qvel)[:, : len(self.joint_names)].astype(float)

    @property
    def efforts(self) -> np.ndarray:
        """What the motors supply, gravity compensation included."""
        return (host(self.data.qfrc_actuator) + host(self.data.qfrc_gravcomp))[:, : len(self.joint_names)]

    @property
    def targets(self) -> np.ndarray:
        """A copy of the commanded positions. Assign to command; values are held to the joint limits."""
        return host(self._targets).astype(float)

    @targets.setter
    def targets(self, targets: np.ndarray) -> None:
        self._targets.assign(np.clip(targets, *self._limits))

    @property
    def tool_slip(self) -> np.ndarray:
        """(worlds,) m that the tool's origin has moved in the hand."""
        positions = host(self.data.xpos)
        gripped = matrices_of(host(self.data.xquat)[:, self._hand, [1, 2, 3, 0]]) @ self.kinematics.tip_in_hand[:3, 3]
        return np.linalg.norm(positions[:, self._tool] - positions[:, self._hand] - gripped, axis=1)

    @property
    def state_arrays(self) -> dict[str, wp.array]:
        """All that the next step depends on. Call `refresh` after changing them."""
        arrays = {name: getattr(self.data, name) for name in ("qpos", "qvel", "qacc_warmstart", "ctrl")}
        return arrays | {"targets": self._targets, "last_twist": self.coupling.last_twist}

    def refresh(self) -> None:
        mjw.step1(self.model, self.data)

    def reset(self, state: State, chosen: wp.array) -> None:
        keys = np.where(host(chosen), 0, -1)
        mjw.reset_data_keyframe(self.model, self.data, wp.array(keys, dtype=int))
        self.targets = np.where(keys[:, None] == 0, self.host_model.key_ctrl, self.targets)
        self.refresh()
        wp.launch(coupling.place_proxies, self.coupling.last_twist.shape, [state, self.coupling, chosen])

    def begin_step(self, model: Model, state: State, motion: Motion) -> None:
        """Before the material's substeps."""
        wp.launch(coupling.approach_targets, self._targets.shape, [self._targets, self._max_change, self.data.ctrl])
        wp.launch(coupling.steer_proxies, self.coupling.last_twist.shape, [model, state, motion, self.coupling])

    def end_step(self, state: State, motion: Motion) -> None:
        """After them. MuJoCo's two halves run in this order so that its body poses are those of the new time."""
        wp.launch(coupling.load_bodies, self.coupling.last_twist.shape, [state, motion, self.coupling])
        mjw.step2(self.model, self.data)
        self.refresh()
