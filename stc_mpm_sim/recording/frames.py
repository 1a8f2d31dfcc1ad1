"""What pictures need of a run: a `Stage` that never changes, and a `Frame` for each moment. Both are plain data."""

from dataclasses import dataclass

import numpy as np

MAX_PARTICLES = 250_000  # in a frame; a larger scene is thinned


@dataclass
class StageBody:
    name: str
    cell: list[float]  # m: the sides of the box that one of its particles fills at rest
    is_box: bool
    flows: bool


@dataclass
class Shape:
    """Triangles of one colour, in the frame of the link that carries them."""

    link: int
    color: list[float]  # sRGB, from 0 to 1
    metal: bool
    vertices: np.ndarray
    faces: np.ndarray


@dataclass
class Stage:
    name: str
    table: bool
    bodies: list[StageBody]
    presets: list[str]  # of each material
    tools: list[str]
    knives: list[str]  # those of them that have an edge
    links: list[str]  # the tools, then the robot's links
    shapes: list[Shape]
    # By particle.
    rest: np.ndarray  # (n, 3) m, in its body's frame
    volume: np.ndarray  # m³
    body: np.ndarray
    material: np.ndarray


@dataclass
class Frame:
    time: float
    poses: np.ndarray  # (links, 4, 4)
    # By particle.
    position: np.ndarray  # (n, 3)
    piece: np.ndarray  # −1 once it has eroded or left the scene
    damage: np.ndarray
    stress: np.ndarray  # von Mises, Pa
    cut: np.ndarray  # bit c: the edge that made cut c has gone past it
    side: np.ndarray  # bit c: which side of that cut it is on


@dataclass
class Section:
    """The particles in a slab across the material, whether active or not."""

    time: float
    particles: np.ndarray
    points: np.ndarray  # (n, 2): across the slab, and up
    strain: np.ndarray
    damage: np.ndarray
    active: np.ndarray
