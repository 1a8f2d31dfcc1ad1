"""Read a URDF with MuJoCo's parser, and add what that lacks: packages, DAE meshes, colours and clear errors."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.descriptions.geoms import COLLISION_GROUP, DEFAULT_RGBA, VISUAL_GROUP
from stc_mpm_sim.rigid.descriptions.inertias import mend_inertias
from stc_mpm_sim.rigid.descriptions.mesh_files import Color, Surface, fill_mesh, joined, read_surfaces, thickened
from stc_mpm_sim.rigid.descriptions.packages import MeshFinder
from stc_mpm_sim.rigid.descriptions.urdf_checks import MOVING_JOINTS, check_urdf, numbers


@dataclass
class Shape:
    """What MuJoCo's parser does not read of a <visual> or a <collision>."""

    geom: str
    visual: bool
    rgba: Color
    surfaces: list[Surface] | None  # None for a primitive


def read_urdf(robot: ET.Element, finder: MeshFinder) -> mujoco.MjSpec:
    """Each link becomes a body of its name, but for a root named `world`, which is MuJoCo's world and has no shapes."""
    check_urdf(robot)
    settings = {key: value for element in robot.findall("mujoco/compiler") for key, value in element.items()}
    colors = _named_colors(robot)
    shapes = [shape for link in robot.findall("link") for shape in _take_shapes(link, colors, finder, settings)]

    kept = ("balanceinertia", "boundmass", "boundinertia", "inertiafromgeom")
    plain = ET.Element("robot", name=robot.get("name", "robot"))
    compiler = {key: settings[key] for key in kept if key in settings}
    ET.SubElement(ET.SubElement(plain, "mujoco"), "compiler", compiler, discardvisual="false", fusestatic="false")
    plain.extend([*robot.findall("link"), *robot.findall("joint")])
    spec = mujoco.MjSpec.from_string(ET.tostring(plain, encoding="unicode"))

    for joint in robot.findall("joint"):
        _set_limits(spec, joint)
    for shape in shapes:
        if not shape.visual or shape.surfaces is None:
            _set_geoms(spec, shape)
    mend_inertias(spec, from_shapes=settings.get("inertiafromgeom", "false") != "false")
    spec.compile()  # to find errors, which the large visual meshes would slow and cannot cause
    for shape in shapes:
        if shape.visual and shape.surfaces is not None:
            _set_geoms(spec, shape)
    return spec


def read_max_speeds(robot: ET.Element) -> dict[str, float]:
    """Exporters write a velocity limit of zero where none was set."""
    joints = [joint for joint in robot.findall("joint") if joint.get("type") in MOVING_JOINTS]
    speeds = {joint.attrib["name"]: numbers(joint.find("limit"), "velocity", "0")[0] for joint in joints}
    return {name: speed for name, speed in speeds.items() if 0 < speed < np.inf}


def _set_limits(spec: mujoco.MjSpec, element: ET.Element) -> None:
    """A missing bound is zero. Exporters write two zeros for a range, and one for an effort, that was never set."""
    if element.get("type") not in MOVING_JOINTS:
        return
    joint = spec.joint(element.attrib["name"])
    lower, upper, effort = (numbers(element.find("limit"), key, "0")[0] for key in ("lower", "upper", "effort"))
    limited = element.get("type") != "continuous" and lower < upper and upper - lower < np.inf
    joint.limited, joint.range = int(limited), [lower, upper] if limited else [0, 0]
    joint.actfrcrange = [-abs(effort), abs(effort)] if 0 < effort < np.inf else [0, 0]


def _named_colors(robot: ET.Element) -> dict[str, Color]:
    """A material may be defined at the top, or in any link."""
    materials = [*robot.findall("link/visual/material[@name]"), *robot.findall("material[@name]")]
    return {material.attrib["name"]: rgba for material in materials if (rgba := _own_color(material))}


def _own_color(material: ET.Element) -> Color | None:
    color = material.find("color[@rgba]")
    return None if color is None else tuple(np.clip([*numbers(color, "rgba"), 1, 1, 1, 1][:4], 0, 1).tolist())


def _take_shapes(
    link: ET.Element, colors: dict[str, Color], finder: MeshFinder, settings: dict[str, str]
) -> list[Shape]:
    """Name each of the link's shapes, and leave a sphere in place of each mesh, whose pose MuJoCo then reads."""
    shapes = []
    for role in ("visual", "collision"):
        for index, element in enumerate(link.findall(role)):
            geometry = element.find("geometry/*")
            if geometry is None or link.get("name") == "world" or _has_no_size(geometry):
                link.remove(element)
                continue
            rgba = None
            for material in element.findall("material"):
                rgba = _own_color(material) or colors.get(material.get("name", ""))
                element.remove(material)
            surfaces = None
            if geometry.tag == "mesh":
                try:
                    surfaces = _read_mesh(geometry, finder, settings)
                except InputError as error:
                    raise InputError(f"the {role} mesh of link {link.get('name')!r}: {error}") from error
                geometry.tag, geometry.attrib = "sphere", {"radius": "1"}
            if surfaces == []:
                link.remove(element)
                continue
            element.set("name", f"{link.get('name')}_{role}_{index}")
            shapes.append(Shape(element.attrib["name"], role == "visual", rgba or DEFAULT_RGBA, surfaces))
    return shapes


def _has_no_size(geometry: ET.Element) -> bool:
    """Such shapes are placeholders on frames."""
    return any(0 in numbers(geometry, key, "1") for key in ("size", "radius", "length"))


def _read_mesh(mesh: ET.Element, finder: MeshFinder, settings: dict[str, str]) -> list[Surface]:
    name, meshdir = mesh.get("filename", ""), settings.get("meshdir", settings.get("assetdir", ""))
    # A file that was prepared for MuJoCo may keep all its meshes in one folder.
    stripped = finder.folder / meshdir / Path(name).name
    prepared = (meshdir or settings.get("strippath") == "true") and settings.get("strippath") != "false"
    file = stripped if prepared and stripped.is_file() else finder.find(name, meshdir)
    return read_surfaces(file, np.resize(numbers(mesh, "scale", "1"), 3).tolist())


def _set_geoms(spec: mujoco.MjSpec, shape: Shape) -> None:
    """A mesh's own colours win over the URDF's, as in RViz."""
    first = spec.geom(shape.geom)
    first.group, first.rgba = VISUAL_GROUP if shape.visual else COLLISION_GROUP, shape.rgba
    if shape.surfaces is None:
        return
    for index, surface in enumerate(shape.surfaces if shape.visual else [thickened(joined(shape.surfaces))]):
        geom = first
        if index:
            copied = {key: getattr(first, key) for key in ("pos", "quat", "group", "contype", "conaffinity", "density")}
            geom = first.parent.add_geom(name=f"{shape.geom}.{index}", **copied)
        # A shell has an inertia however flat or small it is, and needs no convex hull.
        solid = not shape.visual and surface.area > 1e-6
        inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX if solid else mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        fill_mesh(spec.add_mesh(name=geom.name, inertia=inertia), surface)
        geom.type, geom.meshname, geom.rgba = mujoco.mjtGeom.mjGEOM_MESH, geom.name, surface.rgba or shape.rgba
