"""Refuse a URDF whose links and joints make no fixed robot, with a message that names the one at fault."""

import xml.etree.ElementTree as ET
from collections import Counter

import numpy as np

from stc_mpm_sim.core.errors import InputError

MOVING_JOINTS = ("revolute", "continuous", "prismatic")
# How many numbers each attribute holds, by its element.
COUNTS: dict[str, dict[str, tuple[int, ...]]] = {
    "origin": {"xyz": (3,), "rpy": (3,)},
    "axis": {"xyz": (3,)},
    "mass": {"value": (1,)},
    "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), (1,)),
    "limit": dict.fromkeys(("lower", "upper", "effort", "velocity"), (1,)),
    "dynamics": {"damping": (1,), "friction": (1,)},
    "mimic": {"multiplier": (1,), "offset": (1,)},
    "mesh": {"scale": (3, 1)},
    "box": {"size": (3,)},
    "cylinder": {"radius": (1,), "length": (1,)},
    "sphere": {"radius": (1,)},
    "capsule": {"radius": (1,), "length": (1,)},
    "color": {"rgba": (4, 3)},
}
SECTIONS = ("inertial", "visual", "collision")  # of a link, in which other programs add their own
PRIMITIVES = ("box", "cylinder", "sphere", "capsule")
WITHOUT_DEFAULTS = ("mass", "inertia", *PRIMITIVES)


def numbers(element: ET.Element | None, key: str, default: str = "") -> list[float]:
    return [float(word) for word in (default if element is None else element.get(key, default)).split()]


def check_urdf(robot: ET.Element) -> None:
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    if not links:
        raise InputError("its <robot> has no <link>; give the robot's whole URDF, and not its SRDF or a file of macros")
    for part in (*links.values(), *joints.values(), *robot.findall("material")):
        _check_numbers(part)
    for name, link in links.items():
        _check_shapes(name, link)
    for name, joint in joints.items():
        _check_motion(name, joint)
        _check_mimic(name, joints)
    _check_tree(links, joints)


def _by_name(robot: ET.Element, tag: str) -> dict[str, ET.Element]:
    for name, count in Counter(part.get("name") for part in robot.findall(tag)).items():
        if not name:
            raise InputError(f"a <{tag}> has no name; give it one")
        if count > 1:
            raise InputError(f"{count} {tag}s are named {name!r}; give each a name of its own")
    return {part.attrib["name"]: part for part in robot.findall(tag)}


def _check_numbers(part: ET.Element) -> None:
    for element in (inner for child in part if child.tag in (*SECTIONS, *COUNTS) for inner in child.iter()):
        for key, counts in COUNTS.get(element.tag, {}).items():
            if key not in element.attrib and element.tag in WITHOUT_DEFAULTS:
                raise InputError(f"{part.tag} {part.get('name')!r} has no {key} in its <{element.tag}>; add it")
            if key in element.attrib and not _holds_numbers(element, key, counts):
                wanted = f"{counts[0]} numbers with spaces between them" if counts[0] > 1 else "a number"
                raise InputError(
                    f'{part.tag} {part.get("name")!r} has <{element.tag} {key}="{element.get(key)}">; '
                    f"write {wanted}, with a point as the decimal mark"
                )


def _holds_numbers(element: ET.Element, key: str, counts: tuple[int, ...]) -> bool:
    try:
        values = np.array(numbers(element, key))
    except ValueError:
        return False
    return len(values) in counts and (~np.isnan(values) if element.tag == "limit" else np.isfinite(values)).all()


def _check_shapes(name: str, link: ET.Element) -> None:
    for shape in (*link.findall("visual/geometry/*"), *link.findall("collision/geometry/*")):
        if shape.tag not in ("mesh", *PRIMITIVES):
            raise InputError(f"link {name!r} has the shape <{shape.tag}>; give a box, a cylinder, a sphere or a mesh")
        if shape.tag == "mesh" and not shape.get("filename"):
            raise InputError(f"link {name!r} has no filename in its <mesh>; add it")
        if shape.tag != "mesh" and any(min(numbers(shape, key)) < 0 for key in COUNTS[shape.tag]):
            raise InputError(f"link {name!r} has a <{shape.tag}> of negative size; correct it")


def _check_motion(name: str, joint: ET.Element) -> None:
    kind = joint.get("type")
    if kind not in (*MOVING_JOINTS, "fixed"):
        raise InputError(
            f"joint {name!r} is of type {kind!r}; make it fixed, revolute, continuous or prismatic, "
            "since a robot's base is fixed and each of its joints has one axis"
        )
    if kind != "fixed" and not any(numbers(joint.find("axis"), "xyz", "1")):
        raise InputError(f"joint {name!r} has an axis of no length; give its direction, or make the joint fixed")
    lower, upper = (numbers(joint.find("limit"), key, "0")[0] for key in ("lower", "upper"))
    if kind in ("revolute", "prismatic") and lower >= upper and (lower or upper):
        raise InputError(
            f"joint {name!r} has limits from {lower:g} to {upper:g}; put the upper above the lower, or make it fixed"
        )


def _check_mimic(name: str, joints: dict[str, ET.Element]) -> None:
    chain = [name]
    while joints[chain[-1]].get("type") != "fixed" and (mimic := joints[chain[-1]].find("mimic")) is not None:
        leader = mimic.get("joint", "")
        if leader not in joints or joints[leader].get("type") == "fixed":
            reason = "is fixed" if leader in joints else "does not exist"
            raise InputError(f"joint {chain[-1]!r} mimics {leader!r}, which {reason}; name a joint that moves")
        if leader in chain:
            raise InputError(f"joint {leader!r} mimics itself, by way of {chain[-1]!r}; remove its <mimic>")
        chain.append(leader)


def _check_tree(links: dict[str, ET.Element], joints: dict[str, ET.Element]) -> None:
    parents: dict[str, str] = {}
    for name, joint in joints.items():
        parent, child = (_end(joint, end, links) for end in ("parent", "child"))
        if child == "world":
            raise InputError(f"joint {name!r} has the link 'world' as its child; rename that link, or make it the root")
        if child in parents:
            raise InputError(f"link {child!r} is the child of two joints, one being {name!r}; a URDF is a tree")
        parents[child] = parent
    for name in links:
        above = [name]
        while above[-1] in parents:
            if parents[above[-1]] in above:
                raise InputError(f"link {above[-1]!r} is on a loop of joints; remove one of them")
            above.append(parents[above[-1]])
    if (
        len(roots := [name for name in links if name not in parents and name != "world"])
        + ("world" in parents.values())
        > 1
    ):
        raise InputError(f"link {roots[-1]!r} is not joined to the rest; add a joint to it, or remove it")


def _end(joint: ET.Element, end: str, links: dict[str, ET.Element]) -> str:
    element = joint.find(end)
    link = "" if element is None else element.get("link", "")
    if link not in links:
        raise InputError(
            f"joint {joint.get('name')!r} has the {end} {link!r}, which is no link; add it, or name another"
        )
    return link
