"""Where the robots and the tools are at a reset. A robot that is given no joint angles finds its own."""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.poses import euler_pose
from stc_mpm_sim.rigid.geoms import body_pose, placement
from stc_mpm_sim.rigid.kinematics import Kinematics
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.rigid.reach import Reach
from stc_mpm_sim.rigid.robots.chain import joint_map, lineage
from stc_mpm_sim.rigid.robots.robot import Robot
from stc_mpm_sim.rigid.robots.servos import sample_joints
from stc_mpm_sim.rigid.world_model import compile_world, link_body, robot_element, robot_joints, tool_body

CLEAR, OVERLAPPING = 5e-4, 0.003  # m that two things may be in each other: in a pose that is chosen, and in any


def place_at_start(
    spec: mujoco.MjSpec, robots: Sequence[Robot], reaches: Sequence[Reach], tools: Sequence[RigidPart]
) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """The compiled world, and its data at the start."""
    model = compile_world(spec)
    data = mujoco.MjData(model)
    for robot in robots:
        _exclude_buried_links(spec, model, data, robot)
        _exclude_own_overlaps(spec, model, data, robot)
    model = compile_world(spec)
    data, held = mujoco.MjData(model), {robot.config.holds for robot in robots}
    for tool in tools:
        if tool.name not in held:
            _, position, angles = tool.keyframes[0]
            _place_tool(model, data, tool.name, euler_pose(position, angles), tool.start.velocity)
    for index, (robot, reach) in enumerate(zip(robots, reaches, strict=True)):
        later = [body for one in robots[index + 1 :] for body in _bodies(model, one)]
        joints = _choose_joints(model, data, robot, reach, later) if reach.wanted else reach.solutions[0]
        _place_robot(model, data, robot, joints)
    for first, second in _overlaps(model, data, OVERLAPPING):
        if first:  # the table pushes out what starts in it
            raise InputError(f"{_name(model, first)} and {_name(model, second)} overlap at the start; move one")
    return model, data


def _bodies(model: mujoco.MjModel, robot: Robot) -> list[int]:
    """Its links, and its tool."""
    links = [link_body(model, robot, body) for body in range(1, robot.model.nbody)]
    return links + ([model.body(tool_body(robot.tool.name)).id] if robot.tool else [])


def _name(model: mujoco.MjModel, body: int) -> str:
    kind, *names = model.body(body).name.split("/", 2)
    if kind == "robots":
        return f"link {names[1]} of {names[0]}"
    return f"the tool {names[0]}" if names else "the table"


def _place_tool(
    model: mujoco.MjModel, data: mujoco.MjData, tool: str, pose: np.ndarray, velocity: Sequence[float] = (0, 0, 0)
) -> None:
    joint = data.joint(model.body(tool_body(tool)).jntadr[0])
    joint.qpos, joint.qvel[:3] = np.concatenate(list(placement(pose).values())), velocity


def _place_robot(model: mujoco.MjModel, data: mujoco.MjData, robot: Robot, axes: np.ndarray) -> None:
    """Its fingers squeeze the tool that they grip, and are otherwise open."""
    spread, offsets = joint_map(robot.model, robot.chain)
    positions, targets = axes @ spread + offsets, list(axes)
    if gripper := robot.gripper:
        grips = robot.config.grips_tool
        hand = gripper.at_width(gripper.positions, robot.grip_width) if grips else gripper.positions[-1]
        positions[robot.chain.hand_joints] = hand
        targets += list(gripper.targets[0 if grips else -1])
    data.qpos[model.jnt_qposadr[robot_joints(model, robot)]] = positions
    data.ctrl[[model.actuator(robot_element(robot, servo.joint)).id for servo in robot.servos]] = targets
    if robot.tool and robot.config.grips_tool:
        mujoco.mj_kinematics(model, data)
        _place_tool(
            model, data, robot.tool.name, body_pose(data, link_body(model, robot, robot.chain.wrist)) @ robot.tip
        )


def _overlaps(model: mujoco.MjModel, data: mujoco.MjData, depth: float) -> Iterator[list[int]]:
    """Pairs of bodies, the lesser first, that are further than this in each other."""
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    yield from np.sort(model.geom_bodyid[data.contact.geom[data.contact.dist < -depth]], axis=1).tolist()


def _exclude_buried_links(spec: mujoco.MjSpec, model: mujoco.MjModel, data: mujoco.MjData, robot: Robot) -> None:
    """The rough shape of a first link may reach into the table in every pose."""
    buried = set(_bodies(model, robot))
    for axes in sample_joints(robot.model, 20)[:, robot.chain.axes]:
        _place_robot(model, data, robot, axes)
        buried &= {second for first, second in _overlaps(model, data, 0) if first == 0}
    for body in sorted(buried):
        spec.add_exclude(bodyname1="world", bodyname2=model.body(body).name)


def _exclude_own_overlaps(spec: mujoco.MjSpec, model: mujoco.MjModel, data: mujoco.MjData, robot: Robot) -> None:
    """A handle may pass through the rough shape of a palm, and a bolted tool through fingers that it stands in for."""
    if robot.tool:
        tool, chain = model.body(tool_body(robot.tool.name)), robot.chain
        hand = {link_body(model, robot, body) for body in (chain.wrist, *chain.hand)}
        pads = {link_body(model, robot, body) for body in robot.pads}
        met = {body for pair in _overlaps(model, data, 0) if tool.id in pair for body in pair}
        for body in sorted(hand if robot.config.mount else hand & met - pads):
            spec.add_exclude(bodyname1=tool.name, bodyname2=model.body(body).name)


def _choose_joints(
    model: mujoco.MjModel, data: mujoco.MjData, robot: Robot, reach: Reach, later: list[int]
) -> np.ndarray:
    """Of the solutions that touch nothing, the nearest to `home`, or the one that leaves the most room to move.

    The `later` bodies have yet to be placed.
    """
    home, kinematics, solutions = robot.home or robot.profile.home, reach.kinematics, reach.solutions
    own, scores, obstacles = _bodies(model, robot), {}, []
    chain = [link_body(model, robot, body) for body in lineage(robot.model, robot.chain.wrist)]
    for row in range(len(solutions)):
        _place_robot(model, data, robot, solutions[row])
        met = [pair for pair in _overlaps(model, data, CLEAR) if set(pair) & set(own) and not set(pair) & set(later)]
        obstacles.append(met)
        if not met:
            scores[row] = (
                -np.linalg.norm(solutions[row] - home)
                if home
                else _room(solutions[row], kinematics, reach.jacobians[row], data.xpos[chain])
            )
    if not scores:
        first, second = (_name(model, body) for body in min(obstacles, key=len)[0])
        raise InputError(
            f"{reach.wanted} makes {first} and {second} overlap; change it. An orientation of [0, 0, 0] has a tool "
            "upright, and an empty gripper pointing down"
        )
    return solutions[max(scores, key=scores.__getitem__)]


def _room(joints: np.ndarray, kinematics: Kinematics, jacobian: np.ndarray, links: np.ndarray) -> float:
    """It is high far from the joints' limits and from singular poses, and with the elbow up."""
    margins = np.minimum(joints - kinematics.limits[0], kinematics.limits[1] - joints).clip(1e-6, np.pi / 2)
    agility = np.linalg.svd(jacobian, compute_uv=False).clip(min=1e-6)
    return float(np.log(margins).sum() + np.log(agility).sum() + 20 * links[:, 2].mean())
