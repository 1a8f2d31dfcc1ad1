"""Find the files that a robot's description names, as ROS does."""

import os
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from stc_mpm_sim.core.errors import InputError

MAX_DEPTH = 6  # of folders searched below a workspace
NOT_SEARCHED = {"build", "log", "node_modules"}


class MeshFinder:
    """Turns the URLs and paths in a description that lies in `folder` into files."""

    def __init__(self, folder: Path, package_paths: Sequence[Path]) -> None:
        self.folder = folder
        self.package_paths = [path.absolute() for path in package_paths]
        self.found: dict[str, list[Path]] = {}  # by package, so that a workspace is searched once

    def find(self, name: str, meshdir: str = "") -> Path:
        """A relative path starts from `meshdir`, which is MuJoCo's setting and starts from the description's folder."""
        scheme, separator, rest = name.strip().replace("\\", "/").partition("://")
        if not separator:
            return self._at_path([scheme], meshdir)
        if scheme == "file":
            path = rest.removeprefix("localhost")
            return self._at_path([path, unquote(path)], meshdir)
        if scheme not in ("package", "model"):  # the second is Gazebo's
            raise InputError(f"{name} is not on this machine; save it here, and name it by a path or by package://")
        return self._in_package(rest.lstrip("/"), name)

    def _at_path(self, spellings: list[str], meshdir: str) -> Path:
        """A URDF in urdf/ may count from its package, and xacro writes the paths of the machine on which it ran."""
        files = [start / meshdir / path for start in (self.folder, self.folder.parent) for path in spellings]
        if found := next(filter(os.path.isfile, files), None):
            return found
        if "/share/" in spellings[-1]:
            with suppress(InputError):
                return self._in_package(spellings[-1].rpartition("/share/")[2], spellings[-1])
        return files[0]

    def _in_package(self, path: str, name: str) -> Path:
        """`path` starts with the package's name, and `name` is how the description wrote it."""
        package, _, inside = path.partition("/")
        tried = []
        for folder in chain(self.found.get(package, ()), self._candidates(package)):
            if os.path.isfile(folder / inside):
                self.found[package] = [folder]
                return folder / inside
            if os.path.isdir(folder):
                tried.append(folder)
        if tried:
            raise InputError(
                f"there is no {inside} in the package {package!r} at {tried[0]}; "
                "check its name, or add the folder of the package that has it to package_paths"
            )
        absent = "".join(f"; there is no folder {path}" for path in self.package_paths if not os.path.isdir(path))
        raise InputError(
            f"cannot find the package {package!r} for {name}{absent}; "
            "add its folder, or the workspace that holds it, to package_paths"
        )

    def _candidates(self, package: str) -> Iterator[Path]:
        """The folders that may be the package, best first."""
        for root in self.package_paths:
            yield from _beside(root, package)
            yield from _below(root, package)
        for start in (Path(os.path.abspath(self.folder)), self.folder.resolve()):
            for root in (start, *start.parents):
                yield from _beside(root, package)
        for root in _listed("AMENT_PREFIX_PATH"):
            yield root / "share" / package
        for root in _listed("ROS_PACKAGE_PATH"):
            yield from _beside(root, package)
            yield from _below(root, package)


def _listed(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _beside(root: Path, package: str) -> Iterator[Path]:
    """Where a package is if `root` is that package, holds it, or is a workspace."""
    if _is_package(root, package):
        yield root
    for place in (".", "src", f"install/{package}/share", "install/share", f"{package}/share", "share"):
        yield root / place / package


def _below(root: Path, package: str) -> Iterator[Path]:
    """Sources lie at any depth of a workspace, but never inside another package."""
    for name, folders, files in os.walk(root, followlinks=True):
        folder = Path(name)
        if _is_package(folder, package):
            yield folder
        ended = {"package.xml", "COLCON_IGNORE", "CATKIN_IGNORE"} & set(files) and folder != root
        if ended or len(folder.parts) - len(root.parts) >= MAX_DEPTH:
            folders.clear()
        folders[:] = sorted(inner for inner in folders if inner not in NOT_SEARCHED and not inner.startswith("."))


def _is_package(folder: Path, package: str) -> bool:
    """A download's folder is often not named as its manifest names the package."""
    try:
        return folder.name == package or ET.parse(folder / "package.xml").findtext("name", "").strip() == package
    except (OSError, ET.ParseError):
        return False
