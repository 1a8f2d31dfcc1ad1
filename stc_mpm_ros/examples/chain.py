"""The kinematics of a URDF, from its root to the tool in the hand. A larger stack would use KDL or Pinocchio."""

import xml.etree.ElementTree as ET

import numpy as np
from scipy.spatial.transform import Rotation


class Chain:
    """Its joints are fixed, or turn about their z."""

    def __init__(self, urdf: str) -> None:
        joints = ET.fromstring(urdf).findall("joint")
        parents = {joint: joint.findall("parent")[0].attrib["link"] for joint in joints}
        by_child = {joint.findall("child")[0].attrib["link"]: joint for joint in joints}
        chain = [joint for joint in joints if parents[joint] == "fr3_hand_tcp"]
        while parents[chain[0]] in by_child:
            chain.insert(0, by_child[parents[chain[0]]])
        self.names = [joint.attrib["name"] for joint in chain if joint.attrib["type"] == "revolute"]
        self._turning = [joint.attrib["type"] == "revolute" for joint in chain]
        self._origins = np.tile(np.eye(4), (len(chain), 1, 1))
        for pose, joint in zip(self._origins, chain, strict=True):
            xyz, rpy = (np.array(joint.findall("origin")[0].attrib[key].split(), float) for key in ("xyz", "rpy"))
            pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", rpy).as_matrix(), xyz

    def forward(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tool's pose, and its (6, joints) Jacobian with the linear rows first."""
        frames = self._origins.copy()
        frames[self._turning, :3, :3] @= Rotation.from_rotvec(np.outer(angles, [0, 0, 1])).as_matrix()
        for index in range(1, len(frames)):
            frames[index] = frames[index - 1] @ frames[index]
        axes, points = frames[self._turning, :3, 2], frames[self._turning, :3, 3]
        return frames[-1], np.vstack([np.cross(axes, frames[-1, :3, 3] - points).T, axes.T])
