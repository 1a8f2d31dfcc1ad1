"""One URDF of the robots and the tools that they hold, written from the models that are simulated."""

import warnings
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_ros.names import WORLD
from stc_mpm_ros.robot_frames import RobotFrames
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.descriptions.urdf_writing import write_urdf
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.rigid.robots.robot import Robot

STEEL = [0.75, 0.77, 0.8, 1]
# By link. MJCF has no fixed joints to give these names to, and Franka's MoveIt configuration uses them.
FRANKAS_JOINTS = {
    "fr3_link0": "fr3_base_joint",
    "fr3_link8": "fr3_joint8",
    "fr3_hand": "fr3_hand_joint",
    "fr3_hand_tcp": "fr3_hand_tcp_joint",
}


def make_urdf(robots: Sequence[RobotFrames], folder: Path, meshes: Mapping[str, str] = {}) -> ET.Element:
    """It is named after the lead robot. A tool is fixed where it is first held, by a joint called TOOL_grip.

    A URDF can only point at a mesh, so those go into `folder`. `meshes` are URIs to show in place of some links' own
    shapes, by the link's name in its model.
    """
    lead = min(robots, key=lambda frames: frames.robot.tool is None)
    root = ET.Element("robot", name=lead.names.robot)
    ET.SubElement(root, "link", name=WORLD)
    for number, frames in enumerate(robots):
        robot, own_folder = frames.robot, folder / str(number)
        for name, (parent, pose) in frames.added.items():
            joint = f"{robot.prefix}world_joint" if name == frames.mount else f"{name}_fixed_joint"
            root.extend([ET.Element("link", name=name), _fixed_joint(joint, parent, name, pose)])
        root.extend(_links_and_joints(frames, own_folder, meshes))
        if tool := robot.tool:
            grip = _fixed_joint(f"{tool.name}_grip", frames.tcp, tool.name, np.linalg.solve(robot.tcp, robot.tip))
            root.extend([_tool_link(tool, own_folder / "tool"), grip])
    for (tag, name), count in Counter((element.tag, element.attrib["name"]) for element in root).items():
        if count > 1:
            raise InputError(f"two {tag}s would be called {name} in the URDF; rename the tool or the robot")
    ET.indent(root)
    return root


def _links_and_joints(frames: RobotFrames, folder: Path, meshes: Mapping[str, str]) -> list[ET.Element]:
    """All that hangs from the mount. The simulated model has nothing for pictures, so the looks are the file's."""
    robot, speeds = frames.robot, {servo.joint: servo.max_speed for servo in frames.robot.servos}
    urdf, described = (
        write_urdf(model, range(model.nbody), prefix="", max_speeds=speeds, mesh_folder=folder / name)
        for name, model in (("simulated", robot.model), ("described", robot.described))
    )
    for link, looks in zip(urdf.findall("link"), described.findall("link"), strict=True):
        uri = meshes.get(link.attrib["name"])
        _show(link, [_mesh_visual(uri)] if uri else looks.findall("visual"))
    for joint in urdf.findall("joint"):
        joint.set("name", FRANKAS_JOINTS.get(joint.findall("child")[0].attrib["link"], joint.attrib["name"]))
    _limit_efforts(urdf, robot)
    for element in urdf.iter():
        for key in {"name", "link", "joint"}.intersection(element.keys()):
            is_origin = (key, element.attrib[key]) == ("link", WORLD)  # of the robot's own model
            element.set(key, frames.mount if is_origin else robot.prefix + element.attrib[key])
    return urdf[1:]


def _limit_efforts(urdf: ET.Element, robot: Robot) -> None:
    """To the servos', and for the fingers to the grip's force."""
    grip = robot.config.grip_settings.force * robot.effort_per_newton
    efforts = {servo.joint: grip if np.isinf(servo.max_effort) else servo.max_effort for servo in robot.servos}
    for joint in urdf.findall("joint[limit]"):
        joint.findall("limit")[0].set("effort", f"{efforts.get(joint.attrib['name'], 0):.5g}")


def _tool_link(tool: RigidPart, folder: Path) -> ET.Element:
    """It collides as a box around each of its surfaces, so a planner needs no mesh. A plain blade looks so too."""
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name=tool.name, explicitinertial=True, mass=tool.mass, ipos=tool.center)
    body.fullinertia = tool.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    for surface in tool.surfaces:
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX, pos=surface.bounds.mean(axis=0), size=surface.extents / 2, rgba=STEEL
        )
    (link,) = write_urdf(spec.compile(), [1], prefix="", max_speeds={}, mesh_folder=folder)
    if not tool.start.shape.blade:
        folder.mkdir(parents=True, exist_ok=True)
        tool.surface.export(folder / "tool.stl")
        _show(link, [_mesh_visual((folder / "tool.stl").absolute().as_uri())])
    return link


def _show(link: ET.Element, visuals: list[ET.Element]) -> None:
    link[:] = [*(element for element in link if element.tag != "visual"), *visuals]


def _mesh_visual(uri: str) -> ET.Element:
    visual = ET.Element("visual")
    ET.SubElement(ET.SubElement(visual, "geometry"), "mesh", filename=uri)
    return visual


def _fixed_joint(name: str, parent: str, child: str, pose: np.ndarray) -> ET.Element:
    joint = ET.Element("joint", name=name, type="fixed")
    ET.SubElement(joint, "parent", link=parent)
    ET.SubElement(joint, "child", link=child)
    with warnings.catch_warnings(action="ignore"):  # of gimbal lock, at which the angles are still right
        origin = {"xyz": pose[:3, 3], "rpy": Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")}
    ET.SubElement(joint, "origin", {key: " ".join(f"{value:.12g}" for value in row) for key, row in origin.items()})
    return joint
