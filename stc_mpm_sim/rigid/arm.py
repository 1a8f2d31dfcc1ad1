"""The FR3 in mujoco_warp, under joint position, velocity or effort control."""

import copy
from collections.abc import Sequence
from typing import Self

import mujoco_warp as mjw
import numpy as np
import warp as wp

from stc_mpm_sim.core.arrays import Array, Arrays, as_float, lengths
from stc_mpm_sim.core.device import host, records
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.geometry.poses import matrices_of, pose_matrices
from stc_mpm_sim.rigid import coupling, drives, sensing, stiction, telemetry
from stc_mpm_sim.rigid.arm_model import TOOL_BODY, build_arm_model, corners_at_home, tool_kinematics
from stc_mpm_sim.rigid.config import RobotConfig
from stc_mpm_sim.rigid.fr3 import load_fr3
from stc_mpm_sim.rigid.motion import Motion
from stc_mpm_sim.rigid.parts import HAND_BODIES, RigidPart

FINGERS = slice(7, 9)
_ACTUATOR_LAWS = ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange")


def _clip(values: np.ndarray | float, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """NumPy's own spends longer on checks than a command at the rate of the rigid step can spare."""
    return np.minimum(np.maximum(values, low), high)


def _write(array: wp.array, joints: Sequence[int] | slice, values: np.ndarray | float) -> None:
    held = host(array)
    held[:, joints] = values
    if not array.device.is_cpu:
        array.assign(held)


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
        self.config, self._arrays = config, Arrays()
        self.joint_names = fr3.joint_names
        self.kinematics = tool_kinematics(config, tool)
        self.host_model = build_arm_model(
            config, tool, rigid_step=rigid_step, gravity=gravity, table_friction=table_friction
        )
        self.model = mjw.put_model(self.host_model, batch_sizes=dict.fromkeys(_ACTUATOR_LAWS, worlds))
        self.data = mjw.make_data(self.host_model, nworld=worlds, nconmax=48, njmax=160)

        self._limits = self.host_model.jnt_range[: len(self.joint_names)].T
        self._lags = self.host_model.actuator_biasprm[:, 2] / self.host_model.actuator_biasprm[:, 1]  # s
        self._rigid_step = rigid_step
        self._tool, self._hand, *fingers = (self.host_model.body(name).id for name in (TOOL_BODY, *HAND_BODIES))
        bodies = [self._tool, self._hand, *fingers]
        # What can meet the table first: (n, 3) points of the tool, then of the hand, in the frame of the gripped tool.
        self.corners = [corners_at_home(self.host_model, own) for own in (bodies[:1], bodies[1:])]
        self.coupling = coupling.Coupling()
        self.coupling.rigid_step = rigid_step
        self.coupling.rigids = wp.array([names.index(name) for name in (config.holds, *HAND_BODIES)], dtype=int)
        self.coupling.bodies = wp.array(bodies, dtype=int)
        self.coupling.roots = wp.array(self.host_model.body_rootid[bodies], dtype=int)
        self.coupling.last_twist = wp.zeros((worlds, len(bodies)), dtype=wp.spatial_vector)
        for name in ("xipos", "xquat", "cvel", "subtree_com", "xfrc_applied"):
            setattr(self.coupling, name, getattr(self.data, name))
        self._sensing = self._make_sensing(worlds, first_finger=fingers[0])
        self.coupling.holding = self._sensing.holding
        self._contacts = wp.array(np.arange(self.data.naconmax), dtype=int)
        self._drives = self._make_drives()
        self._telemetry, self._gauges = wp.zeros(worlds, dtype=telemetry.Telemetry), self._make_gauges()
        self._stiction = self._make_stiction(worlds)

    def _make_gauges(self) -> telemetry.Gauges:
        made = telemetry.Gauges()
        made.base, made.hand, made.tcp_in_hand = self._sensing.base, self._hand, wp.vec3(0, 0, load_fr3().hand.tcp)
        for name in ("qacc", "actuator_force", "xpos", "xquat"):
            setattr(made, name, getattr(self.data, name))
        return made

    def _make_stiction(self, worlds: int) -> stiction.Stiction:
        made, contact = stiction.Stiction(), self.data.contact
        made.friction, made.margins = self.config.grip.friction, wp.zeros(worlds, dtype=float)
        made.anchors, made.drifts = wp.zeros(worlds, dtype=wp.transform), wp.zeros(worlds, dtype=wp.spatial_vector)
        made.contact_frames, made.contact_rows, made.aref = contact.frame, contact.efc_address, self.data.efc.aref
        return made

    def _make_sensing(self, worlds: int, first_finger: int) -> sensing.Sensing:
        made, contact = sensing.Sensing(), self.data.contact
        made.rigid_step, made.base = self._rigid_step, wp.vec3(*self.config.position)
        made.first_link, made.left_finger, made.tool = self.host_model.jnt_bodyid[0], first_finger, self._tool
        made.contact_forces = wp.zeros(self.data.naconmax, dtype=wp.spatial_vector)
        made.loads = wp.zeros_like(self.data.xfrc_applied)
        made.touches = wp.zeros(made.loads.shape, dtype=int)
        made.holding = wp.ones(worlds, dtype=int)
        made.impulse = wp.zeros((worlds, 13), dtype=wp.float64)
        made.rigid_impulse = wp.zeros(made.loads.shape, dtype=wp.vec3d)
        made.contact_worlds, made.contact_geoms, made.contact_points = contact.worldid, contact.geom, contact.pos
        made.geom_bodyid = self.model.geom_bodyid
        for name in ("nacon", "xipos", "xanchor", "xaxis", "xfrc_applied"):
            setattr(made, name, getattr(self.data, name))
        return made

    def _make_drives(self) -> drives.Drives:
        made, model, fr3 = drives.Drives(), self.host_model, load_fr3()
        speeds = np.array([link.max_speed for link in fr3.links] + [fr3.finger.max_speed] * 2)
        servos = model.actuator_forcerange[:, 1], *-model.actuator_biasprm[:, 1:3].T
        rows = zip(*self._limits, speeds, speeds * self._rigid_step, *servos, strict=True)
        made.joints = wp.array(records(drives.Drive, list(rows)), dtype=drives.Drive)
        made.rigid_step, made.tool, made.holding = self._rigid_step, self._tool, self._sensing.holding
        made.tool_weight = wp.vec3(*model.body_mass[self._tool] * model.opt.gravity)
        made.modes = wp.zeros(self.data.ctrl.shape, dtype=int)
        for name in ("targets", "feeds", "effort_caps", "setpoints", "setpoint_speeds"):
            setattr(made, name, wp.zeros_like(self.data.ctrl))
        for name in ("qpos", "qvel", "qfrc_gravcomp", "xanchor", "xaxis", "xipos", "ctrl"):
            setattr(made, name, getattr(self.data, name))
        for name in _ACTUATOR_LAWS:
            setattr(made, name, getattr(self.model, name))
        return made

    def seen_with(self, arrays: Arrays) -> Self:
        """The same arm, whose positions, velocities, targets and slip are in that library."""
        view = copy.copy(self)
        view._arrays = arrays
        return view

    @property
    def positions(self) -> Array:
        return as_float(self._arrays.read(self.data.qpos)[:, : len(self.joint_names)])

    @property
    def velocities(self) -> Array:
        return as_float(self._arrays.read(self.data.qvel)[:, : len(self.joint_names)])

    @property
    def settling(self) -> Array:
        """Where the position servos would bring the joints to rest, if their targets and their load stayed."""
        return self.positions + self._arrays.take(self._lags) * self.velocities

    @property
    def efforts(self) -> np.ndarray:
        """What the motors supplied in the last step, gravity compensation included."""
        return self.telemetry["joints"][:, 2]

    @property
    def telemetry(self) -> np.ndarray:
        """(worlds,) records; see `Telemetry`."""
        return np.frombuffer(bytearray(host(self._telemetry).tobytes()), host(self._telemetry).dtype)  # a fast copy

    @property
    def targets(self) -> Array:
        """A copy of the commanded positions. Assign to command; values are held to the joint limits."""
        return as_float(self._arrays.read(self._drives.targets))

    @targets.setter
    def targets(self, targets: Array) -> None:
        arrays = self._arrays
        arrays.write(self._drives.targets, arrays.take(targets).clip(*arrays.take(self._limits)))
        arrays.write(self._drives.modes, arrays.zeros(*self._drives.modes.shape, dtype="int32") + drives.TARGET)

    @property
    def commanded_pose(self) -> Array:
        """(worlds, 4, 4), of the held tool. It comes from the joint targets, so it never leaves the arm's reach."""
        return self.kinematics.forward(self.targets[:, :7])[0]

    @property
    def setpoints(self) -> np.ndarray:
        """Where the servos pull to. They approach the targets at the joints' top speed."""
        return host(self._drives.setpoints).astype(float)

    def command_positions(
        self, joints: Sequence[int] | slice, positions: np.ndarray, velocities: np.ndarray | float = 0.0
    ) -> None:
        """Of some of the arm's seven joints. Given the velocities too, it follows a moving command without lag."""
        _write(self._drives.targets, joints, _clip(positions, *self._limits[:, joints]))
        self._command(joints, drives.POSITION, velocities)

    def command_velocities(self, joints: Sequence[int] | slice, velocities: np.ndarray) -> None:
        self._command(joints, drives.VELOCITY, velocities)

    def command_efforts(self, joints: Sequence[int] | slice, efforts: np.ndarray) -> None:
        """On top of what bears the weight of the arm, and of the tool while it is held."""
        self._command(joints, drives.EFFORT, efforts)

    def hold(self, joints: Sequence[int] | slice) -> None:
        """Stop these joints of the arm where they are."""
        positions = self.positions[:, joints]
        _write(self._drives.setpoints, joints, positions)
        self.command_positions(joints, positions)

    def command_fingers(self, position: np.ndarray | float, force: float | None = 0.0) -> None:
        """Half the width. Each finger presses with at most `force`: the task's for zero, and as before for None."""
        _write(self._drives.targets, FINGERS, _clip(position, *self._limits[:, FINGERS]))
        if force is not None:
            _write(self._drives.effort_caps, FINGERS, min(force, self.config.grip.force))

    def _command(self, joints: Sequence[int] | slice, mode: int, feeds: np.ndarray | float) -> None:
        _write(self._drives.modes, joints, mode)
        _write(self._drives.feeds, joints, _clip(feeds, -drives.UNLIMITED, drives.UNLIMITED))

    @property
    def holding(self) -> np.ndarray:
        """(worlds,): whether both fingers touch the tool."""
        return host(self._sensing.holding) > 0

    @property
    def external_impulse(self) -> np.ndarray:
        """(worlds, 13): the time integral, since the reset, of the table's and the material's load on the robot.

        It is a force, its torque about the robot's base, and the seven joint torques that it causes. The tool counts
        as a part of the robot while it is held, so its own weight and inertia never show.
        """
        return host(self._sensing.impulse).copy()

    @property
    def rigid_impulse(self) -> wp.array:
        """(worlds, bodies) N·s of rigid contact on each link and on the tool, the grip aside. Its reader clears it."""
        return self._sensing.rigid_impulse

    @property
    def tool_pose(self) -> Array:
        """(worlds, 4, 4), of the tool's origin. The material meets a proxy that follows it."""
        positions, rotations = map(self._arrays.read, (self.data.xpos, self.data.xquat))
        return pose_matrices(positions[:, self._tool], rotations[:, self._tool, [1, 2, 3, 0]])

    @property
    def tool_slip(self) -> Array:
        """(worlds,) m that the tool's origin has moved in the hand."""
        positions, rotations = map(self._arrays.read, (self.data.xpos, self.data.xquat))
        tip = self._arrays.take(self.kinematics.tip_in_hand[:3, 3])
        gripped = matrices_of(rotations[:, self._hand, [1, 2, 3, 0]]) @ tip
        return lengths(positions[:, self._tool] - positions[:, self._hand] - gripped)

    @property
    def state_arrays(self) -> dict[str, wp.array]:
        """All that the next step depends on. Call `refresh` after changing them."""
        arrays = {name: getattr(self.data, name) for name in ("qpos", "qvel", "qacc_warmstart", "ctrl")}
        for name in ("targets", "modes", "feeds", "effort_caps", "setpoints", "setpoint_speeds", "holding"):
            arrays[name] = getattr(self._drives, name)
        arrays["grip_anchors"] = self._stiction.anchors
        return arrays | {"last_twist": self.coupling.last_twist, "external_impulse": self._sensing.impulse}

    def refresh(self) -> None:
        mjw.step1(self.model, self.data)
        wp.launch(telemetry.take_telemetry, self.data.nworld, [self._drives, self._gauges, self._telemetry])

    def reset(self, state: State, chosen: wp.array) -> None:
        self.go_home(chosen)
        wp.launch(coupling.place_proxies, self.coupling.last_twist.shape, [state, self.coupling, chosen])

    def go_home(self, chosen: wp.array) -> None:
        mjw.reset_data_keyframe(self.model, self.data, wp.array(np.where(host(chosen), 0, -1), dtype=int))
        arrays, home = self.state_arrays, self.host_model.key_ctrl
        starts = dict.fromkeys(
            ("modes", "feeds", "effort_caps", "setpoint_speeds", "external_impulse", "grip_anchors"), 0
        )
        for name, start in (starts | {"targets": home, "setpoints": home, "holding": 1}).items():
            values = host(arrays[name])
            values[host(chosen)] = start
            arrays[name].assign(values)
        self.refresh()

    def begin_step(self, model: Model, state: State, motion: Motion) -> None:
        """Before the material's substeps."""
        wp.launch(coupling.check_grip, self.data.nworld, [state, self.coupling, self._stiction.anchors])
        self.drive()
        wp.launch(coupling.steer_proxies, self.coupling.last_twist.shape, [model, state, motion, self.coupling])

    def end_step(self, state: State, motion: Motion) -> None:
        """After them."""
        wp.launch(coupling.load_bodies, self.coupling.last_twist.shape, [state, motion, self.coupling])
        self.advance()

    def drive(self) -> None:
        """Turn the commands into this step's actuator laws."""
        wp.launch(drives.drive_joints, self.data.ctrl.shape, [self._drives])
        wp.launch(stiction.measure_drift, self.data.nworld, [self._stiction, self._drives, self._telemetry])
        wp.launch(stiction.pull_back, len(self._contacts), [self._stiction, self._sensing, self._telemetry])

    def advance(self) -> None:
        """MuJoCo's two halves run in this order so that its body poses are those of the new time."""
        mjw.step2(self.model, self.data)
        mjw.contact_force(self.model, self.data, self._contacts, True, self._sensing.contact_forces)
        wp.launch(sensing.gather_contacts, len(self._contacts), [self._sensing])
        wp.launch(sensing.sum_external_loads, self.data.nworld, [self._sensing])
        wp.launch(stiction.weigh_friction, len(self._contacts), [self._stiction, self._sensing])
        wp.launch(stiction.release_slipping, self.data.nworld, [self._stiction])
        self.refresh()
