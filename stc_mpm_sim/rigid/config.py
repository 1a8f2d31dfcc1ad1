"""Tools and the robot as a task file gives them."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated

from stc_mpm_sim.core.constraints import Friction, Orientation, Size, Vector, numbers, within
from stc_mpm_sim.core.errors import (
    InputError,
    require_angle,
    require_choice,
    require_orientation,
    require_vector,
    require_within,
)
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.rigid.edge_config import EdgeConfig
from stc_mpm_sim.rigid.fr3 import load_fr3


def zero_vector() -> list[float]:
    return [0.0, 0.0, 0.0]


@dataclass
class Waypoint:
    time: Annotated[float, within(0, 1e6)]  # s
    position: Vector
    orientation: Vector | None = None  # roll, pitch, yaw; the last one given if left out


def check_path(key: str, path: list[Waypoint]) -> None:
    if any(later.time <= earlier.time for earlier, later in pairwise(path)):
        raise InputError(f"the times in {key} must rise from each waypoint to the next")


@dataclass
class ToolConfig:
    """A tool follows its `path`, or is held by the robot, or is free if it has a `mass`; else it stays put."""

    shape: ShapeConfig = field(default_factory=ShapeConfig)
    friction: Friction = 0.2
    edge: EdgeConfig | None = None  # a blade has one anyway; on a mesh, it makes the mesh a knife
    position: Vector = field(default_factory=zero_vector)
    orientation: Orientation = field(default_factory=zero_vector)
    path: list[Waypoint] = field(default_factory=list)
    mass: Annotated[float, within(1e-6, 1e6)] | None = None  # kg
    velocity: Vector = field(default_factory=zero_vector)  # of a free tool at the start
    handle: Annotated[list[Size], numbers(3)] | None = None  # full sizes of a box

    @property
    def is_knife(self) -> bool:
        return self.shape.blade is not None or self.edge is not None

    @property
    def takes_handle(self) -> bool:
        return self.is_knife or self.shape.kind.takes_handle()

    def check(self, key: str, *, held: bool) -> None:
        self.shape.check(f"{key}.shape")
        if self.edge:
            self.edge.check(f"{key}.edge", self.shape, prescribed=self.mass is None)
        check_path(f"{key}.path", self.path)
        self._check_orientations(key)
        if self.handle is not None and not self.takes_handle:
            raise InputError(f"{key}.handle goes with a knife, a spoon or a shovel only")
        if held and (not self.takes_handle or self.mass is None or self.path):
            raise InputError(
                f"{key} is held by the robot, so it must be a knife, a spoon or a shovel with a handle and a mass, "
                "and no path"
            )
        if self.path and self.mass is not None:
            raise InputError(f"{key} has a path and a mass; keep the path to prescribe it, or the mass to free it")
        if (held or self.path) and any(self.position):
            raise InputError(f"{key}.position would be ignored: the {'robot' if held else 'path'} places this tool")
        if (held or self.mass is None) and any(self.velocity):
            raise InputError(f"{key}.velocity is for a free tool: one with a mass, that the robot does not hold")

    def _check_orientations(self, key: str) -> None:
        """A waypoint's angle may pass a full turn only if the tool spins about that axis, so that the angle changes."""
        given = {index: waypoint.orientation for index, waypoint in enumerate(self.path) if waypoint.orientation}
        poses = [given.get(0, self.orientation), *given.values()]
        turning = [len(set(angles)) > 1 for angles in zip(*poses, strict=True)]
        for index, angles in given.items():
            require_orientation(f"{key}.path[{index}].orientation", angles, turning=turning)


@dataclass
class GripConfig:
    force: float = 70.0  # N per finger
    friction: float = 2.0
    pad_length: float = 0.0175  # m along the handle; the default is the stock pad's
    setback: float = 0.025  # m along the handle, from the tool's end of it to the middle of the pads


@dataclass
class RobotConfig:
    """A Franka FR3 with its hand."""

    holds: str = "knife"
    position: list[float] = field(default_factory=zero_vector)
    home: list[float] = field(default_factory=lambda: [0.0, 0.0044, 0.0, -2.7447, 0.0, 2.7491, 0.7854])
    grip: GripConfig = field(default_factory=GripConfig)

    def check(self, key: str, tools: dict[str, ToolConfig]) -> None:
        fr3 = load_fr3()
        require_choice(f"{key}.holds", self.holds, tools)
        require_vector(f"{key}.position", self.position, 3)
        require_vector(f"{key}.home", self.home, len(fr3.links))
        for index, (angle, link) in enumerate(zip(self.home, fr3.links, strict=True)):
            require_angle(f"{key}.home[{index}]", angle, *link.range)
        require_within(f"{key}.grip.force", self.grip.force, 0.01, 1000)
        require_within(f"{key}.grip.friction", self.grip.friction, 0.01, 10)
        require_within(f"{key}.grip.pad_length", self.grip.pad_length, 0.002, 0.2)
