"""Move a tool of world 0 by hand: towards a goal that may jump, at a pace that the material can follow."""

import numpy as np
from scipy.spatial.transform import Rotation
from trimesh.transformations import euler_from_matrix

from stc_mpm_sim.device import host
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.managers.scene_config import SceneConfig

MAX_SPEED = 0.1  # m/s, of the tool's furthest point
SHARE_OF_GRID_SPEED = 0.1  # of the speed that the scene's binning allows, if that is less
MAX_STRETCH = 2.0  # of sound material, or its inverse; past this the tool may only ease off


def steerable_tool(config: SceneConfig) -> str | None:
    """The robot's, or else the first that the material cannot move."""
    prescribed = (name for name, tool in config.tools.items() if tool.mass is None)
    return config.robot.holds if config.robot else next(prescribed, None)


class Steering:
    """It takes the tool from the task's actions or its path, until `release`. Set `goal`, and `steer` each period."""

    def __init__(self, task: Task, tool: str) -> None:
        self._task, self._scene, self._tool = task, task.scene, tool
        scene = task.scene
        self._index = scene.part_index(tool)
        self._corners = np.array(scene.parts[self._index].surface.convex_hull.vertices)
        self._reach = np.linalg.norm(self._corners, axis=1).max()
        speed = min(MAX_SPEED, SHARE_OF_GRID_SPEED * scene.config.cell_size / scene.model.interval)
        self._stride = speed * task.config.control_period
        self._path = host(scene.motion.movers).copy(), host(scene.motion.keyframes).copy()
        self._action_terms, task.actions.terms = task.actions.terms, {}
        self.goal = self.commanded

    def release(self) -> None:
        self._task.actions.terms = self._action_terms
        self._scene.motion.movers.assign(self._path[0])
        self._scene.motion.keyframes.assign(self._path[1])

    def steer(self) -> bool:
        """Command the next period. Returns whether the tool is on its way."""
        pose = self.commanded
        # In roll, pitch and yaw, which is how a path turns.
        angles, goal_angles = _angles(pose), _angles(self.goal)
        turn = (goal_angles - angles + np.pi) % (2 * np.pi) - np.pi
        shift = self.goal[:3, 3] - pose[:3, 3]
        share = self._stride / max(np.linalg.norm(shift) + self._reach * np.abs(turn).sum(), self._stride)
        turn, shift = share * turn, share * shift
        rotation = Rotation.from_euler("xyz", angles + turn)
        if self._scene.config.table:  # it slides along the table, and one that starts under it goes no deeper
            lowest = pose[2, 3] + (self._corners @ rotation.as_matrix()[2]).min()
            shift[2] = max(shift[2], min(-lowest, share * self._reach * np.abs(turn).sum()))
        spin = (rotation * Rotation.from_matrix(pose[:3, :3]).inv()).as_rotvec()
        if self._task.context.wrenches[self._tool][0] @ np.r_[shift, spin] < 0 and self._overstretched():
            turn, shift = np.zeros(3), np.zeros(3)
        self._command(pose[:3, 3], angles, shift, turn)
        if self._scene.arm:  # which stops short of a goal that is out of its reach
            shift = self.commanded[:3, 3] - pose[:3, 3]
            turn = Rotation.from_matrix(self.commanded[:3, :3] @ pose[:3, :3].T).as_rotvec()
        return bool(np.linalg.norm(shift) + self._reach * np.abs(turn).sum() > 0.01 * self._stride)

    @property
    def commanded(self) -> np.ndarray:
        """The pose that the tool has been sent to."""
        if arm := self._scene.arm:
            return arm.commanded_pose[0]
        return self._scene.tool_pose(self._tool)[0]

    def _command(self, position: np.ndarray, angles: np.ndarray, shift: np.ndarray, turn: np.ndarray) -> None:
        scene = self._scene
        if arm := scene.arm:
            pose, targets = np.eye(4), arm.targets
            pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", angles + turn).as_matrix(), position + shift
            targets[:, :7] = arm.kinematics.inverse(pose[None], targets[:, :7], iterations=2)
            arm.targets = targets
            return
        movers, keyframes, now = host(scene.motion.movers), host(scene.motion.keyframes), scene.time[0]
        first, movers["keyframes"][self._index] = movers["first_keyframe"][self._index], 2
        keyframes[first] = now, position, angles
        keyframes[first + 1] = now + self._task.config.control_period, position + shift, angles + turn
        scene.motion.movers.assign(movers)
        scene.motion.keyframes.assign(keyframes)

    def _overstretched(self) -> bool:
        """A hand stops at what will not give, such as a clamped block pushed with the flat of the blade."""
        strains = host(self._scene.state.strain)[0]
        large = np.einsum("nij,nij->n", strains, strains) > (1 - 1 / MAX_STRETCH) ** 2
        large &= self._scene.active[0] & (self._scene.damage[0] < 0.5)
        stretches = np.linalg.svd(np.eye(3) + strains[large], compute_uv=False)
        return bool((np.abs(np.log(stretches)) > np.log(MAX_STRETCH)).any())


def _angles(pose: np.ndarray) -> np.ndarray:
    return np.array(euler_from_matrix(pose))
