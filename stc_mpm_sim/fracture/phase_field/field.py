"""One body's phase field: the particles' drive goes to its voxels, a patch is solved, and damage comes back.

When something other than a tool drives it, outside every patch, the whole body is solved.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.model import PHASE_FIELD, Model, State, material_of
from stc_mpm_sim.fracture.degradation import damage_law_of, raise_damage
from stc_mpm_sim.fracture.phase_field.lattice import Lattice, voxel_of
from stc_mpm_sim.fracture.phase_field.patch_placing import Follower, place_patches
from stc_mpm_sim.fracture.phase_field.patch_solver import PatchSolver, Voxels
from stc_mpm_sim.materials.dispatch import LawSet, law_set_of

wp.set_module_options(KERNEL_OPTIONS)

LEAST_GAIN = wp.constant(1.0e-4)  # of damage; a smaller one is within the solve's own error


@dataclass
class PhaseFieldSettings:
    """What one body's phase field is built from. `length` is ℓ in m."""

    lattice: Lattice
    voxel_sizes: np.ndarray  # m, (worlds, 3) or (1, 3)
    length: float
    damping: float  # η/Δt in J/m³
    method: str
    patches: dict[int, list[int]]  # shapes, by the rigid body that each follows

    def of_worlds(self, worlds: slice) -> "PhaseFieldSettings":
        return replace(self, voxel_sizes=self.voxel_sizes[worlds]) if len(self.voxel_sizes) > 1 else self

    @property
    def grid(self) -> list[int]:
        return [-(-cells // self.lattice.per_voxel) for cells in self.lattice.occupant.shape]


def allocate_phase_state(fields: list[PhaseFieldSettings], worlds: int) -> dict[str, wp.array]:
    """Allocate, by name, the phase fields' arrays that a reset zeroes and a snapshot keeps."""
    arrays = {}
    for index, field in enumerate(fields):
        arrays[f"phase_field_{index}"] = wp.zeros((worlds, *field.grid), dtype=float)
        for rigid in field.patches:
            arrays[f"phase_field_{index}_corner_{rigid}"] = wp.zeros(worlds, dtype=wp.vec3i)
            arrays[f"phase_field_{index}_placed_{rigid}"] = wp.zeros(worlds, dtype=wp.bool)
    return arrays


@wp.func
def _takes_part(model: Model, state: State, world: int, particle: int) -> bool:
    if not state.driven[world] or state.fault[world] != 0:
        return False
    if not (state.driven_outside[world] or state.in_zone[world, particle]):
        return False
    return damage_law_of(model, world, particle).kind == PHASE_FIELD


@wp.kernel
def _sum_particles(model: Model, state: State, lattice: Lattice, voxels: Voxels) -> None:
    world, member = wp.tid()
    particle = lattice.first + member
    if _takes_part(model, state, world, particle):
        at, share = voxel_of(lattice, member), lattice.share[member]
        toughness = wp.max(material_of(model, world, particle).toughness, 1.0e-9)
        wp.atomic_add(voxels.fill, world, at[0], at[1], at[2], share)
        wp.atomic_add(voxels.history, world, at[0], at[1], at[2], share * state.history[world, particle])
        wp.atomic_add(voxels.toughness, world, at[0], at[1], at[2], share * toughness)


@wp.kernel
def _take_means(voxels: Voxels) -> None:
    world, i, j, k = wp.tid()
    fill = voxels.fill[world, i, j, k]
    if fill > 0.0:
        voxels.history[world, i, j, k] = voxels.history[world, i, j, k] / fill
        voxels.toughness[world, i, j, k] = voxels.toughness[world, i, j, k] / fill


@wp.func
def _damage_at(voxels: Voxels, world: int, point: wp.vec3) -> float:
    """Interpolate damage among the voxels that hold material. `point` is in voxels from the first one's middle."""
    last = wp.vec3i(voxels.fill.shape[1], voxels.fill.shape[2], voxels.fill.shape[3]) - wp.vec3i(1)
    within = wp.max(point, wp.vec3())
    low = wp.vec3i(within)
    beyond = within - wp.vec3(low)
    sums = wp.vec2()
    for corner in range(8):
        step = wp.vec3i(corner >> 2, (corner >> 1) & 1, corner & 1)
        at = wp.min(low + step, last)
        w = wp.abs(wp.vec3(1.0) - wp.vec3(step) - beyond)
        weight = w[0] * w[1] * w[2] * voxels.fill[world, at[0], at[1], at[2]]
        sums += wp.vec2(voxels.damage[world, at[0], at[1], at[2]], 1.0) * weight
    return sums[0] / sums[1]


@cache
def damaging_kernel(laws: LawSet) -> wp.Kernel:
    energy = laws.energy

    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def damage_particles(
        model: Model, state: State, lattice: Lattice, voxels: Voxels, unsettled: wp.array[wp.bool]
    ) -> None:
        world, member = wp.tid()
        particle = lattice.first + member
        if not _takes_part(model, state, world, particle) or state.lost[world, particle]:
            return
        damage = _damage_at(voxels, world, lattice.place[member] / float(lattice.per_voxel) - wp.vec3(0.5))
        if damage > float(state.damage[world, particle]) + LEAST_GAIN:
            law = damage_law_of(model, world, particle)
            raise_damage(model, state, law, world, particle, wp.float64(damage), energy)
            unsettled[world] = True
            if damage >= law.failure:
                state.cracked[world] = True

    return damage_particles


@wp.kernel
def _choose_worlds(state: State, follower: Follower, due: wp.array[wp.bool], corner: wp.array[wp.vec3i]) -> None:
    world = wp.tid()
    corner[world] = follower.corner[world]
    due[world] = (
        state.driven[world] and state.fault[world] == 0 and follower.placed[world] and not state.driven_outside[world]
    )


@wp.kernel
def _choose_whole(state: State, due: wp.array[wp.bool], always: bool) -> None:
    world = wp.tid()
    due[world] = state.driven[world] and (always or state.driven_outside[world]) and state.fault[world] == 0


@wp.kernel
def _finish_solve(state: State, unsettled: wp.array[wp.bool], damped: bool) -> None:
    """Clear the flags that asked for a solve, unless damped damage still lags its drive."""
    world = wp.tid()
    state.driven[world] = damped and unsettled[world]
    state.driven_outside[world] = state.driven_outside[world] and state.driven[world]
    unsettled[world] = False


@wp.kernel
def _log_solve(state: State, due: wp.array[wp.bool], iterations: wp.array[int], residual: wp.array[float]) -> None:
    world = wp.tid()
    if due[world]:
        log = state.solve_log[world]
        worst = wp.max(log[2], wp.float64(residual[world]))
        state.solve_log[world] = wp.vec3d(
            log[0] + wp.float64(1.0), wp.max(log[1], wp.float64(iterations[world])), worst
        )


@wp.kernel
def _find_driven(state: State, any_driven: wp.array[int]) -> None:
    world = wp.tid()
    if state.driven[world]:
        any_driven[0] = 1


class PhaseField:
    """One body's voxels, with a solver for each tool's patch and one for the whole body."""

    def __init__(self, settings: PhaseFieldSettings, arrays: dict[str, wp.array], name: str) -> None:
        self.lattice, self.damped = settings.lattice, settings.damping > 0
        self.voxels = voxels = Voxels()
        voxels.damage = arrays[name]
        voxels.history, voxels.fill, voxels.toughness = (wp.zeros_like(voxels.damage) for _ in range(3))
        make_solver = partial(
            PatchSolver,
            voxels,
            cell_size=settings.voxel_sizes,
            length=settings.length,
            damping=settings.damping,
            method=settings.method,
        )
        self.whole = make_solver(shape=settings.grid)
        self.patches: list[tuple[Follower, PatchSolver]] = []
        for rigid, shape in settings.patches.items():
            solver = make_solver(shape=shape)
            follower = Follower()
            follower.rigid, follower.shape = rigid, wp.vec3i(*solver.shape)
            follower.last_corner = wp.vec3i(*settings.grid) - follower.shape
            follower.corner, follower.placed = arrays[f"{name}_corner_{rigid}"], arrays[f"{name}_placed_{rigid}"]
            follower.span = wp.zeros((len(voxels.damage), 2), dtype=wp.vec3i)
            self.patches.append((follower, solver))

    def solve(self, model: Model, state: State, unsettled: wp.array) -> None:
        """Take one implicit step, and set the (worlds,) mask `unsettled` where damage grew."""
        voxels, worlds = self.voxels, len(state.time)
        for array in (voxels.fill, voxels.history, voxels.toughness):
            array.zero_()
        wp.launch(_sum_particles, (worlds, len(self.lattice.place)), [model, state, self.lattice, voxels])
        wp.launch(_take_means, voxels.fill.shape, [voxels])
        for follower, solver in self.patches:
            wp.launch(_choose_worlds, worlds, [state, follower, solver.due, solver.corner])
        wp.launch(_choose_whole, worlds, [state, self.whole.due, not self.patches])
        for solver in (self.whole, *(solver for _, solver in self.patches)):
            solver.solve()
            wp.launch(_log_solve, worlds, [state, solver.due, solver.iterations, solver.residual])
        damage_particles = damaging_kernel(law_set_of(model))
        wp.launch(damage_particles, (worlds, len(self.lattice.place)), [model, state, self.lattice, voxels, unsettled])


class PhaseFields:
    """The phase fields of all the bodies that have one."""

    def __init__(self, settings: list[PhaseFieldSettings], state_arrays: dict[str, wp.array], worlds: int) -> None:
        self.fields = [PhaseField(one, state_arrays, f"phase_field_{index}") for index, one in enumerate(settings)]
        self.state_arrays = state_arrays
        self._any_driven, self._unsettled = wp.zeros(1, dtype=int), wp.zeros(worlds, dtype=wp.bool)

    def place_patches(self, model: Model, state: State) -> None:
        for field in self.fields:
            place_patches(model, state, field.lattice, [follower for follower, _ in field.patches])

    def advance(self, model: Model, state: State) -> None:
        """Solve where some particle's drive has grown. Elsewhere it costs one look at a flag per world."""

        def solve() -> None:
            for field in self.fields:
                field.solve(model, state, self._unsettled)
            damped = any(field.damped for field in self.fields)
            wp.launch(_finish_solve, len(state.time), [state, self._unsettled, damped])

        self._any_driven.zero_()
        wp.launch(_find_driven, len(state.time), [state, self._any_driven])
        wp.capture_if(self._any_driven, solve)
