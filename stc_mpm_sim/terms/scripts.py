"""Scripted policies. A script gives the shares of the action terms that it drives, by name."""

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.errors import InputError, require_positive
from stc_mpm_sim.geometry.poses import rotation_vectors
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.actions import CartesianIncrements
from stc_mpm_sim.terms.cutting import centroid, top_height

ALIGN, CUT, LIFT = range(3)
HOVER, CLEAR = 0.005, 0.02  # m above the body
ON_BOARD = 0.0003  # m
OVERTRAVEL = 0.015  # m that the target may sink into the board, since the arm gives and lags


class StraightCut:
    """Line the held blade up with the body's target plane, press it down to the board, and lift it out."""

    def __init__(self, context: Context, *, body: str, speed: float = 0.05) -> None:
        require_positive("script.params.speed", speed)
        drives = [name for name, term in context.action_terms.items() if isinstance(term, CartesianIncrements)]
        if not drives:
            raise InputError(
                "script: StraightCut needs a CartesianIncrements term under actions; add one, or set script to null"
            )
        self._context, self._body, self._speed, self._drive = context, body, speed, drives[0]
        self._phase = np.zeros(context.scene.worlds, int)
        self._hover = np.tile(np.eye(4), (context.scene.worlds, 1, 1))

    def reset(self, chosen: np.ndarray) -> None:
        context = self._context
        normal = context.scene.body_start_pose(self._body)[:, :3, 1]
        yaw = (np.arctan2(-normal[:, 0], normal[:, 1]) + np.pi / 2) % np.pi - np.pi / 2  # a blade has two faces
        hover = self._hover.copy()
        hover[:, :3, :3] = Rotation.from_rotvec(np.outer(yaw, [0, 0, 1])).as_matrix()
        hover[:, :2, 3] = centroid(context, body=self._body)[:, :2]
        hover[:, 2, 3] = top_height(context, body=self._body) + HOVER
        self._hover[chosen] = hover[chosen]
        self._phase[chosen] = ALIGN

    def __call__(self) -> dict[str, np.ndarray]:
        context = self._context
        drive = context.action_terms[self._drive]
        target = drive.target
        arm = context.scene.require_arm()
        edge = context.scene.tool_pose(arm.config.holds)[:, :3, 3]
        hand = arm.kinematics.forward(arm.positions[:, :7])[0]

        aligned = np.abs(hand - self._hover)[:, :3].max(axis=1) < [0.005, 0.005, 0.005, 0.001]
        self._phase[(self._phase == ALIGN) & aligned.all(axis=1)] = CUT
        through = (edge[:, 2] < ON_BOARD) | (target[:, 2, 3] < 1e-4 - OVERTRAVEL)
        self._phase[(self._phase == CUT) & through] = LIFT

        goal = self._hover[:, :3, 3].copy()
        goal[:, 2] = np.choose(self._phase, [goal[:, 2], -OVERTRAVEL, goal[:, 2] + CLEAR])
        move = goal - target[:, :3, 3]
        pressing = self._phase == CUT
        move[pressing, 2] = np.maximum(move[pressing, 2], -self._speed * context.period)
        turn = rotation_vectors(self._hover[:, :3, :3] @ target[:, :3, :3].swapaxes(1, 2))
        return {self._drive: np.clip(np.concatenate([move, turn], axis=1) / drive.scale, -1, 1)}
