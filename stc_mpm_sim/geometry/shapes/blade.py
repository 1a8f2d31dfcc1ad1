"""A straight blade. It is thinner than the grid, so it has no distance: see geometry.knife and fracture/."""

from dataclasses import dataclass
from typing import Any

from stc_mpm_sim.core.errors import InputError, require_within
from stc_mpm_sim.geometry.solid import SIZE_LIMITS, Solid


@dataclass
class BladeConfig:
    """The origin is the middle of the edge: x along the edge, y through the faces, z up to the spine."""

    length: float = 0.2
    height: float = 0.045
    thickness: float = 0.002
    bevel: float = 0.01  # the height over which it tapers

    def check(self, key: str) -> None:
        for name in ("length", "height", "thickness", "bevel"):
            require_within(f"{key}.{name}", getattr(self, name), *SIZE_LIMITS)
        for name in ("bevel", "thickness"):
            if (size := getattr(self, name)) > self.height:
                raise InputError(f"{key}.{name} ({size} m) must not exceed the blade's height ({self.height} m)")


class Blade(Solid):
    @dataclass
    class Keys:
        blade: BladeConfig | None = None

    device_distance = None

    @staticmethod
    def check(config: Any, key: str) -> None:
        config.blade.check(f"{key}.blade")
