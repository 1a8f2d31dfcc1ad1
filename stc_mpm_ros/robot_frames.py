"""Name the frames that ROS needs of a robot, and that its model may have no link for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stc_mpm_ros.names import WORLD, Names
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.geoms import pose_of
from stc_mpm_sim.rigid.robots.chain import USUAL_FLANGES
from stc_mpm_sim.rigid.robots.robot import Robot


@dataclass
class RobotFrames:
    robot: Robot
    names: Names
    mount: str  # where the task puts the robot
    base: str  # the same place: the first link if that is there, or else the mount
    flange: str
    tcp: str
    added: dict[str, tuple[str, np.ndarray]]  # those that are no link of the model: a parent, and a (4, 4) pose in it


def name_all_frames(robots: Sequence[Robot]) -> list[RobotFrames]:
    named = [_name_frames(robot) for robot in robots]
    taken: dict[str, str] = {}
    for frames in named:
        if (key := taken.setdefault(frames.names.broadcaster, frames.robot.key)) != frames.robot.key:
            raise InputError(f"{frames.robot.key} would have the same topics as {key}; rename it")
    return named


def _name_frames(robot: Robot) -> RobotFrames:
    """A frame that is added gives way to a link of the same name."""
    model, chain, links = robot.model, robot.chain, robot.link_names
    added: dict[str, tuple[str, np.ndarray]] = {}

    def add(name: str, parent: str, pose: np.ndarray) -> str:
        name = robot.prefix + name
        while name in links or name in added:
            name += "_frame"
        added[name] = parent, pose
        return name

    mount = add("mount" if f"{robot.prefix}base" in links else "base", WORLD, robot.base)
    on_mount = not model.body_jntnum[1] and np.allclose(pose_of(model.body_pos[1], model.body_quat[1]), np.eye(4))

    flange, sites = links[chain.flange_body - 1], [model.site(site).name for site in range(model.nsite)]
    usual = (name for name in USUAL_FLANGES if name in sites or robot.prefix + name in links)
    if (name := robot.config.flange or robot.profile.flange or next(usual)) in sites:
        flange = add(name, flange, chain.flange)

    own_tcp = robot.profile.tcp if robot.config.gripper and not robot.config.gripper.model else None
    if not robot.pads:
        tcp = flange
    elif own_tcp and own_tcp not in sites:
        tcp = robot.prefix + own_tcp
    else:
        tcp = add(own_tcp or "tcp", flange, np.linalg.solve(robot.flange, robot.tcp))
    names = Names.of(robot.prefix, robot.profile.model)
    return RobotFrames(robot, names, mount, links[0] if on_mount else mount, flange, tcp, added)
