"""The FR3's forward and inverse kinematics, over a batch of worlds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stc_mpm_sim.core.arrays import Array, library_of, like
from stc_mpm_sim.geometry.poses import cross, pose_errors, pose_matrix, yaw_turns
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

    def forward(self, joints: Array) -> tuple[Array, Array]:
        """The tip's pose, and its (worlds, 6, 7) Jacobian: linear rows first, in world axes."""
        if not isinstance(joints, np.ndarray):  # to look a tensor up would fetch it from its device
            return self._pose_and_jacobian(joints)
        if (key := np.asarray(joints, float).tobytes()) not in self._last:
            self._last.clear()
            self._last[key] = self._pose_and_jacobian(joints)
        pose, jacobian = self._last[key]
        return pose.copy(), jacobian.copy()

    def _pose_and_jacobian(self, joints: Array) -> tuple[Array, Array]:
        turns, frames = like(self._origins, joints) @ yaw_turns(joints), [like(self.base, joints)]
        for index in range(joints.shape[1]):
            frames.append(frames[-1] @ turns[:, index])
        xp, tip = library_of(joints), frames[-1] @ like(self._tip_in_last_link, joints)
        links = xp.stack(frames[1:], axis=1)
        axes = links[..., :3, 2]
        linear = cross(axes, tip[:, None, :3, 3] - links[..., :3, 3])
        return tip, xp.concatenate([linear, axes], axis=2).swapaxes(1, 2)

    def inverse(self, target: Array, joints: Array, *, iterations: int = 20) -> Array:
        """Damped least squares from `joints`, held to the limits. A pose out of reach gets one near it."""
        xp, damping, limits = library_of(joints), like(1e-4 * np.eye(6), joints), like(self.limits, joints)
        for _ in range(iterations):
            tip, jacobian = self.forward(joints)
            damped = jacobian @ jacobian.swapaxes(1, 2) + damping
            change = (jacobian.swapaxes(1, 2) @ xp.linalg.solve(damped, pose_errors(tip, target)[..., None]))[..., 0]
            change /= (xp.amax(abs(change), axis=1, keepdims=True) / 0.3).clip(min=1)
            joints = (joints + change).clip(*limits)
        return joints
