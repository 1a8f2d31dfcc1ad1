"""What terms read from a scene at every step: as NumPy arrays, or as tensors on the scene's device."""

import copy
from types import ModuleType
from typing import TYPE_CHECKING, Self

import numpy as np
import warp as wp

from stc_mpm_sim.core.arrays import Array, Arrays, as_float, lengths, require_cuda_build
from stc_mpm_sim.core.errors import InputError, require_choice
from stc_mpm_sim.core.model import MAX_CUTS, Model, State
from stc_mpm_sim.geometry.poses import pose_matrices
from stc_mpm_sim.rigid.motion import Motion
from stc_mpm_sim.rigid.parts import RigidPart
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.layout import Layout, PlacedBody
from stc_mpm_sim.scene.sensors import Sensor

if TYPE_CHECKING:
    from stc_mpm_sim.rigid.arm import Arm
    from stc_mpm_sim.rigid.world import RigidWorld


class Readings:
    """Every array is a copy whose first index is the world, in SI units and world axes."""

    arrays = Arrays()
    config: SceneConfig
    device: wp.Device
    worlds: int
    bodies: list[PlacedBody]
    parts: list[RigidPart]
    first_tops: np.ndarray  # (worlds, bodies) m: the height of each body's top before it has moved
    model: Model
    state: State
    motion: Motion
    rigid_world: "RigidWorld | None"
    arms: "dict[str, Arm]"
    arm: "Arm | None"  # the lead robot's
    sensors: dict[str, Sensor]

    def adopt_layouts(self, reference: Layout, layouts: list[Layout]) -> None:
        """`layouts` has one entry for each world, or one for all."""
        self.bodies, self.parts = reference.bodies, reference.parts
        tops = [[body.bounds[1, 2] for body in layout.bodies] for layout in layouts]
        self.first_tops = np.broadcast_to(tops, (self.worlds, len(self.bodies)))

    def adopt_world(self, world: "RigidWorld | None") -> None:
        """Take the rigid world's arms, and build the sensors."""
        self.rigid_world, self.arms = world, world.arms if world else {}
        self.arm = self.arms.get(self.config.lead_robot or "")
        self.sensors = {name: sensor.build(self) for name, sensor in self.config.sensors.items()}
        self.seed_sensors(0)
        if world:
            world.measurements += [sensor.measure for sensor in self.sensors.values()]

    def seed_sensors(self, seed: int) -> None:
        """Restart the sensors' noise. World i draws what it would draw alone with `seed + i`."""
        for number, sensor in enumerate(self.sensors.values()):
            sequences = (np.random.SeedSequence([seed + world, number]) for world in range(self.worlds))
            sensor.seed(np.concatenate([sequence.generate_state(1) for sequence in sequences]))

    def sensor(self, name: str) -> Array:
        """What a sensor reads now. A force-torque sensor gives (worlds, 6), in its own frame."""
        require_choice("sensor", name, self.sensors)
        return self.sensors[name].read(self.arrays)

    def seen_with(self, xp: ModuleType) -> Self:
        """The same simulation, read with `numpy` or `torch`."""
        if xp is self.arrays.xp:
            return self
        if xp is not np and self.device.is_cuda:
            require_cuda_build(xp)
        view = copy.copy(self)
        view.arrays = Arrays() if xp is np else Arrays(xp, self.device.alias)
        view.arms = {name: arm.seen_with(view.arrays) for name, arm in self.arms.items()}
        view.arm = view.arms.get(self.config.lead_robot or "")
        return view

    @property
    def time(self) -> Array:
        return self.arrays.copy(self.state.time)

    @property
    def running(self) -> Array:
        return self.arrays.read(self.state.fault) == 0

    @property
    def positions(self) -> Array:
        return self.arrays.copy(self._position)

    @property
    def _position(self) -> wp.array:
        return self.state.position

    @property
    def velocities(self) -> Array:
        return self.arrays.copy(self.state.velocity)

    @property
    def masses(self) -> Array:
        """True masses, without mass scaling."""
        xp, read, model = self.arrays.xp, self.arrays.read, self.model
        rows = self.arrays.take(np.arange(self.worlds))[:, None], xp.asarray(read(model.material), dtype=xp.int64)
        return as_float(read(model.materials, "density"))[rows] * read(model.volume) / self.config.mass_scale

    @property
    def damage(self) -> Array:
        """From 0 to 1. The cohesive edge parts material without damaging it."""
        arrays = self.arrays
        damage = arrays.read(self.state.damage) if self.model.inelastic else arrays.zeros(*self.model.volume.shape)
        return arrays.xp.asarray(damage, dtype=arrays.xp.float32)

    @property
    def active(self) -> Array:
        """False for particles that have eroded, or left the scene."""
        return ~self.arrays.read(self.state.lost)

    @property
    def pieces(self) -> Array:
        """Each particle's piece, or −1 if it is lost. When a piece parts, its largest part keeps its label."""
        return self.arrays.xp.where(self.active, self.arrays.read(self.state.piece), -1)

    def parted(self, first: Array, second: Array) -> Array:
        """(worlds, n) in [0, 1]: how far cuts have come between n pairs of nearby particles."""
        xp = self.arrays.xp
        pieces, sides, passed = map(self.arrays.read, (self.state.piece, self.state.sides, self.state.passed))
        parted, sides = as_float(pieces[:, first] != pieces[:, second]), sides.view(xp.int64)  # torch has no unsigned
        between = sides[:, first] ^ sides[:, second]
        for cut in range(MAX_CUTS if between.min() < 0 else int(between.max()).bit_length()):
            share = (as_float(passed[:, cut, first]) / 255 + as_float(passed[:, cut, second]) / 255) / 2
            parted = xp.maximum(parted, share * ((between >> cut) & 1))
        return parted

    def stretches(self, first: Array, second: Array) -> Array:
        """(worlds, n): the distances between n pairs of one body's particles, over those in the undeformed body."""
        now, rest = map(self.arrays.read, (self._position, self._rest))
        return lengths(now[:, first] - now[:, second]) / lengths(rest[:, first] - rest[:, second])

    @property
    def _rest(self) -> wp.array:
        return self.model.rest

    @property
    def untouched(self) -> Array:
        """(worlds,): whether there are tools or links, and none has met the material since the reset."""
        parts = [index for index, part in enumerate(self.parts) if part.is_link or part.name in self.config.tools]
        return (self.arrays.read(self.motion.impulse)[:, parts] == 0).all(axis=(1, 2)) & bool(parts)

    def body_index(self, name: str) -> int:
        require_choice("body", name, self.config.bodies)
        return list(self.config.bodies).index(name)

    def body_particles(self, name: str) -> slice:
        index = self.body_index(name)
        first = sum(len(body.filling.volume) for body in self.bodies[:index])
        return slice(first, first + len(self.bodies[index].filling.volume))

    def body_centroid(self, name: str) -> Array:
        """(worlds, 3), by volume."""
        volumes = self.bodies[self.body_index(name)].filling.volume
        return (
            self.arrays.take(volumes) @ self.arrays.read(self._position)[:, self.body_particles(name)] / volumes.sum()
        )

    def body_start_pose(self, name: str) -> Array:
        """(worlds, 4, 4), of the shape's origin at the last reset."""
        return self._poses(self.model.bodies, self.body_index(name))

    def part_index(self, name: str) -> int:
        """Of a tool, a grip, a link, a wall or the table."""
        names = [part.name for part in self.parts]
        require_choice("tool", name, names)
        return names.index(name)

    def tool_pose(self, name: str) -> Array:
        """(worlds, 4, 4), of the tool's origin."""
        index = self.part_index(name)
        pose = self._poses(self.state.rigids, index)
        pose[:, :3, 3] -= pose[:, :3, :3] @ self.arrays.take(np.asarray(self.parts[index].center, float))
        return pose

    def tool_impulse(self, name: str) -> Array:
        """(worlds, 6): the time integral, since the reset, of the material's force and torque about the origin.

        The difference of two readings over the time between them is the mean wrench.
        """
        return as_float(self.arrays.read(self.motion.impulse)[:, self.part_index(name)])

    @property
    def _rigid_impulses(self) -> list[wp.array]:
        return [self.motion.table_impulse, *([self.rigid_world.sensing.rigid_impulse] if self.rigid_world else [])]

    def clear_rigid_impulses(self) -> None:
        for impulses in self._rigid_impulses:
            impulses.zero_()

    def greatest_rigid_impulse(self) -> Array:
        """(worlds,) N·s since `clear_rigid_impulses`, on the tool or link that rigid things have pushed hardest.

        The grip is left out. A tool that follows a path meets only what can yield to it.
        """
        xp = self.arrays.xp
        impulses = xp.concatenate([self.arrays.read(one) for one in self._rigid_impulses], axis=1)
        return xp.amax(lengths(impulses), axis=1) if impulses.shape[1] else self.arrays.zeros(self.worlds)

    def require_arm(self, robot: str | None = None) -> "Arm":
        """The named robot's, or the lead robot's."""
        if self.arm is None:
            raise InputError("a term of this task needs a robot; add scene.robot or remove the term")
        if robot is not None:
            require_choice("robot", robot, self.arms)
        return self.arm if robot is None else self.arms[robot]

    def floor_under(self, body: str) -> float:
        """The height of what a body starts on: a tool such as a board, or else the table."""
        placed = self.bodies[self.body_index(body)]
        return self.rigid_world.floor_under(placed.bounds.mean(axis=0)) if self.rigid_world else 0.0

    def _poses(self, records: wp.array, index: int) -> Array:
        return pose_matrices(*(self.arrays.read(records, field)[:, index] for field in ("position", "rotation")))
