"""The FR3's forward and inverse kinematics, over a batch of worlds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stc_mpm_sim.geometry.poses import cross, pose_matrix, rotation_vectors
from stc_mpm_sim.rigid.fr3 import load_fr3


@dataclass
class Kinematics:
    """From the base to a frame fixed in the hand. Poses are (worlds, 4, 4), and joints (worlds, 7)."""

    base: np.ndarray
    tip_in_hand: np.ndarray
    # A control step asks about the same joint targets several times.
    _last: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @cached_property
    def limits(self) -> np.ndarray:
        """(2, 7): lower and upper."""
        return np.array([link.range for link in load_fr3().links]).T

    @cached_property
    def _origins(self) -> np.ndarray:
        return np.array([pose_matrix(link.origin, roll=np.radians(link.roll_degrees)) for link in load_fr3().links])

    @cached_property
    def _tip_in_last_link(self) -> np.ndarray:
        hand = load_fr3().hand
        return pose_matrix([0, 0, hand.flange], yaw=np.radians(hand.yaw_degrees)) @ self.tip_in_hand

    def forward(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tip's pose, and its (worlds, 6, 7) Jacobian: linear rows first, in world axes."""
        if (key := np.asarray(joints, float).tobytes()) not in self._last:
            self._last.clear()
            self._last[key] = self._pose_and_jacobian(joints)
        pose, jacobian = self._last[key]
        return pose.copy(), jacobian.copy()

    def _pose_and_jacobian(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turns = np.broadcast_to(np.eye(4), (*joints.shape, 4, 4)).copy()
        turns[..., 0, 0] = turns[..., 1, 1] = np.cos(joints)
        turns[..., 1, 0] = np.sin(joints)
        turns[..., 0, 1] = -turns[..., 1, 0]
        frames = self._origins @ turns
        parent = self.base
        for index in range(joints.shape[1]):
            parent = frames[:, index] = parent @ frames[:, index]
        tip = parent @ self._tip_in_last_link
        axes = frames[..., :3, 2]
        linear = cross(axes, tip[:, None, :3, 3] - frames[..., :3, 3])
        return tip, np.concatenate([linear, axes], axis=2).swapaxes(1, 2)

    def inverse(self, target: np.ndarray, joints: np.ndarray, *, iterations: int = 20) -> np.ndarray:
        """Damped least squares from `joints`, held to the limits. A pose out of reach gets one near it."""
        for _ in range(iterations):
            tip, jacobian = self.forward(joints)
            turn = rotation_vectors(target[:, :3, :3] @ tip[:, :3, :3].swapaxes(1, 2))
            error = np.concatenate([target[:, :3, 3] - tip[:, :3, 3], turn], axis=1)[..., None]
            damped = jacobian @ jacobian.swapaxes(1, 2) + 1e-4 * np.eye(6)
            change = (jacobian.swapaxes(1, 2) @ np.linalg.solve(damped, error))[..., 0]
            change /= np.maximum(1, np.abs(change).max(axis=1, keepdims=True) / 0.3)
            joints = np.clip(joints + change, *self.limits)
        return joints
