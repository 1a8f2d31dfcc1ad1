"""The phase field's implicit step, on a box of voxels that can follow a tool.

    fill (η/Δt + Gc/ℓ + 2H) d − ∇·(fill Gc ℓ ∇d) = fill (η/Δt dⁿ + 2H)

A face conducts with the harmonic mean of its two voxels' fill × Gc, so nothing flows through the material's
surface. Nothing flows through the patch's faces either, and outside them the damage is frozen.
"""

import math
from collections.abc import Sequence

import numpy as np
import warp as wp
from numpy.typing import ArrayLike

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.errors import require_choice, require_positive, require_within
from stc_mpm_sim.fracture.phase_field.multigrid.conjugate_gradients import ConjugateGradients, Iteration
from stc_mpm_sim.fracture.phase_field.multigrid.operator import PACK, Operator, allocate_operator, place_of, threads

wp.set_module_options(KERNEL_OPTIONS)

TOLERANCE = 1e-5
# Each preconditioner's levels and most iterations. The baselines' caps only end a solve that has gone wrong.
_SETTINGS = {"multigrid": (math.inf, 20), "two_level": (2, 500), "jacobi": (1, 5000)}
METHODS = tuple(_SETTINGS)
_LEAST_FILL = wp.constant(1e-12)  # a voxel with less is empty, which keeps its row's inverse within float32


@wp.struct
class Voxels:
    """The phase field's cell-centred values, each (worlds, nx, ny, nz)."""

    damage: wp.array4d[float]
    history: wp.array4d[float]  # H, J/m³, already thresholded
    fill: wp.array4d[float]  # the share that is material. An empty voxel takes no part.
    toughness: wp.array4d[float]  # Gc, J/m², above 0 wherever there is material


@wp.struct
class _Patch:
    corner: wp.array[wp.vec3i]
    due: wp.array[wp.bool]
    last_corner: wp.vec3i  # the highest that keeps the patch in the grid
    # The operator's axes are the patch's from shortest to longest, so that few cells pad its rows.
    plane_axis: wp.vec3i
    row_axis: wp.vec3i
    cell_axis: wp.vec3i
    row_length: int
    coupling: wp.array[wp.vec3]  # by world: ℓ/Δx² on the operator's axes, 1/m
    length: float
    damping: float


@wp.func
def _first_voxel(patch: _Patch, world: int, place: wp.vec3i) -> wp.vec3i:
    """Return the voxel of the first cell of the pack at this place."""
    offset = place[0] * patch.plane_axis + place[1] * patch.row_axis + (PACK * place[2]) * patch.cell_axis
    return patch.corner[world] + offset


@wp.func
def _harmonic_mean(first: wp.vec4, second: wp.vec4) -> wp.vec4:
    return 2.0 * wp.cw_mul(first, wp.cw_div(second, first + second + wp.vec4(1e-30)))


@wp.kernel
def _place(patch: _Patch, any_due: wp.array[int]) -> None:
    world = wp.tid()
    if patch.due[world]:
        patch.corner[world] = wp.max(wp.min(patch.corner[world], patch.last_corner), wp.vec3i())
        wp.atomic_max(any_due, 0, 1)


@wp.kernel
def _gather(
    patch: _Patch, voxels: Voxels, matrix: Operator, iteration: Iteration, conductivity: wp.array2d[wp.vec4]
) -> None:
    world, lane = wp.tid()
    if not patch.due[world]:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        place = place_of(matrix, pack)
        first = _first_voxel(patch, world, place)
        fill, damage, history, toughness = wp.vec4(), wp.vec4(), wp.vec4(), wp.vec4()
        for cell in range(PACK):
            at = first + cell * patch.cell_axis
            if PACK * place[2] + cell < patch.row_length and voxels.fill[world, at[0], at[1], at[2]] > _LEAST_FILL:
                fill[cell] = voxels.fill[world, at[0], at[1], at[2]]
                damage[cell] = voxels.damage[world, at[0], at[1], at[2]]
                history[cell] = voxels.history[world, at[0], at[1], at[2]]
                toughness[cell] = voxels.toughness[world, at[0], at[1], at[2]]
        matrix.screening[world, pack] = wp.cw_mul(
            fill, wp.vec4(patch.damping) + toughness / patch.length + 2.0 * history
        )
        conductivity[world, pack] = wp.cw_mul(fill, toughness)
        iteration.solution[world, pack] = damage
        iteration.residual[world, pack] = wp.cw_mul(fill, patch.damping * damage + 2.0 * history)


@wp.kernel
def _connect(patch: _Patch, matrix: Operator, conductivity: wp.array2d[wp.vec4]) -> None:
    world, lane = wp.tid()
    if not patch.due[world]:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        place = place_of(matrix, pack)
        here = conductivity[world, pack]
        next_plane = conductivity[world, pack + matrix.begin]
        next_row = wp.where(place[1] + 1 < matrix.shape[1], conductivity[world, pack + matrix.shape[2]], wp.vec4())
        beyond = wp.where(place[2] + 1 < matrix.shape[2], conductivity[world, pack + 1][0], 0.0)
        next_cell = wp.vec4(here[1], here[2], here[3], beyond)
        matrix.to_next_plane[world, pack] = patch.coupling[world][0] * _harmonic_mean(here, next_plane)
        matrix.to_next_row[world, pack] = patch.coupling[world][1] * _harmonic_mean(here, next_row)
        matrix.to_next_cell[world, pack] = patch.coupling[world][2] * _harmonic_mean(here, next_cell)


@wp.kernel
def _scatter(patch: _Patch, voxels: Voxels, matrix: Operator, iteration: Iteration) -> None:
    world, lane = wp.tid()
    if not patch.due[world] or iteration.count[world] == 0:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        first = _first_voxel(patch, world, place_of(matrix, pack))
        screening = matrix.screening[world, pack]
        solution = iteration.solution[world, pack]
        for cell in range(PACK):
            at = first + cell * patch.cell_axis
            if screening[cell] > 0.0 and solution[cell] > voxels.damage[world, at[0], at[1], at[2]]:
                voxels.damage[world, at[0], at[1], at[2]] = wp.min(solution[cell], 1.0)


class PatchSolver:
    """Advances the damage inside one patch of each world that is due. Damage never falls, and never passes 1.

    The caller writes `corner`, the patch's lowest voxel, and `due`. A solve moves the corner of a due world so that
    the patch lies in the grid, and leaves its `iterations` and its `residual`, |r|/|b|. All four are (worlds,).
    """

    def __init__(
        self,
        voxels: Voxels,
        *,
        shape: Sequence[int],
        cell_size: ArrayLike,
        length: float,
        damping: float = 0.0,
        method: str = "multigrid",
    ) -> None:
        """Allocate a patch whose `shape`, in voxels, is clipped to the grid.

        `cell_size` is a voxel's three sides in m, for all worlds or for each. `length` is ℓ in m, and `damping` is
        η/Δt in J/m³.
        """
        require_choice("the phase field's method", method, METHODS)
        require_positive("the phase field's length", length)
        require_within("the phase field's damping", damping, 0, 1e20)
        worlds, *grid = voxels.damage.shape
        sizes = np.broadcast_to(cell_size, (worlds, 3))
        require_positive("each side of the phase field's patch", min(shape))
        require_positive("each side of the phase field's voxels", sizes.min())
        self.shape = tuple(int(min(size, most)) for size, most in zip(shape, grid, strict=True))
        self.corner = wp.zeros(worlds, dtype=wp.vec3i)
        self.due = wp.zeros(worlds, dtype=wp.bool)

        axes = sorted(range(3), key=lambda axis: self.shape[axis])
        planes, rows, row_length = (self.shape[axis] for axis in axes)
        self._patch = patch = _Patch()
        patch.corner, patch.due = self.corner, self.due
        patch.last_corner = wp.vec3i(*grid) - wp.vec3i(*self.shape)
        patch.plane_axis, patch.row_axis, patch.cell_axis = (wp.vec3i(*(int(a == b) for b in range(3))) for a in axes)
        patch.coupling = wp.array(length / sizes[:, axes] ** 2, dtype=wp.vec3)
        patch.row_length, patch.length, patch.damping = row_length, length, damping

        depth, most_iterations = _SETTINGS[method]
        self._voxels, self._any_due = voxels, wp.zeros(1, dtype=int)
        self._matrix = allocate_operator(worlds, (planes, rows, math.ceil(row_length / PACK)))
        self._system = ConjugateGradients(
            self._matrix, depth=depth, tolerance=TOLERANCE, most_iterations=most_iterations
        )
        self.iterations = self._system.iteration.count
        self.residual = self._system.iteration.relative_residual

    def solve(self) -> None:
        """Launch a solve in the worlds that are due. In a captured graph, its branch and loop run without the host."""
        self._any_due.zero_()
        wp.launch(_place, len(self.due), [self._patch, self._any_due])
        wp.capture_if(self._any_due, self._solve_due_worlds)

    def _solve_due_worlds(self) -> None:
        patch, matrix, iteration = self._patch, self._matrix, self._system.iteration
        conductivity = iteration.response  # free until the first iteration
        wp.launch(_gather, threads(matrix), [patch, self._voxels, matrix, iteration, conductivity])
        wp.launch(_connect, threads(matrix), [patch, matrix, conductivity])
        self._system.solve(self.due)
        wp.launch(_scatter, threads(matrix), [patch, self._voxels, matrix, iteration])
