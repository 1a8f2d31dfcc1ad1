"""A straight blade. It is thinner than the grid, so it has no distance: see geometry.knife and fracture/."""

from dataclasses import dataclass
from typing import Any

from stc_mpm_sim.core.constraints import Size
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.solid import Solid


@dataclass
class BladeConfig:
    """The origin is the middle of the edge: x along the edge, y through the faces, z up to the spine."""

    length: Size = 0.2
    height: Size = 0.045
    thickness: Size = 0.002
    bevel: Size = 0.01  # the height over which it tapers


class Blade(Solid):
    @dataclass
    class Keys:
        blade: BladeConfig | None = None

    device_distance = None

    @staticmethod
    def check(config: Any, key: str) -> None:
        blade = config.blade
        for name in ("bevel", "thickness"):
            if (size := getattr(blade, name)) > blade.height:
                raise InputError(f"{key}.blade.{name} ({size} m) must not exceed its height ({blade.height} m)")
