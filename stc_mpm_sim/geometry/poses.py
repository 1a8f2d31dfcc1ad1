"""Poses as 4 × 4 matrices."""

import numpy as np
from scipy.spatial.transform import Rotation


def pose_matrix(position: list[float] | np.ndarray, *, roll: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xz", [roll, yaw]).as_matrix()
    pose[:3, 3] = position
    return pose


def rotation_vectors(rotations: np.ndarray) -> np.ndarray:
    """(n, 3) from (n, 3, 3)."""
    return Rotation.from_matrix(rotations).as_rotvec()


def pose_matrices(positions: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    """(n, 4, 4) from (n, 3) and (n, 4) with w last. The pose of a world that diverged comes out as NaN."""
    finite = np.isfinite(quaternions).all(axis=1)
    poses = np.tile(np.eye(4), (len(positions), 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(np.where(finite[:, None], quaternions, 1.0)).as_matrix()
    poses[:, :3, 3] = positions
    poses[~finite] = np.nan
    return poses
