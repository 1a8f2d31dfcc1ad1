"""Write bodies of a compiled model as a URDF, for ROS."""

import re
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np
import trimesh
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.files import write_whole, writing
from stc_mpm_sim.rigid.descriptions.geoms import COLLISION_GROUP, DEFAULT_RGBA, VISUAL_GROUP

UNLIMITED_TRAVEL = 1e3  # m, since a URDF's prismatic joint must have limits
HINGE, SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


def write_urdf(
    model: mujoco.MjModel, bodies: Sequence[int], *, prefix: str, max_speeds: Mapping[str, float], mesh_folder: Path
) -> ET.Element:
    """The <robot> of one tree of bodies, named without `prefix`. Its meshes are written into `mesh_folder`.

    Each link has its body's frame, and each joint's position is its `qpos`. The root link is the top body. If that
    has a hinge or a slide, or there are several, their parent is the root, as a bare link. `max_speeds` is by joint,
    with or without the prefix. An effort or a velocity that has no limit is written as zero.
    """
    return _Writer(model, prefix, max_speeds, mesh_folder).write(sorted(map(int, bodies)))


class _Writer:
    """Holds the <robot> as it grows, and the names that it has taken."""

    def __init__(self, model: mujoco.MjModel, prefix: str, max_speeds: Mapping[str, float], mesh_folder: Path) -> None:
        self.model, self.prefix, self.max_speeds, self.mesh_folder = model, prefix, max_speeds, mesh_folder.absolute()
        self.robot = ET.Element("robot", name=prefix.strip("/_") or "robot")
        self.taken: set[tuple[str, str]] = set()
        self.links: dict[int, str] = {}
        self.joints: dict[int, str] = {}
        self.mesh_urls: dict[str, str] = {}

    def write(self, bodies: list[int]) -> ET.Element:
        model = self.model
        tops = [body for body in bodies if not body or model.body_parentid[body] not in bodies]
        if len(parents := {int(model.body_parentid[top]) for top in tops}) != 1:
            raise ValueError(
                f"a URDF is one tree, but these bodies start several: {[model.body(t).name for t in tops]}"
            )
        root = parents.pop() if len(tops) > 1 or self._joints_of(tops[0]) else tops[0]
        # The model's own names go first, so that only those made up here give way.
        for body in dict.fromkeys([*bodies, root]):
            self.links[body] = self._new_name("link", model.body(body).name or f"body_{body}")
        for joint in (joint for body in bodies for joint in self._joints_of(body)):
            self.joints[joint] = self._new_name("joint", model.joint(joint).name or f"joint_{joint}")

        for body in sorted(self.links):
            link = ET.SubElement(self.robot, "link", name=self.links[body])
            if body and body in bodies:
                _add_inertial(link, model, body)
                self._add_shapes(link, body)
            if body != root:
                self._join(body)
        ET.indent(self.robot)
        return self.robot

    def _new_name(self, tag: str, wanted: str) -> str:
        name = wanted.removeprefix(self.prefix)
        while (tag, name) in self.taken:
            name += "_"
        self.taken.add((tag, name))
        return name

    def _joints_of(self, body: int) -> list[int]:
        """A free body has none, since its pose is not for a URDF to give."""
        joints = np.flatnonzero(self.model.jnt_bodyid == body).tolist()
        if mujoco.mjtJoint.mjJNT_BALL in self.model.jnt_type[joints].tolist():
            raise ValueError(f"a URDF has no ball joint, as body {self.model.body(body).name!r} has")
        return [joint for joint in joints if self.model.jnt_type[joint] in (HINGE, SLIDE)]

    def _join(self, body: int) -> None:
        """A URDF's joint is alone at its link's origin, so any other goes through a bare link at its anchor."""
        model, name, joints = self.model, self.links[body], self._joints_of(body)
        parent = self.links[model.body_parentid[body]]
        position, turn = model.body_pos[body], _rotation(model.body_quat[body])  # of the body, in `parent`
        for joint in joints:
            hinge = model.jnt_type[joint] == HINGE
            anchor = model.jnt_pos[joint] * hinge
            to_zero = -model.qpos0[model.jnt_qposadr[joint]] * model.jnt_axis[joint]
            child = name
            if joint != joints[-1] or anchor.any():
                child = self._new_name("link", f"{self.joints[joint]}_anchor")
                ET.SubElement(self.robot, "link", name=child)
            position = position + turn.apply(anchor if hinge else to_zero)
            turn = turn * Rotation.from_rotvec(to_zero * hinge)
            self._add_motion(self._add_joint(self.joints[joint], parent, child, position, turn), joint)
            parent, position, turn = child, -anchor, Rotation.identity()
        if parent != name:
            self._add_joint(self._new_name("joint", f"{name}_fixed_joint"), parent, name, position, turn)

    def _add_joint(self, name: str, parent: str, child: str, position: np.ndarray, turn: Rotation) -> ET.Element:
        element = ET.SubElement(self.robot, "joint", name=name, type="fixed")
        ET.SubElement(element, "parent", link=parent)
        ET.SubElement(element, "child", link=child)
        _add_origin(element, position, turn)
        return element

    def _add_motion(self, element: ET.Element, joint: int) -> None:
        model, dof = self.model, self.model.jnt_dofadr[joint]
        hinge, limited = model.jnt_type[joint] == HINGE, model.jnt_limited[joint]
        element.set("type", "prismatic" if not hinge else "revolute" if limited else "continuous")
        ET.SubElement(element, "axis", xyz=_text(model.jnt_axis[joint]))
        speed = self.max_speeds.get(model.joint(joint).name, self.max_speeds.get(self.joints[joint], 0))
        limit = ET.SubElement(element, "limit", effort=_text(_max_effort(model, joint)), velocity=_text(speed))
        if limited or not hinge:
            lower, upper = model.jnt_range[joint] if limited else (-UNLIMITED_TRAVEL, UNLIMITED_TRAVEL)
            limit.attrib.update(lower=_text(lower), upper=_text(upper))
        ET.SubElement(
            element, "dynamics", damping=_text(model.dof_damping[dof]), friction=_text(model.dof_frictionloss[dof])
        )
        for leader, multiplier, offset in _leaders(model, joint):
            if leader in self.joints:
                ET.SubElement(
                    element, "mimic", joint=self.joints[leader], multiplier=_text(multiplier), offset=_text(offset)
                )
                break

    def _add_shapes(self, link: ET.Element, body: int) -> None:
        model = self.model
        geoms = [model.geom(geom) for geom in np.flatnonzero(model.geom_bodyid == body)]
        collisions = [geom for geom in geoms if geom.group == COLLISION_GROUP or geom.contype or geom.conaffinity]
        visuals = [geom for geom in geoms if geom.group == VISUAL_GROUP] or collisions
        for role, geom in [*(("visual", geom) for geom in visuals), *(("collision", geom) for geom in collisions)]:
            turn = _rotation(geom.quat)
            for shape, height in self._shapes(geom.id):
                element = ET.SubElement(link, role)
                _add_origin(element, geom.pos + turn.apply([0, 0, height]), turn)
                ET.SubElement(element, "geometry").append(shape)
                if role == "visual":
                    from_material = geom.matid[0] >= 0 and np.array_equal(geom.rgba, DEFAULT_RGBA)
                    rgba = model.mat_rgba[geom.matid[0]] if from_material else geom.rgba
                    material = ET.SubElement(element, "material", name=f"{self.links[body]}_{geom.id}")
                    ET.SubElement(material, "color", rgba=_text(rgba.astype(float).round(4)))

    def _shapes(self, geom: int) -> list[tuple[ET.Element, float]]:
        """Each with its height along the geom's z. Planes and height fields have none."""
        model, size, kinds = self.model, self.model.geom_size[geom], mujoco.mjtGeom
        cylinder = ET.Element("cylinder", radius=_text(size[0]), length=_text(2 * size[1]))
        match kinds(model.geom_type[geom]):
            case kinds.mjGEOM_BOX:
                return [(ET.Element("box", size=_text(2 * size)), 0)]
            case kinds.mjGEOM_SPHERE:
                return [(ET.Element("sphere", radius=_text(size[0])), 0)]
            case kinds.mjGEOM_CYLINDER:
                return [(cylinder, 0)]
            case kinds.mjGEOM_CAPSULE:
                return [(cylinder, 0), *((ET.Element("sphere", radius=_text(size[0])), z) for z in (-size[1], size[1]))]
            case kinds.mjGEOM_ELLIPSOID:
                ball = trimesh.creation.icosphere()
                return [(self._mesh(f"ellipsoid_{geom}", ball.vertices * size, ball.faces), 0)]
            case kinds.mjGEOM_MESH | kinds.mjGEOM_SDF:
                mesh = model.mesh(model.geom_dataid[geom])
                vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
                faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
                return [(self._mesh(f"{mesh.id}_{mesh.name}", vertices, faces), 0)]
        return []

    def _mesh(self, name: str, vertices: np.ndarray, faces: np.ndarray) -> ET.Element:
        if name not in self.mesh_urls:
            file = self.mesh_folder / (re.sub(r"[^A-Za-z0-9]+", "_", name)[:100] + ".stl")
            with writing(self.mesh_folder):
                self.mesh_folder.mkdir(parents=True, exist_ok=True)
            write_whole(file, trimesh.exchange.stl.export_stl(trimesh.Trimesh(vertices, faces, process=False)))
            self.mesh_urls[name] = file.as_uri()
        return ET.Element("mesh", filename=self.mesh_urls[name])


def _leaders(model: mujoco.MjModel, joint: int) -> Iterator[tuple[int, float, float]]:
    """Each joint that this one follows linearly, with the multiplier and the offset. MuJoCo's are about `qpos0`."""
    ties = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj1id == joint) & (model.eq_obj2id >= 0)
    for equality in np.flatnonzero(ties & (model.eq_active0 != 0) & ~model.eq_data[:, 2:5].any(axis=1)):
        leader, (offset, multiplier) = model.eq_obj2id[equality], model.eq_data[equality, :2]
        own_zero, leader_zero = model.qpos0[model.jnt_qposadr[[joint, leader]]]
        yield leader, multiplier, offset + own_zero - multiplier * leader_zero


def _max_effort(model: mujoco.MjModel, joint: int) -> float:
    """The joint's own limit, or else what its actuators can give, be it through a fixed tendon."""
    if model.jnt_actfrclimited[joint]:
        return float(np.abs(model.jnt_actfrcrange[joint]).max())
    effort = 0.0
    for actuator in map(model.actuator, range(len(model.actuator_trntype))):
        target, share = actuator.trnid[0], 0.0
        if actuator.trntype[0] == mujoco.mjtTrn.mjTRN_JOINT:
            share = float(target == joint)
        elif actuator.trntype[0] == mujoco.mjtTrn.mjTRN_TENDON:
            path = model.tendon_adr[target] + np.arange(model.tendon_num[target])
            on_joint = (model.wrap_type[path] == mujoco.mjtWrap.mjWRAP_JOINT) & (model.wrap_objid[path] == joint)
            share = model.wrap_prm[path[on_joint]].sum()
        force = actuator.forcerange
        if not actuator.forcelimited[0] and actuator.biastype[0] == mujoco.mjtBias.mjBIAS_NONE:  # a motor
            force = actuator.gainprm[0] * actuator.ctrlrange
        effort += np.abs(share * actuator.gear[0] * force).max()
    return effort


def _add_inertial(link: ET.Element, model: mujoco.MjModel, body: int) -> None:
    if not model.body_mass[body]:
        return
    inertial = ET.SubElement(link, "inertial")
    _add_origin(inertial, model.body_ipos[body], Rotation.identity())
    ET.SubElement(inertial, "mass", value=_text(model.body_mass[body]))
    axes = _rotation(model.body_iquat[body]).as_matrix()
    tensor = axes * model.body_inertia[body] @ axes.T
    entries = {f"i{'xyz'[i]}{'xyz'[j]}": _text(tensor[i, j]) for i in range(3) for j in range(i, 3)}
    ET.SubElement(inertial, "inertia", entries)


def _add_origin(element: ET.Element, position: np.ndarray, turn: Rotation) -> None:
    with warnings.catch_warnings(action="ignore"):  # of gimbal lock, at which the angles are still right
        ET.SubElement(element, "origin", xyz=_text(position), rpy=_text(turn.as_euler("xyz")))


def _rotation(quaternion: np.ndarray) -> Rotation:
    return Rotation.from_quat(quaternion, scalar_first=True)


def _text(values: ArrayLike) -> str:
    return " ".join(f"{value + 0.0:.12g}" for value in np.atleast_1d(values))
