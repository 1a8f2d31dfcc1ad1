"""The FR3's description, read from robots/fr3.yaml."""

from dataclasses import dataclass
from functools import cache
from typing import cast

from omegaconf import OmegaConf

from stc_mpm_sim.core.catalog import DATA
from stc_mpm_sim.geometry.knife import Box

FINGER_JOINTS = ("fr3_finger_joint1", "fr3_finger_joint2")


@dataclass
class Part:
    mass: float
    center: list[float]
    inertia: list[float]


@dataclass
class Link(Part):
    name: str
    joint: str
    origin: list[float]
    roll_degrees: float
    range: list[float]
    max_speed: float
    max_torque: float
    stiffness: float
    damping: float
    capsules: list[list[float]]


@dataclass
class Hand(Part):
    flange: float
    yaw_degrees: float
    tcp: float
    box: Box


@dataclass
class Finger(Part):
    origin: float
    travel: float
    max_speed: float
    stiffness: float
    damping: float
    armature: float
    box: Box
    pad: Box


@dataclass
class Fr3:
    links: list[Link]
    armature: float
    hand: Hand
    finger: Finger

    @property
    def joint_names(self) -> list[str]:
        return [link.joint for link in self.links] + list(FINGER_JOINTS)


@cache
def load_fr3() -> Fr3:
    return cast(Fr3, OmegaConf.to_object(OmegaConf.merge(Fr3, OmegaConf.load(DATA / "robots" / "fr3.yaml"))))
