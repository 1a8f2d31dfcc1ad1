"""The scene: bodies, tools, robots and sensors over a batch of worlds."""

import operator
from collections.abc import Sequence

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.device import collection_paused, editing_world, find_device, host
from stc_mpm_sim.core.errors import InputError, SimulationError, require_within
from stc_mpm_sim.core.model import (
    CRUSHED,
    DIVERGED,
    GRID_FULL,
    MAX_CUTS,
    TOO_FAST,
    TOO_MANY_CONTACTS,
    TOO_MANY_CUTS,
    allocate_state,
)
from stc_mpm_sim.mpm.measures import measure_tensile_strain
from stc_mpm_sim.rigid.motion import place_rigids
from stc_mpm_sim.rigid.upload import make_motion
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.layout import lay_out, lay_out_variant, refuse_tools_in_bodies, scene_timing
from stc_mpm_sim.scene.older_snapshots import fit_to_rigid_world
from stc_mpm_sim.scene.phase_field_layout import phase_field_settings
from stc_mpm_sim.scene.readings import Readings
from stc_mpm_sim.scene.records import take_records
from stc_mpm_sim.scene.rigid_world import make_rigid_world
from stc_mpm_sim.scene.snapshot import SENSORS, Snapshot, restore_snapshot, take_snapshot
from stc_mpm_sim.scene.solver_model import make_model
from stc_mpm_sim.scene.stepper import Stepper
from stc_mpm_sim.scene.variants import check_variant

_FAULTS = {
    DIVERGED: "diverged: material was crushed flat or the step was unstable; lower scene.cfl, or ease the load",
    CRUSHED: "diverged: a tool crushed material, or forced its edge through what it cannot cut; change its path",
    TOO_FAST: "diverged, or material outran scene.max_speed; lower scene.cfl, or raise scene.max_speed",
    GRID_FULL: "diverged: material scattered faster than the grid could grow; lower scene.cfl",
    TOO_MANY_CONTACTS: "stopped: the tools and robots had more contacts than there is room for; use simpler shapes",
    TOO_MANY_CUTS: f"stopped: a world holds at most {MAX_CUTS} cuts that have not parted their piece",
}


def _nan_for_zero(times: wp.array) -> np.ndarray:
    return np.where(times.numpy() > 0, times.numpy(), np.nan)


class Scene(Readings):
    """Every array that it returns is a NumPy copy whose first index is the world, in SI units and world axes."""

    def __init__(
        self,
        config: SceneConfig,
        *,
        worlds: int | Sequence[SceneConfig] = 1,
        device: str | None = None,
        threads: int = 1,
    ) -> None:
        """`worlds` is a count, or one variant of `config` per world, with other materials, frictions or sizes.

        `threads` is the most that the CPU may use.
        """
        if not isinstance(config, SceneConfig):
            raise InputError(f"Scene takes the `scene` of a loaded task, not a {type(config).__name__}")
        config.check()
        variants = worlds if isinstance(worlds, Sequence) else []
        self.worlds = worlds = len(worlds) if isinstance(worlds, Sequence) else operator.index(worlds)
        require_within("worlds", worlds, 1, 1e5)
        require_within("threads", operator.index(threads), 1, 1e4)
        for variant in variants:
            check_variant(variant, config)
        self.config = config
        layout = lay_out(config, worlds)
        layouts = [lay_out_variant(variant, layout) for variant in variants] or [layout]
        self.adopt_layouts(layout, layouts)
        self.timing = scene_timing(layouts)
        self.device = find_device(device)
        table_friction = config.table.friction if config.table else None
        with wp.ScopedDevice(self.device), collection_paused():
            self.model = make_model(layout, layouts, worlds, self.timing)
            self.state = allocate_state(self.model)
            self.adopt_world(make_rigid_world(layout))
            self.motion = make_motion(
                self.parts,
                free=[self.part_index(name) for name in config.free_tools],
                in_mujoco=self.rigid_world is not None,
                worlds=worlds,
                gravity=config.gravity,
                table_friction=table_friction,
            )
            self._stepper = Stepper(
                self.model,
                self.state,
                self.motion,
                self.rigid_world,
                timing=self.timing,
                tiles=layout.tiles,
                phase_fields=phase_field_settings(layout, layouts, self.timing),
                threads=threads,
            )
            self.threads = self._stepper.threads
            self.reset()
            refuse_tools_in_bodies(layout, [self.tool_pose(part.name)[0] for part in self.parts])
            self._stepper.capture()

    def step(self, rigid_steps: int = 1) -> None:
        """A world that faults stops where it is, and the others go on; see `faults`."""
        self._stepper.step(rigid_steps)

    def mask(self, chosen: np.ndarray | None) -> np.ndarray:
        """Checked; None chooses every world."""
        mask = np.ones(self.worlds, bool) if chosen is None else np.asarray(chosen)
        if mask.dtype != bool or mask.shape != (self.worlds,):
            raise InputError(f"a mask of worlds must be {self.worlds} booleans, not {chosen}")
        return mask

    def reset(self, chosen: np.ndarray | None = None) -> None:
        """Restart all worlds, or those of a (worlds,) mask."""
        with wp.ScopedDevice(self.device):
            mask = wp.array(self.mask(chosen), dtype=wp.bool)
            self._stepper.reset(self.mask(chosen))
            wp.launch(place_rigids, self.state.rigids.shape, [self.model, self.state, self.motion, mask])
            if self.rigid_world:
                self.rigid_world.reset(self.mask(chosen))
                self.rigid_world.place_proxies(self.state, self.mask(chosen)[:, None])
            for sensor in self.sensors.values():
                sensor.reset(self.mask(chosen))

    def snapshot(self) -> Snapshot:
        """The state of every world, from which `restore` carries on exactly."""
        return take_snapshot(*self._snapshot_arrays())

    def restore(self, snapshot: Snapshot) -> None:
        """Of this scene, or of one with the same bodies, grid and tools. Paths and frictions may differ."""
        with wp.ScopedDevice(self.device):
            changing, fixed = self._snapshot_arrays()
            snapshot, unplaced = fit_to_rigid_world(snapshot, self, changing)
            restore_snapshot(snapshot, changing, fixed)
            if self.rigid_world:
                self.rigid_world.refresh()
                self.rigid_world.place_proxies(self.state, unplaced)
            self._stepper.fit_grids()

    def _snapshot_arrays(self) -> tuple[dict[str, wp.array], dict[str, np.ndarray]]:
        changing = self._stepper.state_arrays | (self.rigid_world.state_arrays if self.rigid_world else {})
        for name, sensor in self.sensors.items():
            changing |= {f"{SENSORS}{name}.{own}": array for own, array in sensor.state_arrays.items()}
        changing |= {name: getattr(self.motion, name) for name in ("step_impulse", "impulse")}
        given = len(self.config.materials)  # the mixtures after them follow from the config
        for name in ("materials", "laws", "law_parameters", "damage_laws"):
            rows = getattr(self.model, name)
            changing[name] = rows[:, :given] if rows.size else wp.empty((self.worlds, given, 0), dtype=rows.dtype)
        changing["bodies"] = self.model.bodies
        kinds = np.stack([host(laws)["kind"][:, :given] for laws in (self.model.laws, self.model.damage_laws)])
        fixed = {"rest": host(self.model.rest).copy(), "cell_size": np.array(self.config.cell_size)}
        law_names = np.array([material.law_name for material in self.config.materials])
        return changing, fixed | {"kind_of_material": kinds, "law_of_material": law_names}

    @property
    def faults(self) -> list[str | None]:
        """Why each world has stopped, if it has."""
        return [_FAULTS.get(fault) for fault in host(self.state.fault)]

    def raise_on_fault(self) -> None:
        for time, fault in zip(self.time, self.faults, strict=True):
            if fault:
                raise SimulationError(f"at {time:.4f} s the simulation {fault}")

    @property
    def strains(self) -> np.ndarray:
        """The largest principal Green–Lagrange strain, or zero. Of a material that flows, the elastic part."""
        strains = wp.empty(self.model.volume.shape, dtype=float, device=self.device)
        wp.launch(measure_tensile_strain, strains.shape, [self.state, strains], device=self.device)
        return strains.numpy().copy()

    @property
    def first_damage_time(self) -> np.ndarray:
        """NaN until there is any."""
        return _nan_for_zero(self.state.first_damage)

    @property
    def first_removal_time(self) -> np.ndarray:
        return _nan_for_zero(self.state.first_removal)

    def records(self) -> dict[str, np.ndarray]:
        """Energies, counts of particles and cohorts' U50 since the reset, each (worlds,)."""
        return take_records(self)

    def piece_masses(self, world: int = 0) -> np.ndarray:
        """Largest first."""
        masses = np.bincount(self.pieces[world] + 1, self.masses[world])[1:]
        return np.sort(masses[masses > 0])[::-1]

    def set_body_start(self, name: str, chosen: np.ndarray, places: np.ndarray, rotations: Rotation) -> None:
        """Where a body will be in the chosen worlds once they are reset: a place and a rotation for each.

        A place with no z keeps its height.
        """
        index = self.body_index(name)
        for world, place, rotation in zip(np.flatnonzero(chosen).tolist(), places, rotations.as_quat(), strict=True):
            with editing_world(self.model.bodies, world) as bodies:
                bodies["position"][index, : len(place)], bodies["rotation"][index] = place, rotation

    def set_toughness(self, name: str, chosen: np.ndarray, toughness: np.ndarray, *, region: str | None = None) -> None:
        """Of a body, or of one of its regions, in the chosen worlds, in J/m²."""
        bodies = self.config.bodies
        rows = [*((body, None) for body in bodies), *((body, own) for body in bodies for own in bodies[body].regions)]
        for world, value in zip(np.flatnonzero(chosen).tolist(), np.broadcast_to(toughness, chosen.sum()), strict=True):
            with editing_world(self.model.materials, world) as materials:
                materials["toughness"][rows.index((name, region))] = value
