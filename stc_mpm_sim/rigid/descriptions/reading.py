"""Read a robot's MJCF or URDF into a spec that can be attached to a world."""

import re
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

import charset_normalizer
import mujoco

from stc_mpm_sim.core.errors import InputError, require_file
from stc_mpm_sim.rigid.descriptions.mjcf import read_mjcf
from stc_mpm_sim.rigid.descriptions.packages import MeshFinder
from stc_mpm_sim.rigid.descriptions.urdf import read_max_speeds, read_urdf

MAX_FILE_BYTES = 50e6
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the last takes any bytes, such as a comment in Shift JIS
XACRO_EXPRESSION = re.compile(r"\$[{(]")


@dataclass
class Description:
    """A robot as its file gives it.

    Every body, joint and mesh of the spec has a name, and every joint is a hinge or a slide. The world body has no
    geoms, and the options are MuJoCo's defaults. Geoms are in the groups of `geoms.py`, and coloured by `rgba`.
    """

    spec: mujoco.MjSpec  # a fresh one at each call
    max_speeds: dict[str, float]  # rad/s or m/s, by joint, where the file gives one


def read_description(path: Path, package_paths: Sequence[Path], key: str) -> Description:
    """Read an MJCF or a URDF, whatever its suffix. `key`, such as "scene.robot.model", starts each error."""
    path = path.absolute()
    try:
        require_file(path, MAX_FILE_BYTES, "give the robot's MJCF or URDF")
    except InputError as error:
        raise InputError(f"{key}: {error}") from error
    try:
        with _mujoco_silenced():
            description = _read(path, package_paths)
    except InputError as error:
        raise InputError(f"{key}: {path}: {error}") from error
    except (ValueError, mujoco.FatalError) as error:
        reason = "; ".join(str(error).removeprefix("Error: ").strip().splitlines())
        raise InputError(f"{key}: {path}: MuJoCo cannot use it ({reason}); correct that in the file") from error
    _clear_options(description.spec)
    return description


def _read(path: Path, package_paths: Sequence[Path]) -> Description:
    text = _text_without_comments(path)
    root = _parse(text)
    _refuse_xacro(root, path)
    finder = MeshFinder(path.parent, package_paths)
    if root.tag == "robot":
        return Description(read_urdf(root, finder), read_max_speeds(root))
    if root.tag == "mujoco":
        return Description(read_mjcf(path, text, finder), {})
    raise InputError(f"it starts with <{root.tag}>; give an MJCF, which starts with <mujoco>, or a URDF, with <robot>")


def _text_without_comments(path: Path) -> str:
    """ROS and MuJoCo take comments and declarations that strict XML does not. Lines keep their numbers."""
    text = str(charset_normalizer.from_bytes(path.read_bytes(), threshold=1, cp_isolation=ENCODINGS).best() or "")
    return re.sub(r"(?s)<!--.*?-->|<\?xml.*?\?>|\ufeff", lambda match: "\n" * match[0].count("\n"), text)


def _parse(text: str) -> ET.Element:
    """Namespaces are not resolved, since the Gazebo tags of real files use prefixes that they never declare."""
    parser, builder = expat.ParserCreate(), ET.TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(f"it is not well-formed XML ({error}); give an MJCF or a URDF") from error
    return builder.close()


def _refuse_xacro(root: ET.Element, path: Path) -> None:
    macros = [f"<{element.tag}>" for element in root.iter() if element.tag.startswith("xacro:")]
    parts = [element for part in root if part.tag in ("link", "joint") for element in part.iter()]
    expressions = [value for element in parts for value in element.attrib.values() if XACRO_EXPRESSION.search(value)]
    if found := macros + expressions:
        raise InputError(
            f"it is xacro that has not been expanded ({found[0]}); "
            f"run `xacro {path.name} > expanded.urdf`, and give that file"
        )


@contextmanager
def _mujoco_silenced() -> Iterator[None]:
    """MuJoCo prints its warnings, and logs them to a file in the working directory."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        mujoco.set_mju_user_warning(handler)


def _clear_options(spec: mujoco.MjSpec) -> None:
    """The world has its own, and MuJoCo warns of each that differs when it attaches a spec."""
    blank = mujoco.MjSpec()
    sizes = [name for name in dir(blank) if name.startswith("nuser_")] + ["nuserdata", "nkey"]
    for name in ("option", "visual", "stat", "authored", "memory", "njmax", "nconmax", "nstack", "nemax", *sizes):
        setattr(spec, name, getattr(blank, name))
