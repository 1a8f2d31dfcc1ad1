"""The joint angles with which an arm reaches its first pose."""

from dataclasses import dataclass

import mujoco
import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.poses import euler_pose, pose_errors
from stc_mpm_sim.rigid.kinematics import Kinematics
from stc_mpm_sim.rigid.robots.robot import Robot
from stc_mpm_sim.rigid.robots.servos import sample_joints

GUESSES, ITERATIONS = 96, 60  # of the inverse kinematics
REACHED = 1e-4  # m and rad


@dataclass
class Reach:
    kinematics: Kinematics
    solutions: np.ndarray  # (n, axes)
    jacobians: np.ndarray  # (n, 6, axes)
    wanted: str = ""  # the pose, as an error names it; empty if the joint angles were given


def reach_start(robot: Robot, usual_start: np.ndarray) -> Reach:
    """`usual_start` is for a robot with no `start` or `home`. A hand that cannot reach is tried the other way round."""
    start = robot.config.start
    if robot.home is not None and not start:
        return Reach(Kinematics(robot), np.array([robot.home]), np.empty(0))
    pose = euler_pose(start.position, start.orientation) if start else usual_start
    wanted = f"{robot.key}.start" if start else f"{robot.key}, with no start, begins over the food, which"
    try:
        return _solve(robot, pose, wanted)
    except InputError:
        if robot.config.mount or not robot.pads:
            raise
    robot.turn_hand_over()
    return _solve(robot, pose, wanted)


def _solve(robot: Robot, pose: np.ndarray, wanted: str) -> Reach:
    kinematics = Kinematics(robot)
    home, (low, high) = robot.home or robot.profile.home, kinematics.limits
    guesses = sample_joints(robot.model, GUESSES)[:, robot.chain.axes]
    guesses[0] = home or guesses[0]
    goals = np.tile(pose, (GUESSES, 1, 1))
    solutions = kinematics.inverse(goals, guesses, iterations=ITERATIONS)
    turns = robot.model.jnt_type[robot.chain.axes] == mujoco.mjtJoint.mjJNT_HINGE
    centred = solutions - turns * 2 * np.pi * np.round((solutions - (home or (low + high) / 2)) / (2 * np.pi))
    solutions = np.where((low <= centred) & (centred <= high), centred, solutions)
    poses, jacobians = kinematics.forward(solutions)
    misses = pose_errors(poses, goals)
    if (reached := np.abs(misses).max(axis=1) < REACHED).any():
        return Reach(kinematics, solutions[reached], jacobians[reached], wanted)
    nearest = np.linalg.norm(misses, axis=1).argmin()
    metres, radians = np.linalg.norm(misses[nearest].reshape(2, 3), axis=1)
    stops = np.flatnonzero((solutions[nearest] <= low) | (solutions[nearest] >= high))
    stopped = f", with {' and '.join(robot.servos[axis].joint for axis in stops)} at a limit" * bool(stops.size)
    raise InputError(
        f"{wanted} is out of the arm's reach by {metres:.4f} m and {radians:.3f} rad{stopped}; "
        "change it, or the robot's position or mount"
    )
