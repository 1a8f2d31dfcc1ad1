"""Scripted policies. A script gives the shares of the action terms that it drives, by name."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.errors import require_positive, require_vector
from stc_mpm_sim.geometry.poses import rotation_vectors
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.actions import find_cartesian_drive
from stc_mpm_sim.terms.cutting import centroid, top_height

ALIGN, CUT, LIFT = range(3)
HOVER, CLEAR = 0.005, 0.02  # m above the body
ON_BOARD = 0.0003  # m
OVERTRAVEL = 0.015  # m that the target may sink into the board, since the arm gives and lags


class StraightCuts:
    """For each cut: line the held blade up, press it down to the board, and lift it out.

    A cut is [metres from the body's centroid, radians about z from its target plane].
    """

    def __init__(
        self, context: Context, *, body: str, speed: float = 0.05, cuts: Sequence[Sequence[float]] = ((0, 0),)
    ) -> None:
        require_positive("script.params.speed", speed)
        for cut in cuts if isinstance(cuts, list | tuple) and cuts else [cuts]:
            require_vector("each of script.params.cuts", cut, 2)
        self._context, self._body, self._speed = context, body, speed
        self._drive = find_cartesian_drive(context, "StraightCuts")
        self._offsets, self._turns = np.array(cuts, float).T
        worlds = context.scene.worlds
        self._phase, self._cut = np.zeros(worlds, int), np.zeros(worlds, int)
        self._hovers = np.tile(np.eye(4), (worlds, len(cuts), 1, 1))

    def reset(self, chosen: np.ndarray) -> None:
        context = self._context
        normal = context.scene.body_start_pose(self._body)[:, :3, 1]
        yaws = np.arctan2(-normal[:, :1], normal[:, 1:2]) + self._turns
        across = np.stack([-np.sin(yaws), np.cos(yaws)], axis=2) * self._offsets[:, None]
        yaws = (yaws + np.pi / 2) % np.pi - np.pi / 2  # a blade has two faces
        hovers = self._hovers.copy()
        hovers[..., :3, :3] = Rotation.from_rotvec(np.outer(yaws, [0, 0, 1])).as_matrix().reshape(*yaws.shape, 3, 3)
        hovers[..., :2, 3] = centroid(context, body=self._body)[:, None, :2] + across
        hovers[..., 2, 3] = top_height(context, body=self._body)[:, None] + HOVER
        self._hovers[chosen] = hovers[chosen]
        self._phase[chosen], self._cut[chosen] = ALIGN, 0

    def __call__(self) -> dict[str, np.ndarray]:
        drive = self._context.action_terms[self._drive]
        target = drive.target
        self._move_on(target)
        hover = self._hover
        move = hover[:, :3, 3] - target[:, :3, 3]
        stride = self._speed * self._context.period
        sink = np.maximum(-OVERTRAVEL - target[:, 2, 3], -stride)
        move[:, 2] = np.choose(self._phase, [move[:, 2], sink, np.minimum(move[:, 2] + CLEAR, 2 * stride)])
        turn = rotation_vectors(hover[:, :3, :3] @ target[:, :3, :3].swapaxes(1, 2))
        return {self._drive: np.clip(np.concatenate([move, turn], axis=1) / drive.scale, -1, 1)}

    @property
    def _hover(self) -> np.ndarray:
        return self._hovers[np.arange(len(self._cut)), self._cut]

    def _move_on(self, target: np.ndarray) -> None:
        arm = self._context.scene.require_arm()
        height = self._context.scene.tool_pose(arm.config.holds)[:, 2, 3]
        hand = arm.kinematics.forward(arm.positions[:, :7])[0]
        aligned = (np.abs(hand - self._hover)[:, :3].max(axis=1) < [0.005, 0.005, 0.005, 0.001]).all(axis=1)
        through = (height < ON_BOARD) | (target[:, 2, 3] < 1e-4 - OVERTRAVEL)
        clear = (height > self._hover[:, 2, 3]) & (self._cut + 1 < len(self._turns))
        done = np.choose(self._phase, [aligned, through, clear])
        self._cut += done & (self._phase == LIFT)
        self._phase = (self._phase + done) % 3
