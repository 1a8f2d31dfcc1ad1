"""Give a tool the handle that its shape takes."""

from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.handle import Handle


def fit_handle(shape: ShapeConfig, size: list[float]) -> Handle:
    """Place a box of these full sizes, in m, where the shape's file puts its handle."""
    return shape.kind.place_handle(shape, size)
