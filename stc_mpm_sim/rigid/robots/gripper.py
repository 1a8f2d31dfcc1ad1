"""Measure a gripper by closing it in plain MuJoCo: its pads, its width at each opening, and its fingertips."""

from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np
import trimesh

from stc_mpm_sim.geometry.convex_part import ConvexPart
from stc_mpm_sim.geometry.poses import euler_pose
from stc_mpm_sim.rigid.geoms import add_geom, body_pose, collision_geoms, convex_part, outline
from stc_mpm_sim.rigid.robots.chain import Chain, subtree
from stc_mpm_sim.rigid.robots.config import GripConfig
from stc_mpm_sim.rigid.robots.servos import GEAR_TIME, Servo

OPENINGS = 17  # at which it is measured
TIP_TO_TCP = 0.009  # m from the fingertips back to the point where they grip
FINGERTIP = 0.02  # m of a finger's end, between which the width is measured
FLUSH = 5e-4  # m from a finger's innermost point, within which a geom is a part of its pad
ADDED_PAD = np.array([0.0175, 0.004, 0.0175])  # m; for a finger whose face is no box, since only boxes grip steadily


@dataclass
class Gripper:
    """Rows go from closed to open. With no two opposed fingers, it has no pads and no widths."""

    positions: np.ndarray  # (openings, the hand's joints)
    targets: np.ndarray  # (openings, the driven ones)
    idle_efforts: np.ndarray  # (the driven ones,): what holds them against the gripper's own springs, in mid-stroke
    pads: list[int]  # the two bodies that grip
    widths: np.ndarray  # (openings,) m between the pads
    tips: np.ndarray  # (openings, 3): the point between the fingertips, in the wrist's frame
    axes: np.ndarray  # (3, 3) in the wrist's frame: y is the way that the fingers close, and z the way that they point

    def at_width(self, rows: np.ndarray, width: np.ndarray | float) -> np.ndarray:
        """One of the tables, between its rows."""
        return np.stack([np.interp(width, self.widths, column) for column in rows.T], axis=-1)

    def tcp(self, width: float) -> np.ndarray:
        """(4, 4) in the wrist's frame."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = self.axes, self.at_width(self.tips, width) - TIP_TO_TCP * self.axes[:, 2]
        return pose

    def effort_per_newton(self, width: float) -> float:
        """Of each driven joint, for that force on each pad. It follows from the work of closing."""
        travel = np.abs(np.gradient(self.targets, axis=0)).sum(axis=1)
        return float(np.interp(width, self.widths, np.gradient(self.widths) / travel))


def measure_gripper(model: mujoco.MjModel, chain: Chain, servos: list[Servo]) -> Gripper:
    """`model` has the servos as its actuators, and the fingers' are the last."""
    model, data, fingers = model.__copy__(), mujoco.MjData(model), servos[len(chain.axes) :]
    model.opt.gravity, model.opt.integrator = 0, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    moving = [body for body in chain.hand if model.body_weldid[body] != chain.wrist]
    shapes = {body: outline_in_body(model, body) for body in moving if collision_geoms(model, [body])}
    data.qpos[chain.axes] = [np.clip(0, servo.low, servo.high) for servo in servos[: len(chain.axes)]]
    data.ctrl[: len(chain.axes)] = data.qpos[chain.axes]

    def outlines() -> dict[int, np.ndarray]:
        mujoco.mj_kinematics(model, data)
        to_wrist = np.linalg.inv(body_pose(data, chain.wrist))
        return {body: trimesh.transform_points(own, to_wrist @ body_pose(data, body)) for body, own in shapes.items()}

    at_rest = outlines()
    flange = np.linalg.inv(body_pose(data, chain.wrist)) @ body_pose(data, chain.flange_body) @ chain.flange
    middle = _middle(list(at_rest.values()))
    forward = _nearest_axis(flange, middle)
    ends = []
    for servo in fingers:  # a joint closes towards the end of its range at which its finger is nearer the middle
        joint, own = model.joint(servo.joint).id, np.clip([servo.low, servo.high], -np.pi, np.pi)
        spans = []
        for data.qpos[joint] in own:
            finger = [points for body, points in outlines().items() if body in subtree(model, model.jnt_bodyid[joint])]
            spans.append(np.linalg.norm(np.cross(_middle(finger) - middle, forward)))
        data.qpos[joint] = model.qpos0[joint]
        ends.append(own[np.argsort(spans)])
    closed, wide = np.transpose(ends)
    targets, positions, efforts, seen = np.linspace(closed, wide, OPENINGS), [], [], []
    for row in targets:
        _settle(model, data, row)
        positions.append(data.qpos[chain.hand_joints])
        efforts.append(data.actuator_force[-len(fingers) :].copy())
        seen.append(outlines())
    idle = np.median(efforts, axis=0)
    return _with_pads(
        Gripper(np.array(positions), targets, idle, [], np.empty(0), np.empty((0, 3)), flange[:3, :3]), seen, forward
    )


def outline_in_body(model: mujoco.MjModel, body: int) -> np.ndarray:
    return np.concatenate([convex_part(model, geom).surface.vertices for geom in collision_geoms(model, [body])])


def _middle(outlines: list[np.ndarray]) -> np.ndarray:
    """Of their bounds, since a mesh's vertices crowd where it has detail."""
    middles = [(points.min(axis=0) + points.max(axis=0)) / 2 for points in outlines]
    return np.mean(middles, axis=0) if middles else np.zeros(3)


def _nearest_axis(frame: np.ndarray, direction: np.ndarray) -> np.ndarray:
    axes = np.vstack([frame[:3, :3].T, -frame[:3, :3].T])
    return axes[(axes @ direction).argmax()]


def _settle(model: mujoco.MjModel, data: mujoco.MjData, targets: np.ndarray) -> None:
    """The targets are approached by degrees, or a linkage might snap through."""
    controls = data.ctrl[-len(targets) :]
    for stage in np.linspace(controls, targets, 20):
        controls[:] = stage
        mujoco.mj_step(model, data, 2)
    for _ in range(40):
        mujoco.mj_step(model, data, 25)
        if np.abs(data.qvel).max() < 1e-5:
            return


def _with_pads(padless: Gripper, seen: list[dict[int, np.ndarray]], forward: np.ndarray) -> Gripper:
    """`seen` has the outline of each moving body at each opening, in the wrist's frame."""
    moves = {body: seen[-1][body].mean(axis=0) - points.mean(axis=0) for body, points in seen[0].items()}
    moves = {body: move - forward * (move @ forward) for body, move in moves.items()}
    if not moves:
        return padless
    across = np.linalg.svd(np.array(list(moves.values())))[2][0]
    across *= np.sign(across @ next(iter(moves.values()))) or 1
    sides = [[body for body, move in moves.items() if sign * move @ across > 1e-3] for sign in (1, -1)]
    if not all(sides):
        return padless
    # Of the bodies at a finger's tip, the pad is the innermost.
    pads = []
    for sign, bodies in zip((1, -1), sides, strict=True):
        reach = {body: (seen[0][body] @ forward).max() for body in bodies}
        tips = [body for body in bodies if reach[body] > max(reach.values()) - TIP_TO_TCP]
        pads.append(tips[int(np.argmin([(sign * seen[0][body] @ across).min() for body in tips]))])
    sideways, widths, points = np.cross(across, forward), [], []
    for left, right in ([_fingertip(outlines[body], forward) for body in pads] for outlines in seen):
        faces, both = ((left @ across).min(), (right @ across).max()), np.vstack([left, right])
        widths.append(faces[0] - faces[1])
        middle = ((both @ sideways).min() + (both @ sideways).max()) / 2
        points.append(sideways * middle + across * np.mean(faces) + forward * (both @ forward).max())
    # A pad that swings may end up facing away, so only the openings up to the widest count.
    kept = slice(int(np.argmax(widths)) + 1)
    axes = np.column_stack([sideways, across, forward])
    rows = {"positions": padless.positions, "targets": padless.targets, "widths": widths, "tips": points}
    tables: dict[str, Any] = {name: np.array(table)[kept] for name, table in rows.items()}
    return replace(padless, pads=pads, axes=axes, **tables)


def _fingertip(points: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """The roots of fingers that pivot stay close together, however wide they open."""
    return points[points @ forward > (points @ forward).max() - FINGERTIP]


def fit_pads(
    spec: mujoco.MjSpec, model: mujoco.MjModel, chain: Chain, gripper: Gripper, grip: GripConfig, tcp: np.ndarray
) -> None:
    """Give the pads their friction and length. `tcp` is in the wrist's frame, with the fingers closed."""
    data = mujoco.MjData(model)
    data.qpos[chain.hand_joints] = gripper.positions[0]
    mujoco.mj_kinematics(model, data)
    tcp = body_pose(data, chain.wrist) @ tcp
    for body in gripper.pads:
        geoms, own = collision_geoms(model, [body]), spec.body(model.body(body).name)
        across = [(outline(model, data, [geom]) - tcp[:3, 3]) @ tcp[:3, 1] for geom in geoms]
        side = np.sign(np.concatenate(across).mean())
        depths = np.array([(side * values).min() for values in across])
        faces = [geom for geom, depth in zip(geoms, depths, strict=True) if depth < depths.min() + FLUSH]
        if (model.geom_type[faces] == mujoco.mjtGeom.mjGEOM_BOX).all():
            pads = [own.geoms[geom - model.body_geomadr[body]] for geom in faces]
            lengthwise = [np.abs(tcp[:3, 0] @ data.geom_xmat[geom].reshape(3, 3)).argmax() for geom in faces]
        else:
            place = euler_pose([0, side * (depths.min() - FLUSH + ADDED_PAD[1] / 2), 0])
            pose = np.linalg.inv(body_pose(data, body)) @ tcp @ place
            pads, lengthwise = [add_geom(spec, own, ConvexPart("box", ADDED_PAD / 2, pose, None))], [np.intp(0)]
        for pad, axis in zip(pads, lengthwise, strict=True):
            pad.priority, pad.friction[0] = 2, grip.friction
            pad.size[axis] = grip.pad_length / 2 if grip.pad_length else pad.size[axis]


def gear_fingers(
    spec: mujoco.MjSpec, model: mujoco.MjModel, chain: Chain, gripper: Gripper, fingers: list[Servo]
) -> None:
    """Make two loose fingers move as one. They squeeze equally hard, so nothing else would keep their load centred."""
    joints = [model.joint(servo.joint).id for servo in fingers]
    if len(joints) == 2 and not chain.followers.keys() & set(joints):
        closed, wide = gripper.targets[[0, -1]] - model.qpos0[joints]
        ratio = (wide[0] - closed[0]) / (wide[1] - closed[1])
        gear = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=fingers[0].joint, name2=fingers[1].joint)
        gear.data[:5], gear.solref[0], gear.active = [closed[0] - ratio * closed[1], ratio, 0, 0, 0], GEAR_TIME, True
