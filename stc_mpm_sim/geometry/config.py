"""A shape as a task file gives it."""

from dataclasses import dataclass

from stc_mpm_sim.core.errors import InputError, require_choice, require_positive, require_vector, require_within

SHAPE_KINDS = ("box", "sphere", "cylinder", "mesh", "blade", "spoon", "shovel")
SIZE_LIMITS = (1e-6, 10.0)  # m
MAX_HOLES = 100  # along each side of a shovel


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
class SpoonConfig:
    """A cap of a spherical shell with a rounded rim. The origin is the sphere's centre; the bowl opens towards +z."""

    radius: float = 0.03  # to the middle of the wall
    depth: float = 0.02  # from the rim to the middle of the wall; the radius makes a hemisphere
    thickness: float = 0.002

    def check(self, key: str) -> None:
        for name in ("radius", "depth", "thickness"):
            require_within(f"{key}.{name}", getattr(self, name), *SIZE_LIMITS)
        for name, bound in (("depth", "radius"), ("thickness", "depth")):
            if (size := getattr(self, name)) > (most := getattr(self, bound)):
                raise InputError(f"{key}.{name} ({size} m) must not exceed the spoon's {bound} ({most} m)")


@dataclass
class ShovelConfig:
    """A flat plate with a centred grid of square holes. Its origin and axes are a blade's."""

    width: float = 0.12  # along the edge
    height: float = 0.085
    thickness: float = 0.003
    hole_size: float = 0.02  # zero for a plate with no holes
    hole_pitch: float = 0.035

    @property
    def hole_counts(self) -> list[int]:
        """Across and up: as many as leave a border as wide as the bars between them."""
        bar = self.hole_pitch - self.hole_size
        return [int((side - bar) / self.hole_pitch + 1e-6) * (self.hole_size > 0) for side in (self.width, self.height)]

    def check(self, key: str) -> None:
        for name in ("width", "height", "thickness", "hole_pitch"):
            require_within(f"{key}.{name}", getattr(self, name), *SIZE_LIMITS)
        if not 0 <= self.hole_size < self.hole_pitch:
            raise InputError(f"{key}.hole_size must be from 0 to under hole_pitch ({self.hole_pitch} m)")
        if self.hole_size and not all(1 <= count <= MAX_HOLES for count in self.hole_counts):
            raise InputError(
                f"{key}.hole_pitch must fit 1 to {MAX_HOLES} holes along each side, inside a border as wide as the "
                "bars between them; change it, or set hole_size to 0 for a plate with no holes"
            )


def is_gltf(path: str) -> bool:
    return path.lower().endswith((".glb", ".gltf"))


@dataclass
class ShapeConfig:
    """Exactly one kind. Primitives are centred on their origin; a cylinder's axis is z."""

    box: list[float] | None = None  # full sizes
    sphere: float | None = None  # radius
    cylinder: list[float] | None = None  # radius, height
    mesh: str | None = None
    scale: float = 1.0  # of a mesh
    up: str | None = None  # the mesh file's axis that becomes z: y in glTF, by its specification, and else z
    blade: BladeConfig | None = None
    spoon: SpoonConfig | None = None
    shovel: ShovelConfig | None = None

    def check(self, key: str) -> None:
        given = [kind for kind in SHAPE_KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise InputError(
                f"{key} needs exactly one of {', '.join(SHAPE_KINDS)}; it has {' and '.join(given) or 'none'}"
            )
        require_positive(f"{key}.scale", self.scale)
        if self.mesh is None and self.scale != 1:
            raise InputError(f"{key}.scale applies to a mesh only; change the {given[0]}'s sizes instead")
        if self.up is not None:
            require_choice(f"{key}.up", self.up, ["y", "z"])
            if self.mesh is None:
                raise InputError(f"{key}.up applies to a mesh only; turn the {given[0]} with an orientation instead")
        if self.box is not None:
            check_sizes(f"{key}.box", self.box, 3)
        if self.sphere is not None:
            require_within(f"{key}.sphere", self.sphere, *SIZE_LIMITS)
        if self.cylinder is not None:
            check_sizes(f"{key}.cylinder", self.cylinder, 2)
        for kind in ("blade", "spoon", "shovel"):
            if (block := getattr(self, kind)) is not None:
                block.check(f"{key}.{kind}")


def check_sizes(key: str, sizes: list[float], count: int) -> None:
    require_vector(key, sizes, count)
    for size in sizes:
        require_within(f"each size in {key}", size, *SIZE_LIMITS)
