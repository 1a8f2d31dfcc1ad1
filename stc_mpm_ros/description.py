"""The robot's tree of frames, and its URDF. Both come from robots/fr3.yaml, as the simulated arm does."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from stc_mpm_sim.rigid.arm_model import tool_kinematics
from stc_mpm_sim.rigid.fr3 import FINGER_JOINTS, Part, load_fr3
from stc_mpm_sim.rigid.fr3_shapes import Primitive, load_fr3_shapes

from stc_mpm_sim.geometry.knife import Box
from stc_mpm_sim.rigid.config import RobotConfig
from stc_mpm_sim.rigid.parts import HAND_BODIES, RigidPart

WORLD, MOUNT, BASE, FLANGE, TCP = "world", "base", "fr3_link0", "fr3_link8", "fr3_hand_tcp"
STEEL = [0.75, 0.77, 0.8]
ZERO = (0.0, 0.0, 0.0)


@dataclass
class Joint:
    """A revolute one turns about its z, and a prismatic one slides along its y."""

    name: str
    parent: str
    child: str
    position: Sequence[float] = ZERO
    angles: Sequence[float] = ZERO  # roll, pitch, yaw
    kind: str = "fixed"
    limits: Sequence[float] = ()  # lower, upper, velocity, effort


def robot_joints(robot: RobotConfig) -> list[Joint]:
    """Parents first. Those that move are in the order of the arm's joint arrays."""
    fr3, hand = load_fr3(), HAND_BODIES[0]
    joints = [Joint("world_joint", WORLD, MOUNT, robot.position), Joint("fr3_base_joint", MOUNT, BASE)]
    for link in fr3.links:
        limits = [*link.range, link.max_speed, link.max_torque]
        roll = [np.radians(link.roll_degrees), 0, 0]
        joints.append(Joint(link.joint, joints[-1].child, link.name, link.origin, roll, "revolute", limits))
    joints += [
        Joint("fr3_joint8", joints[-1].child, FLANGE, [0, 0, fr3.hand.flange]),
        Joint("fr3_hand_joint", FLANGE, hand, angles=[0, 0, np.radians(fr3.hand.yaw_degrees)]),
        Joint("fr3_hand_tcp_joint", hand, TCP, [0, 0, fr3.hand.tcp]),
    ]
    limits = [0, fr3.finger.travel, fr3.finger.max_speed, robot.grip.force]
    for name, finger, yaw in zip(FINGER_JOINTS, HAND_BODIES[1:], (0, np.pi), strict=True):
        joints.append(Joint(name, hand, finger, [0, 0, fr3.finger.origin], [0, 0, yaw], "prismatic", limits))
    return joints


def make_urdf(robot: RobotConfig, tool: RigidPart, meshes: Mapping[str, str]) -> str:
    """The tool is fixed where it is first gripped. `meshes` are URIs to show in place of some links' plain shapes."""
    fr3 = load_fr3()
    grip = tool_kinematics(robot, tool).tip_in_hand
    angles = Rotation.from_matrix(grip[:3, :3]).as_euler("xyz").tolist()
    joints = [
        *robot_joints(robot),
        Joint(f"{tool.name}_grip", TCP, tool.name, grip[:3, 3] - [0, 0, fr3.hand.tcp], angles),
    ]

    assert tool.mass
    inertia = tool.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]].tolist()
    parts: dict[str, Part] = {link.name: link for link in fr3.links}
    parts |= dict(zip(HAND_BODIES, (fr3.hand, fr3.finger, fr3.finger), strict=True))
    parts[tool.name] = Part(tool.mass, tool.center.tolist(), inertia)
    collisions = _collision_shapes(robot, tool)
    looks = load_fr3_shapes() | {tool.name: collisions[tool.name]}

    root = ET.Element("robot", name="fr3")
    for name in (WORLD, *(joint.child for joint in joints)):
        link = ET.SubElement(root, "link", name=name)
        if name in parts:
            _add_inertia(link, parts[name])
        if name in meshes:
            ET.SubElement(ET.SubElement(ET.SubElement(link, "visual"), "geometry"), "mesh", filename=meshes[name])
        for index, shape in enumerate([] if name in meshes else looks.get(name, [])):
            material = ET.SubElement(_add_shape(link, "visual", shape), "material", name=f"{name}_{index}")
            ET.SubElement(material, "color", rgba=_numbers([*shape.color, 1]))
        for shape in collisions.get(name, []):
            _add_shape(link, "collision", shape)
    for joint in joints:
        _add_joint(root, joint)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode")


def _box(box: Box) -> Primitive:
    return Primitive("box", box.size, box.center, list(ZERO), STEEL)


def _capsule(numbers: list[float]) -> list[Primitive]:
    """A URDF has none, so it is a cylinder and two balls."""
    ends, radius = np.reshape(numbers[:6], (2, 3)), numbers[6]
    axis = ends[1] - ends[0]
    angles = [0, np.arctan2(np.hypot(*axis[:2]), axis[2]), np.arctan2(axis[1], axis[0])]
    cylinder = Primitive("cylinder", [radius, float(np.linalg.norm(axis))], ends.mean(axis=0).tolist(), angles, STEEL)
    return [cylinder, *(Primitive("sphere", [radius], end.tolist(), list(ZERO), STEEL) for end in ends)]


def _collision_shapes(robot: RobotConfig, tool: RigidPart) -> dict[str, list[Primitive]]:
    """Those that meet the table in the simulation. The base has none there, and a tool's parts become boxes."""
    fr3 = load_fr3()
    shapes = {link.name: [part for numbers in link.capsules for part in _capsule(numbers)] for link in fr3.links}
    pad = Box(fr3.finger.pad.center, [robot.grip.pad_length, *fr3.finger.pad.size[1:]])
    shapes |= {finger: [_box(fr3.finger.box), _box(pad)] for finger in HAND_BODIES[1:]}
    boxes = [Box(surface.bounds.mean(axis=0).tolist(), surface.extents.tolist()) for surface in tool.surfaces]
    return shapes | {
        BASE: load_fr3_shapes()[BASE],
        HAND_BODIES[0]: [_box(fr3.hand.box)],
        tool.name: [*map(_box, boxes)],
    }


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.12g}" for value in values)


def _add_inertia(link: ET.Element, part: Part) -> None:
    inertial = ET.SubElement(link, "inertial")
    ET.SubElement(inertial, "origin", xyz=_numbers(part.center))
    ET.SubElement(inertial, "mass", value=_numbers([part.mass]))
    keys = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
    ET.SubElement(inertial, "inertia", dict(zip(keys, _numbers(part.inertia).split(), strict=True)))


def _add_shape(link: ET.Element, role: str, shape: Primitive) -> ET.Element:
    element = ET.SubElement(link, role)
    ET.SubElement(element, "origin", xyz=_numbers(shape.position), rpy=_numbers(shape.orientation))
    sizes = _numbers(shape.size)
    keys = {"size": sizes} if shape.kind == "box" else dict(zip(("radius", "length"), sizes.split(), strict=False))
    ET.SubElement(ET.SubElement(element, "geometry"), shape.kind, keys)
    return element


def _add_joint(root: ET.Element, joint: Joint) -> None:
    element = ET.SubElement(root, "joint", name=joint.name, type=joint.kind)
    ET.SubElement(element, "parent", link=joint.parent)
    ET.SubElement(element, "child", link=joint.child)
    ET.SubElement(element, "origin", xyz=_numbers(joint.position), rpy=_numbers(joint.angles))
    if joint.limits:
        ET.SubElement(element, "axis", xyz="0 0 1" if joint.kind == "revolute" else "0 1 0")
        keys = ("lower", "upper", "velocity", "effort")
        ET.SubElement(element, "limit", dict(zip(keys, _numbers(joint.limits).split(), strict=True)))
    if joint.name == FINGER_JOINTS[1]:
        ET.SubElement(element, "mimic", joint=FINGER_JOINTS[0])
