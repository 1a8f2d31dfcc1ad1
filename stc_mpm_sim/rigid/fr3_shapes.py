"""What the FR3 looks like, read from robots/fr3_shapes.yaml as primitives that a URDF can express too."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import yaml

from stc_mpm_sim.core.catalog import DATA


@dataclass(frozen=True)
class Primitive:
    """Centred on `position` in its link's frame. A cylinder's axis is its own z."""

    kind: Literal["box", "cylinder", "sphere"]
    size: list[float]  # a box's three full sizes, a cylinder's radius and length, or a sphere's radius
    position: list[float]
    orientation: list[float]  # roll, pitch, yaw about fixed axes, as in a URDF
    color: list[float]  # sRGB, from 0 to 1


@cache
def load_fr3_shapes() -> dict[str, list[Primitive]]:
    """By link: fr3_link0 to fr3_link7, fr3_hand, fr3_leftfinger and fr3_rightfinger."""
    described = yaml.safe_load((DATA / "robots" / "fr3_shapes.yaml").read_text(encoding="utf-8"))
    return {
        link: [primitive for entry in entries for primitive in _primitives(entry, described["colors"][entry["color"]])]
        for link, entries in described["links"].items()
    }


def _primitives(entry: dict, color: list[float]) -> list[Primitive]:
    (kind,) = entry.keys() - {"color"}
    numbers = [float(number) for number in entry[kind]]
    if kind in ("box", "sphere"):
        return [Primitive(kind, numbers[3:], numbers[:3], [0.0, 0.0, 0.0], color)]
    start, end, radius = np.array(numbers[:3]), np.array(numbers[3:6]), numbers[6]
    x, y, z = axis = end - start
    orientation = [0.0, float(np.arctan2(np.hypot(x, y), z)), float(np.arctan2(y, x))]
    size = [radius, float(np.linalg.norm(axis))]
    cylinder = Primitive("cylinder", size, ((start + end) / 2).tolist(), orientation, color)
    ends = [Primitive("sphere", [radius], point.tolist(), [0.0, 0.0, 0.0], color) for point in (start, end)]
    return [cylinder, *ends] if kind == "capsule" else [cylinder]
