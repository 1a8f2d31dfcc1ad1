"""The scene: bodies, tools and a robot over a batch of worlds."""

from typing import TYPE_CHECKING

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.device import capture, find_device
from stc_mpm_sim.errors import InputError, SimulationError, require_choice, require_within
from stc_mpm_sim.geometry.poses import pose_matrices
from stc_mpm_sim.managers import scene_builder as build
from stc_mpm_sim.managers.scene_config import SceneConfig
from stc_mpm_sim.mpm.model import CRUSHED, DIVERGED, GRID_FULL, MAX_CUTS, TOO_FAST, TOO_MANY_CUTS
from stc_mpm_sim.mpm.solver import Solver
from stc_mpm_sim.rigid.motion import move_rigids, place_rigids
from stc_mpm_sim.rigid.parts import HAND_BODIES
from stc_mpm_sim.rigid.upload import make_motion

if TYPE_CHECKING:
    from stc_mpm_sim.rigid.arm import Arm

_FAULTS = {
    DIVERGED: "diverged: material was crushed flat or the step was unstable; lower scene.cfl, or ease the load",
    CRUSHED: "diverged: material was forced into a tool or the table; check that the paths leave it room",
    TOO_FAST: "diverged, or material outran scene.max_speed; lower scene.cfl, or raise scene.max_speed",
    GRID_FULL: "stopped: material diverged or scattered beyond the grid's memory; raise scene.grid_reserve",
    TOO_MANY_CUTS: f"stopped: a world holds at most {MAX_CUTS} cuts",
}


class Scene:
    """Every array that it returns is a NumPy copy whose first index is the world, in SI units and world axes."""

    def __init__(self, config: SceneConfig, *, worlds: int = 1, device: str | None = None) -> None:
        config.check()
        require_within("worlds", worlds, 1, 1e5)
        self.config, self.worlds = config, worlds
        self.device = find_device(device)
        self._pieces: np.ndarray | None = None  # found on demand, once per state
        self.parts = build.make_parts(config)
        self.bodies = build.place_bodies(config, worlds)
        self.timing = build.scene_timing(config, self.parts)
        table_friction = config.table.friction if config.table else None
        with wp.ScopedDevice(self.device):
            self.model = build.make_model(config, self.bodies, self.parts, self.timing, worlds)
            self.solver = Solver(self.model, tiles=build.tile_capacity(config, self.bodies))
            self.state = self.solver.state
            self.motion = make_motion(
                self.parts,
                carried=(config.robot.holds, *HAND_BODIES) if config.robot else (),
                worlds=worlds,
                gravity=config.gravity,
                table_friction=table_friction,
            )
            self.arm: Arm | None = None
            if config.robot:
                from stc_mpm_sim.rigid import arm  # mujoco_warp takes a second to import

                self.arm = arm.Arm(
                    config.robot,
                    self.parts,
                    worlds=worlds,
                    rigid_step=config.rigid_step,
                    gravity=config.gravity,
                    table_friction=table_friction,
                )
            self.reset()
            build.refuse_tools_in_bodies(self.bodies, self.parts, [self.tool_pose(part.name)[0] for part in self.parts])
            self._step_graph = capture(self._launch_step)
            self._pieces_graph = capture(self.solver.find_pieces)

    def _launch_step(self) -> None:
        if self.arm:
            self.arm.begin_step(self.model, self.state, self.motion)
        for substeps in self.timing.batches:
            self.solver.advance(substeps, self._move_rigids)
        if self.arm:
            self.arm.end_step(self.state, self.motion)

    def _move_rigids(self) -> None:
        wp.launch(move_rigids, self.worlds, [self.model, self.state, self.motion])

    def step(self, rigid_steps: int = 1) -> None:
        """A world that faults stops where it is, and the others go on; see `faults`."""
        for _ in range(rigid_steps):
            wp.capture_launch(self._step_graph)
        self._pieces = None

    def reset(self, chosen: np.ndarray | None = None) -> None:
        """Restart all worlds, or those of a (worlds,) mask."""
        with wp.ScopedDevice(self.device):
            mask = wp.array(np.ones(self.worlds, bool) if chosen is None else chosen, dtype=wp.bool)
            self.solver.reset(mask)
            wp.launch(place_rigids, self.state.rigids.shape, [self.model, self.state, self.motion, mask])
            if self.arm:
                self.arm.reset(self.state, mask)
        self._pieces = None

    @property
    def time(self) -> np.ndarray:
        return self.state.time.numpy().copy()

    @property
    def faults(self) -> list[str | None]:
        """Why each world has stopped, if it has."""
        return [_FAULTS.get(fault) for fault in self.state.fault.numpy()]

    @property
    def running(self) -> np.ndarray:
        return self.state.fault.numpy() == 0

    def raise_on_fault(self) -> None:
        for time, fault in zip(self.time, self.faults, strict=True):
            if fault:
                raise SimulationError(f"at {time:.4f} s the simulation {fault}")

    @property
    def positions(self) -> np.ndarray:
        return self.state.position.numpy().copy()

    @property
    def velocities(self) -> np.ndarray:
        return self.state.velocity.numpy().copy()

    @property
    def masses(self) -> np.ndarray:
        """True masses, without mass scaling."""
        densities = np.take_along_axis(self.model.materials.numpy()["density"], self.model.material.numpy(), axis=1)
        return densities.astype(float) * self.model.volume.numpy() / self.config.mass_scale

    @property
    def damage(self) -> np.ndarray:
        """Zero everywhere: the cohesive edge parts material without softening it."""
        return np.zeros(self.model.volume.shape, np.float32)

    @property
    def active(self) -> np.ndarray:
        """False for particles that have left the scene."""
        return ~self.state.lost.numpy()

    @property
    def pieces(self) -> np.ndarray:
        """Each particle's piece, from 0 for the heaviest; −1 if it is lost or its world has stopped."""
        if self._pieces is None:
            wp.capture_launch(self._pieces_graph)
            labels = self.solver.pieces.labels.numpy()
            self._pieces = np.stack([_rank_by_mass(*world) for world in zip(labels, self.masses, strict=True)])
        return self._pieces.copy()

    def piece_masses(self, world: int = 0) -> np.ndarray:
        """Largest first."""
        return np.bincount(self.pieces[world] + 1, self.masses[world])[1:]

    def cut_marks(self, particles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two (worlds, cuts, n) arrays: these particles' sides as ±1, and how far each edge has passed them."""
        cuts = np.arange(self.state.cut_count.numpy().max())
        sides = (self.state.sides.numpy()[:, None, particles] >> cuts[:, None]) & 1
        return 2.0 * sides - 1, self.state.passed.numpy()[:, : len(cuts), particles] / 255

    def body_index(self, name: str) -> int:
        require_choice("body", name, self.config.bodies)
        return list(self.config.bodies).index(name)

    def body_particles(self, name: str) -> slice:
        index = self.body_index(name)
        first = sum(len(body.filling.volume) for body in self.bodies[:index])
        return slice(first, first + len(self.bodies[index].filling.volume))

    def part_index(self, name: str) -> int:
        """Of a tool, a body of the hand or the table."""
        names = [part.name for part in self.parts]
        require_choice("tool", name, names)
        return names.index(name)

    def tool_pose(self, name: str) -> np.ndarray:
        """(worlds, 4, 4), of the tool's origin."""
        index = self.part_index(name)
        rigids = self.state.rigids.numpy()[:, index]
        pose = pose_matrices(rigids["position"], rigids["rotation"])
        pose[:, :3, 3] -= pose[:, :3, :3] @ self.parts[index].center
        return pose

    def body_start_pose(self, name: str) -> np.ndarray:
        """(worlds, 4, 4), of the shape's origin at the last reset."""
        bodies = self.model.bodies.numpy()[:, self.body_index(name)]
        return pose_matrices(bodies["position"], bodies["rotation"])

    def set_body_start(self, name: str, chosen: np.ndarray, positions: np.ndarray, rotations: Rotation) -> None:
        """Where a body will be in the chosen worlds once they are reset; one pose for each."""
        bodies, index = self.model.bodies.numpy(), self.body_index(name)
        bodies["position"][chosen, index] = positions
        bodies["rotation"][chosen, index] = rotations.as_quat()
        self.model.bodies.assign(bodies)

    def set_toughness(self, name: str, chosen: np.ndarray, toughness: np.ndarray) -> None:
        """Of a body in the chosen worlds, in J/m²."""
        materials = self.model.materials.numpy()
        materials["toughness"][chosen, self.body_index(name)] = toughness
        self.model.materials.assign(materials)

    def require_arm(self) -> "Arm":
        if self.arm is None:
            raise InputError("a term of this task needs a robot; add scene.robot or remove the term")
        return self.arm

    def tool_impulse(self, name: str) -> np.ndarray:
        """(worlds, 6): the time integral, since the reset, of the material's force and torque about the origin.

        The difference of two readings over the time between them is the mean wrench.
        """
        return self.motion.impulse.numpy()[:, self.part_index(name)].copy()


def _rank_by_mass(labels: np.ndarray, masses: np.ndarray) -> np.ndarray:
    totals = np.bincount(labels + 1, masses)[1:]
    roots = np.flatnonzero(totals)
    ranks = np.full(len(totals) + 1, -1, np.int32)
    ranks[roots[np.argsort(-totals[roots], kind="stable")] + 1] = np.arange(len(roots))
    return ranks[labels + 1]
