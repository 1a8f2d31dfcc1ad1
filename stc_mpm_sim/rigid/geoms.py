"""Between MuJoCo's frames and geoms, and this package's poses and convex parts."""

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from stc_mpm_sim.geometry.convex_part import ConvexPart

GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "ellipsoid": mujoco.mjtGeom.mjGEOM_ELLIPSOID,
    "hull": mujoco.mjtGeom.mjGEOM_MESH,
}
_KINDS = {int(geom_type): kind for kind, geom_type in GEOM_TYPES.items()}


def pose_of(position: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    """A (4, 4) pose from MuJoCo's position and quaternion, whose w is first."""
    pose, turn = np.eye(4), np.zeros(9)
    mujoco.mju_quat2Mat(turn, np.asarray(quaternion, float))
    pose[:3, :3], pose[:3, 3] = turn.reshape(3, 3), position
    return pose


def placement(pose: np.ndarray) -> dict[str, np.ndarray]:
    """A (4, 4) pose as the `pos` and `quat` that MjSpec takes."""
    return {"pos": pose[:3, 3], "quat": Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)}


def body_pose(data: mujoco.MjData, body: int) -> np.ndarray:
    return pose_of(data.xpos[body], data.xquat[body])


def collides(model: mujoco.MjModel) -> np.ndarray:
    """(geoms,): false for those that are only for pictures."""
    return ((model.geom_contype | model.geom_conaffinity) != 0) & np.isin(model.geom_type, list(_KINDS))


def collision_geoms(model: mujoco.MjModel, bodies: list[int]) -> list[int]:
    return np.flatnonzero(collides(model) & np.isin(model.geom_bodyid, bodies)).tolist()


def convex_part(model: mujoco.MjModel, geom: int) -> ConvexPart:
    """A geom as it collides, in its body's frame."""
    kind, pose = _KINDS[model.geom_type[geom]], pose_of(model.geom_pos[geom], model.geom_quat[geom])
    vertices = _mesh(model, geom).vertices if kind == "hull" else None
    return ConvexPart(kind, model.geom_size[geom].copy(), pose, vertices)  # type: ignore[arg-type]


def visible_surface(model: mujoco.MjModel, geom: int) -> trimesh.Trimesh:
    """A geom as it looks, in its body's frame."""
    part = convex_part(model, geom)
    return _mesh(model, geom).apply_transform(part.pose) if part.kind == "hull" else part.surface


def outline(model: mujoco.MjModel, data: mujoco.MjData, geoms: list[int]) -> np.ndarray:
    """(n, 3) in the world: points whose convex hull is that of these geoms."""
    points = [
        trimesh.transform_points(convex_part(model, geom).surface.vertices, body_pose(data, model.geom_bodyid[geom]))
        for geom in geoms
    ]
    return np.concatenate([np.empty((0, 3)), *points])


def add_geom(spec: mujoco.MjSpec, body: mujoco.MjsBody, part: ConvexPart) -> mujoco.MjsGeom:
    geom = body.add_geom(type=GEOM_TYPES[part.kind], **placement(part.pose))
    if part.vertices is None:
        geom.size[: len(part.size)] = part.size
    else:
        geom.meshname = f"{body.name}/{len(body.geoms)}"
        spec.add_mesh(name=geom.meshname, uservert=part.vertices.ravel())
    return geom


def _mesh(model: mujoco.MjModel, geom: int) -> trimesh.Trimesh:
    mesh = model.geom_dataid[geom]
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return trimesh.Trimesh(vertices.astype(float), faces.copy(), process=False)
