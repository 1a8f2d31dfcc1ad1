"""Poses as 4 × 4 matrices, and the conversions that every control step makes.

SciPy's checks on its input would take a tenth of a real-time step, so these few are written out. NaN gives NaN.
"""

import numpy as np
from scipy.spatial.transform import Rotation

_EYE = np.eye(3)
_LEVI_CIVITA = np.cross(_EYE[:, None], _EYE)

# A rotation matrix is this linear map of q qᵀ, with q = (x, y, z, w).
_FROM_PRODUCTS = np.zeros((4, 4, 3, 3))
_FROM_PRODUCTS[:3, :3] = np.einsum("ai,bj->abij", _EYE, _EYE) + np.einsum("aj,bi->abij", _EYE, _EYE)
_FROM_PRODUCTS[:3, :3] -= np.einsum("ab,ij->abij", _EYE, _EYE)
_FROM_PRODUCTS[:3, 3] = _FROM_PRODUCTS[3, :3] = -_LEVI_CIVITA
_FROM_PRODUCTS[3, 3] = _EYE


def pose_matrix(position: list[float] | np.ndarray, *, roll: float = 0.0, yaw: float = 0.0) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xz", [roll, yaw]).as_matrix()
    pose[:3, 3] = position
    return pose


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ijk,...i,...j->...k", _LEVI_CIVITA, first, second)


def matrices_of(quaternions: np.ndarray) -> np.ndarray:
    """(n, 3, 3) from (n, 4) with w last."""
    q = quaternions.astype(float)
    return np.einsum("abij,na,nb->nij", _FROM_PRODUCTS, q, q) / (q * q).sum(axis=1)[:, None, None]


def quaternions_of(rotations: np.ndarray) -> np.ndarray:
    """(n, 4) with w last and not negative. The map's transpose gives 4 q qᵀ − I, whose longest row is the best q."""
    products = np.einsum("abij,nij->nab", _FROM_PRODUCTS, rotations) + np.eye(4)
    q = products[np.arange(len(products)), np.einsum("naa->na", products).argmax(axis=1)]
    return q / np.copysign(np.sqrt((q * q).sum(axis=1)), q[:, 3])[:, None]


def rotation_vectors(rotations: np.ndarray) -> np.ndarray:
    """(n, 3) from (n, 3, 3)."""
    q = quaternions_of(rotations)
    sine = np.maximum(np.sqrt((q[:, :3] ** 2).sum(axis=1)), 1e-30)
    return q[:, :3] * (2 * np.arctan2(sine, q[:, 3]) / sine)[:, None]


def turns_by(vectors: np.ndarray) -> np.ndarray:
    """(n, 3, 3) from rotation vectors."""
    half = np.maximum(np.sqrt((vectors**2).sum(axis=1, keepdims=True)) / 2, 1e-30)
    return matrices_of(np.concatenate([vectors * (np.sin(half) / half / 2), np.cos(half)], axis=1))


def pose_matrices(positions: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    """(n, 4, 4) from (n, 3) and (n, 4) with w last."""
    poses = np.zeros((len(positions), 4, 4))
    poses[:, :3, :3], poses[:, :3, 3], poses[:, 3, 3] = matrices_of(quaternions), positions, 1
    return poses
