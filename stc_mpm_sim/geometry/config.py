"""A shape as a task file gives it."""

from dataclasses import dataclass

from stc_mpm_sim.errors import InputError, require_positive, require_vector, require_within

SHAPE_KINDS = ("box", "sphere", "cylinder", "mesh", "blade")
SIZE_LIMITS = (1e-6, 10.0)  # m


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


@dataclass
class ShapeConfig:
    """Exactly one kind. Primitives are centred on their origin; a cylinder's axis is z."""

    box: list[float] | None = None  # full sizes
    sphere: float | None = None  # radius
    cylinder: list[float] | None = None  # radius, height
    mesh: str | None = None
    scale: float = 1.0  # of a mesh
    blade: BladeConfig | None = None

    def check(self, key: str) -> None:
        given = [kind for kind in SHAPE_KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise InputError(
                f"{key} needs exactly one of {', '.join(SHAPE_KINDS)}; it has {' and '.join(given) or 'none'}"
            )
        require_positive(f"{key}.scale", self.scale)
        if self.mesh is None and self.scale != 1:
            raise InputError(f"{key}.scale applies to a mesh only; change the {given[0]}'s sizes instead")
        if self.box is not None:
            check_sizes(f"{key}.box", self.box, 3)
        if self.sphere is not None:
            require_within(f"{key}.sphere", self.sphere, *SIZE_LIMITS)
        if self.cylinder is not None:
            check_sizes(f"{key}.cylinder", self.cylinder, 2)
        if self.blade is not None:
            self.blade.check(f"{key}.blade")


def check_sizes(key: str, sizes: list[float], count: int) -> None:
    require_vector(key, sizes, count)
    for size in sizes:
        require_within(f"each size in {key}", size, *SIZE_LIMITS)
