"""A knife's `edge` block."""

from dataclasses import dataclass

from stc_mpm_sim.core.errors import InputError, require_choice, require_vector, require_within
from stc_mpm_sim.geometry.config import ShapeConfig

EDGE_MODELS = ("cohesive", "holding", "resolved", "sweep", "kill")  # in the order of core.model's constants


@dataclass
class EdgeConfig:
    model: str = "cohesive"
    radius: float = 0.0  # m: half the edge's thickness
    points: list[list[float]] | None = None  # on a mesh, in its own units, from heel to tip; found if left out
    # Of a resolved edge:
    flat: bool = False  # and not rounded
    margin: float = 0.5  # cells from the blade within which grid nodes touch it

    def check(self, key: str, shape: ShapeConfig, *, prescribed: bool) -> None:
        require_choice(f"{key}.model", self.model, EDGE_MODELS)
        require_within(f"{key}.radius", self.radius, 0, 0.01)
        require_within(f"{key}.margin (cells)", self.margin, 0, 2)
        if shape.blade is None and shape.mesh is None:
            raise InputError(f"{key} goes with a blade or a mesh; set it to null for this shape")
        if self.points is not None:
            if shape.mesh is None or len(self.points) < 2:
                raise InputError(f"{key}.points goes with a mesh, and needs at least the heel and the tip")
            for index, point in enumerate(self.points):
                require_vector(f"{key}.points[{index}]", point, 3)
        if self.model == "resolved":
            if not (prescribed and shape.blade):
                raise InputError(f"{key}.model: resolved needs a `blade` with no mass; use holding for this tool")
            require_within(f"{key}.radius", self.radius, 0, min(shape.blade.thickness, shape.blade.bevel) / 2)
        elif self.flat or self.margin != EdgeConfig.margin:
            raise InputError(f"{key}.flat and margin would be ignored; remove them, or set the model to resolved")
