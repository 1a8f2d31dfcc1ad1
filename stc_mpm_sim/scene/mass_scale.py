"""Choose the scale of `scene.mass_scale: auto`.

Pieces move truly at any scale, but deform √S times too slowly. So the scaled shear wave must stay quick beside
whatever moves, and cross a body in a time that no one would see.
"""

import math
from collections.abc import Sequence

from stc_mpm_sim.geometry.solid import Solid
from stc_mpm_sim.rigid.config import ToolConfig
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.scene.config import SceneConfig

MOST_MACH = 0.02  # of anything that moves, in the scaled shear wave
MOST_CROSSING = 0.02  # s for that wave to cross a body
ROBOT_SPEED = 0.1  # m/s at which a robot is taken to move its tool in food
LEAST_SCALE = 4  # a smaller one saves less than it costs to solve for the pieces


def choose_mass_scale(config: SceneConfig, solids: Sequence[Solid], tools: Sequence[RigidPart]) -> float:
    """`solids` are the bodies' shapes. The scale is one where flow, cracks or a blow are the subject."""
    if config.has_damage or any(material.flows for material in config.materials):
        return 1.0
    slowest = min(math.sqrt(material.shear_modulus / material.value("density")) for material in config.materials)
    sizes = [float(solid.surface.extents.max()) for solid in solids]
    needed = max(max(sizes) / MOST_CROSSING, _top_speed(config, sizes, tools) / MOST_MACH)
    scale = math.floor((slowest / needed) ** 2)
    return float(min(scale, 1e9)) if scale >= LEAST_SCALE else 1.0


def _top_speed(config: SceneConfig, sizes: Sequence[float], tools: Sequence[RigidPart]) -> float:
    """In m/s, of the tools, grips and bodies as the task moves, throws or drops them."""

    def after_fall(speed: float, height: float) -> float:
        return math.sqrt(speed**2 + 2 * math.hypot(*config.gravity) * max(height, 0))

    speeds = [ROBOT_SPEED * bool(config.all_robots), *(tool.top_speed for tool in tools)]
    for tool in tools:
        if tool.name in config.free_tools:
            speeds.append(after_fall(tool.top_speed, tool.start.position[2] + tool.surface.bounds[0, 2]))
    for body, size in zip(config.bodies.values(), sizes, strict=True):
        is_loose = body.fixed_below is None and not body.grips
        height = body.position[2] - size / 2 if is_loose and len(body.position) == 3 else 0
        speeds.append(after_fall(math.hypot(*body.velocity), height))
        speeds += [
            RigidPart("", start=ToolConfig(path=grip.path)).top_speed for grip in body.grips.values() if grip.path
        ]
    return max(speeds)
