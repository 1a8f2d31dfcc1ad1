"""The kinematics of a URDF, from its root to one link. A larger stack would use KDL or Pinocchio."""

import xml.etree.ElementTree as ET

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError


def _numbers(joint: ET.Element, tag: str, key: str) -> np.ndarray:
    return np.array(joint.findall(tag)[0].attrib[key].split(), float)


class Chain:
    """`names` are its joints that move and mimic no other."""

    def __init__(self, urdf: ET.Element, link: str | None = None) -> None:
        """With no `link`, it ends at the first tool that is held."""
        by_child = {joint.findall("child")[0].attrib["link"]: joint for joint in urdf.findall("joint")}
        link = link or next((child for child, joint in by_child.items() if joint.get("name") == f"{child}_grip"), None)
        if link is None:
            raise InputError("no robot of this task holds a tool")
        chain: list[ET.Element] = []
        while link in by_child:
            chain.insert(0, by_child[link])
            link = chain[0].findall("parent")[0].attrib["link"]
        self._origins = np.tile(np.eye(4), (len(chain), 1, 1))
        for pose, joint in zip(self._origins, chain, strict=True):
            pose[:3, :3] = Rotation.from_euler("xyz", _numbers(joint, "origin", "rpy")).as_matrix()
            pose[:3, 3] = _numbers(joint, "origin", "xyz")
        self._moving = [index for index, joint in enumerate(chain) if joint.get("type") != "fixed"]
        moving = [chain[index] for index in self._moving]
        self.names = [joint.attrib["name"] for joint in moving if joint.find("mimic") is None]
        self._axes = np.reshape([_numbers(joint, "axis", "xyz") for joint in moving], (-1, 3))
        self._slides = np.array([joint.get("type") == "prismatic" for joint in moving], bool)[:, None]
        # Each joint that moves is at `_gears @ positions + _offsets`.
        self._gears, self._offsets = np.zeros((len(moving), len(self.names))), np.zeros(len(moving))
        for row, joint in enumerate(moving):
            mimic = next(joint.iter("mimic"), ET.Element("mimic", joint=joint.attrib["name"]))
            self._gears[row, self.names.index(mimic.attrib["joint"])] = float(mimic.get("multiplier", 1))
            self._offsets[row] = float(mimic.get("offset", 0))

    def forward(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The link's pose, and its (6, joints) Jacobian with the linear rows first."""
        frames, moving, slides = self._origins.copy(), self._moving, self._slides
        motions = self._axes * (self._gears @ positions + self._offsets)[:, None]
        for index, motion, slide in zip(moving, motions, slides, strict=True):
            frames[index, :3, 3] += frames[index, :3, :3] @ motion * slide
            frames[index, :3, :3] @= Rotation.from_rotvec(motion * ~slide).as_matrix()
        for index in range(1, len(frames)):
            frames[index] = frames[index - 1] @ frames[index]
        axes = np.einsum("nij,nj->ni", frames[moving, :3, :3], self._axes)
        linear = np.where(slides, axes, np.cross(axes, frames[-1, :3, 3] - frames[moving, :3, 3]))
        return frames[-1], np.hstack([linear, axes * ~slides]).T @ self._gears
