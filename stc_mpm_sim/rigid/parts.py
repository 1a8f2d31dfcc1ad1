"""Rigid bodies as the material sees them: mass properties, a blade and thick shapes."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np
import trimesh

from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.solids import Solid, blade_surface, make_plane, make_solid
from stc_mpm_sim.rigid.config import ToolConfig
from stc_mpm_sim.rigid.fr3 import Finger, Hand, load_fr3

HAND_FRICTION = 0.5  # against the material
HAND_BODIES = ("fr3_hand", "fr3_leftfinger", "fr3_rightfinger")


@dataclass
class RigidPart:
    name: str
    friction: float
    solids: list[tuple[Solid, np.ndarray]]  # each with its offset in the body's frame
    tool: ToolConfig | None = None
    mass: float | None = None  # None where the material cannot move it
    center: np.ndarray = field(default_factory=lambda: np.zeros(3))
    inertia: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))

    @property
    def surfaces(self) -> list[trimesh.Trimesh]:
        surfaces = [solid.surface.copy().apply_translation(offset) for solid, offset in self.solids]
        if self.tool and self.tool.shape.blade:
            surfaces.append(blade_surface(self.tool.shape.blade))
        return surfaces

    @property
    def surface(self) -> trimesh.Trimesh:
        return cast(trimesh.Trimesh, trimesh.util.concatenate(self.surfaces))


def _box(size: list[float], center: list[float] | np.ndarray, spacing: float) -> tuple[Solid, np.ndarray]:
    return make_solid(ShapeConfig(box=size), spacing, "a box"), np.array(center)


def tool_part(name: str, tool: ToolConfig, spacing: float) -> RigidPart:
    solids = []
    if tool.shape.blade is None:
        solids.append((make_solid(tool.shape, spacing, f"scene.tools.{name}.shape"), np.zeros(3)))
    if tool.handle:
        solids.append(_box(tool.handle, tool.handle_center, spacing))
    part = RigidPart(name, tool.friction, solids, tool, tool.mass)
    if tool.mass is not None:  # of uniform density
        surface = part.surface
        part.center = surface.center_mass
        part.inertia = surface.moment_inertia * tool.mass / surface.mass
    return part


def hand_parts(spacing: float) -> list[RigidPart]:
    """Within a rigid step a finger answers with the hand's inertia, since its drive ties it to the hand."""
    hand, finger = load_fr3().hand, load_fr3().finger
    sources: list[Hand | Finger] = [hand, finger, finger]
    return [
        RigidPart(
            name,
            HAND_FRICTION,
            [_box(source.box.size, source.box.center, spacing)],
            mass=hand.mass,
            center=np.array(source.center),
            inertia=np.eye(3) * max(hand.inertia),
        )
        for name, source in zip(HAND_BODIES, sources, strict=True)
    ]


def table_part(friction: float) -> RigidPart:
    return RigidPart("table", friction, [(make_plane(), np.zeros(3))])
