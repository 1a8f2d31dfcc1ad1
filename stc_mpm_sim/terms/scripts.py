"""Scripted policies. A script gives the shares of the action terms that it drives, by name."""

from collections.abc import Sequence

import numpy as np

from stc_mpm_sim.arrays import Array
from stc_mpm_sim.errors import require_angle, require_positive, require_vector
from stc_mpm_sim.geometry.poses import pose_errors, yaw_turns
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.actions import find_cartesian_drive
from stc_mpm_sim.terms.cutting import centroid, top_height

_TAKES_TENSORS = True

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
        for _, angle in cuts:
            require_angle("the angle of each of script.params.cuts", angle)
        self._context, self._body, self._speed = context, body, speed
        self._drive, self._scale = find_cartesian_drive(context, "StraightCuts")
        self._offsets, self._turns = context.arrays.take(np.array(cuts, float).T)
        worlds = context.scene.worlds
        self._worlds = context.arrays.take(np.arange(worlds))
        self._phase, self._cut = context.arrays.zeros(2, worlds, dtype="int64")
        self._hovers = context.arrays.zeros(worlds, len(cuts), 4, 4)

    def reset(self, chosen: np.ndarray) -> None:
        context, xp = self._context, self._context.xp
        normal = context.scene.body_start_pose(self._body)[:, :3, 1]
        yaws = xp.arctan2(-normal[:, :1], normal[:, 1:2]) + self._turns
        across = xp.stack([-xp.sin(yaws), xp.cos(yaws)], axis=2) * self._offsets[:, None]
        hovers = yaw_turns((yaws + np.pi / 2) % np.pi - np.pi / 2)  # a blade has two faces
        hovers[..., :2, 3] = centroid(context, body=self._body)[:, None, :2] + across
        hovers[..., 2, 3] = top_height(context, body=self._body)[:, None] + HOVER
        self._hovers[chosen] = hovers[chosen]
        self._phase[chosen], self._cut[chosen] = ALIGN, 0

    def __call__(self) -> dict[str, Array]:
        target = self._context.scene.require_arm().commanded_pose
        self._move_on(target)
        move, stride = pose_errors(target, self._hover), self._speed * self._context.period
        sink = (-OVERTRAVEL - target[:, 2, 3]).clip(min=-stride)
        move[:, 2] = self._by_phase(move[:, 2], sink, (move[:, 2] + CLEAR).clip(max=2 * stride))
        return {self._drive: (move / self._scale).clip(-1, 1)}

    def _by_phase(self, *options: Array) -> Array:
        return self._context.xp.stack(options)[self._phase, self._worlds]

    @property
    def _hover(self) -> Array:
        return self._hovers[self._worlds, self._cut]

    def _move_on(self, target: Array) -> None:
        arm = self._context.scene.require_arm()
        height = self._context.scene.tool_pose(arm.config.holds)[:, 2, 3]
        hand = arm.kinematics.forward(arm.positions[:, :7])[0]
        miss = abs(hand - self._hover)[:, :3]
        aligned = (miss[..., :3] < 0.005).all(axis=(1, 2)) & (miss[..., 3] < 0.001).all(axis=1)
        through = (height < ON_BOARD) | (target[:, 2, 3] < 1e-4 - OVERTRAVEL)
        clear = (height > self._hover[:, 2, 3]) & (self._cut + 1 < len(self._turns))
        done = self._by_phase(aligned, through, clear)
        self._cut += done & (self._phase == LIFT)
        self._phase = (self._phase + done) % 3
