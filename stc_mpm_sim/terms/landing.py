"""Steer a held tool onto the board without ramming it.

An FR3's servos lag their targets by 0.1 s, and give about 1 mm for each 30 N. A target that leads the tool through
the food is therefore under the board when the tool arrives, and all of its lead turns into force. So a script steers
the pose at which the tool would settle under its present load, and keeps that pose above the board. The tool slows
as it lands, presses as hard as the food needs, and the target comes back up in the period after the food lets go.

A compliant arm has a longer lag and much more give. A script makes up for its give only in the plane of the blade.
Across that the food guides the blade, and to hold it to its line would wind the force up until the grip slipped.
"""

import numpy as np
from trimesh.transformations import euler_matrix

from stc_mpm_sim.core.arrays import Array, namespace_of
from stc_mpm_sim.geometry.poses import cross, inverse_poses, moved_poses, pose_errors
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.actions import CartesianImpedance, CartesianIncrements, JointTargets
from stc_mpm_sim.terms.cutting import tool_dropped

# The most that a script lets the arm and the grip give, in m and rad. Beyond it, the food has stopped the tool.
MOST_GIVE = (0.015, 0.015, 0.015, 0.15, 0.15, 0.15)
MOST_LOAD = (100.0, 100.0, 100.0, 8.0, 8.0, 8.0)  # N and N·m, whose give a compliant arm is allowed if that is more
IN_PLANE = (1.0, 0.0, 1.0, 0.0, 1.0, 0.0)  # of a wrench along the tool's axes
MOST_DIP = 0.15  # rad by which a tip is lowered, to lift a handle or the fingers off the board
# A wrist whose torque is at its limit lags more than its servo would, so the guard keeps a margin and slows a spin.
CLOSING_TIME = 0.09  # s, in which the gap may shrink by a factor of e
FREE_TO_SPIN, LEAST_SPIN = 0.02, 0.2  # m over the board, under which the spin fades to that share
# Food that lets go leaves an arm wound up, and the board's own push looks like food's. So the target may be under the
# board by no more than this many times the tool's clearance, and this many metres.
WIND_UP, LEAST_WIND_UP = 4.0, 2e-4


class Landing:
    """The held tool and the hand, now and once the servos have caught up. `sense` brings it up to date."""

    def __init__(self, context: Context, body: str, robot: str | None = None) -> None:
        self._context, self._robot, self._arm = context, robot, context.scene.require_arm(robot)
        self.floor = context.scene.floor_under(body)  # m: the top of the board
        self.most_give, self._in_plane = context.arrays.take(MOST_GIVE), context.arrays.take(IN_PLANE)
        terms = context.action_terms.values()
        self.compliant = any(isinstance(one, CartesianImpedance) and one.arm.robot is self._arm.robot for one in terms)
        if self.compliant:
            gives = context.arrays.take(MOST_LOAD) / self._arm.compliance.stiffness[0].clip(min=1e-9)
            self.most_give = context.xp.maximum(self.most_give, gives)
        self._corners = [context.arrays.take(corners) for corners in self._arm.corners]

    def resting_tilt(self) -> Array:
        """(4, 4): the pitch that brings the tool's origin nearest the board. It is none unless its handle is lower."""
        x, _, z = np.vstack(self._arm.corners).T
        dips = np.linspace(0, MOST_DIP, 301)
        heights = (np.outer(np.sin(dips), x) - np.outer(np.cos(dips), z)).max(axis=1)
        return self._context.arrays.take(euler_matrix(0, dips[heights.argmin()], 0))

    def sense(self) -> None:
        """Poses are (worlds, 4, 4), of the tool's origin. A tool that has been dropped is not followed."""
        context, arm = self._context, self._arm
        hand = arm.kinematics.forward(arm.positions[:, : arm.axes])[0]
        settled_hand = arm.settling_pose(hand, self._in_plane)
        self.dropped = tool_dropped(context, robot=self._robot)
        xp = self._xp = namespace_of(hand)
        self.pose = xp.where(self.dropped[:, None, None], hand, arm.tool_pose)
        self._in_hand = inverse_poses(hand) @ self.pose
        self.settled = settled_hand @ self._in_hand
        self.clearance = xp.min(self._points(self.pose, hand)[..., 2], axis=1) - self.floor  # m over the board
        self._settled_points = self._points(self.settled, settled_hand)
        self.settled_clearance = xp.min(self._settled_points[..., 2], axis=1) - self.floor

    def move_to(self, goal: Array) -> Array:
        """(worlds, 6): the move and turn of the target that settle the tool at `goal`, or on the board above it."""
        return self._raised(pose_errors(self.settled, goal), self.settled, self._settled_points, 0.0)

    def _raised(self, move: Array, pose: Array, points: Array, heights: Array) -> Array:
        """The move of a pose, raised in place until its (worlds, n, 3) points end these heights over the board."""
        swings = cross(move[:, None, 3:], points - pose[:, None, :3, 3])
        lacking = self._xp.max(self.floor + heights - (points + swings)[..., 2], axis=1)
        move[:, 2] = self._xp.maximum(move[:, 2], lacking)
        return move

    def _points(self, *poses: Array) -> Array:
        """(worlds, n, 3): the corners of the tool at the first pose, and of the hand that holds it at the second."""
        placed = [
            corners @ pose[:, :3, :3].swapaxes(1, 2) + pose[:, None, :3, 3]
            for corners, pose in zip(self._corners, poses, strict=True)
        ]
        return self._xp.concat(placed, axis=1)


class BoardGuard(Landing):
    """It slows an action as the tool or the hand nears the board, and stops it there.

    The board is the plane on which `body` starts, or the first body. The guard reads only the arm's joints and the
    tool's pose, so a real arm's controller can have it too.
    """

    def __init__(self, context: Context, body: str | None, robot: str | None) -> None:
        super().__init__(context, body or context.scene.bodies[0].name, robot)
        self._kept = np.exp(-context.period / CLOSING_TIME)  # of the gap, in a period
        self._has_board = bool(context.scene.config.table or self.floor)

    def allowed(self, commanded: Array, move: Array) -> Array:
        """(worlds, 6): what is left of a move and a turn of the arm's `commanded` pose."""
        if not self._has_board:
            return move
        self.sense()
        gap = self.settled_clearance.clip(min=0)
        spin = (self._xp.minimum(gap, self.clearance) / FREE_TO_SPIN).clip(LEAST_SPIN, 1)
        move = self._xp.concat([move[:, :3], move[:, 3:] * spin[:, None]], axis=1)
        unloaded = self._points(commanded @ self._in_hand, commanded)
        move = self._raised(move, commanded, unloaded, -WIND_UP * self.clearance.clip(min=0)[:, None] - LEAST_WIND_UP)
        return self._raised(move, self.settled, self._settled_points, self._kept * gap[:, None])


class GuardedIncrements(CartesianIncrements):
    """`CartesianIncrements` under a `BoardGuard`."""

    def __init__(
        self,
        context: Context,
        *,
        body: str | None = None,
        max_speed: float = 0.25,
        max_spin: float = 1.0,
        robot: str | None = None,
    ) -> None:
        super().__init__(context, max_speed=max_speed, max_spin=max_spin, robot=robot)
        self._guard = BoardGuard(context, body, robot)

    def __call__(self, action: Array) -> None:
        before = self.arm.commanded_pose
        self.command(moved_poses(before, self._guard.allowed(before, action * self.scale)))


class GuardedJointTargets(JointTargets):
    """`JointTargets` under a `BoardGuard`. It judges a jump of the targets as if the tool went straight."""

    def __init__(self, context: Context, *, body: str | None = None, robot: str | None = None) -> None:
        super().__init__(context, robot=robot)
        self._guard = BoardGuard(context, body, robot)

    def __call__(self, action: Array) -> None:
        arm, before = self.arm, self.arm.commanded_pose
        super().__call__(action)
        move = self._guard.allowed(before, pose_errors(before, arm.commanded_pose))
        pose, targets = moved_poses(before, move), arm.targets
        targets[:, : arm.axes] = arm.kinematics.inverse(pose, targets[:, : arm.axes], iterations=3)
        arm.targets = targets
