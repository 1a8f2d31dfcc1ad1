"""The preconditioner: a symmetric V-cycle over cells merged two by two along each axis.

A coarse cell sums its children's residuals, and hands each of them its whole correction. Its screening is the sum
of theirs. Its conductances are the sums of those that cross its faces, halved since its neighbours are twice as far
away. So holes and jumps in the coefficients carry down the levels, and the cycle is always positive definite.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.phase_field.multigrid.operator import (
    PACK,
    Operator,
    allocate_field,
    allocate_operator,
    invert_diagonal,
    pack_at,
    place_of,
    product,
    threads,
)

wp.set_module_options(KERNEL_OPTIONS)

SWEEPS, COARSEST_SWEEPS = 3, 24
# The waves too short for the next level have eigenvalues of D⁻¹A from 1/3 to 2. Jacobi weights that are the inverse
# roots of that interval's Chebyshev polynomial leave 0.15 of them after three sweeps; the best one weight leaves 0.36.
_WEIGHTS = tuple(6 / (7 + 5 * math.cos(math.pi * (sweep + 0.5) / SWEEPS)) for sweep in range(SWEEPS))


@wp.func
def _children(fine: Operator) -> int:
    return wp.where(fine.shape[0] > 1, 8, 4)


@wp.func
def _child(place: wp.vec3i, child: int) -> wp.vec3i:
    """Return the place of one of the fine packs under a coarse one."""
    return 2 * place + wp.vec3i(child >> 2, (child >> 1) & 1, child & 1)


@wp.func
def _holds(matrix: Operator, place: wp.vec3i) -> bool:
    return place[0] < matrix.shape[0] and place[1] < matrix.shape[1] and place[2] < matrix.shape[2]


@wp.func
def _merged(values: wp.vec4, child: int) -> wp.vec4:
    """Sum a child's cells in pairs into its half of the coarse pack."""
    low, high = values[0] + values[1], values[2] + values[3]
    return wp.where((child & 1) == 0, wp.vec4(low, high, 0.0, 0.0), wp.vec4(0.0, 0.0, low, high))


@wp.func
def _spread(values: wp.vec4, child: int) -> wp.vec4:
    """Copy a child's half of the coarse pack to its four cells, which is the transpose of `_merged`."""
    low = wp.where((child & 1) == 0, values[0], values[2])
    high = wp.where((child & 1) == 0, values[1], values[3])
    return wp.vec4(low, low, high, high)


@wp.kernel
def _coarsen(active: wp.array[wp.bool], fine: Operator, coarse: Operator) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(coarse.begin + lane, coarse.end, coarse.lanes):
        place = place_of(coarse, pack)
        screening, to_plane, to_row, to_cell = wp.vec4(), wp.vec4(), wp.vec4(), wp.vec4()
        for child in range(_children(fine)):
            if _holds(fine, _child(place, child)):
                source = pack_at(fine, _child(place, child))
                screening += _merged(fine.screening[world, source], child)
                to_plane += _merged(fine.to_next_plane[world, source], child) * float(child >> 2)
                to_row += _merged(fine.to_next_row[world, source], child) * float((child >> 1) & 1)
                to_cell += _merged(wp.cw_mul(fine.to_next_cell[world, source], wp.vec4(0.0, 1.0, 0.0, 1.0)), child)
        coarse.screening[world, pack] = screening
        coarse.to_next_plane[world, pack] = 0.5 * to_plane
        coarse.to_next_row[world, pack] = 0.5 * to_row
        coarse.to_next_cell[world, pack] = 0.5 * to_cell


@wp.kernel
def _invert_diagonals(active: wp.array[wp.bool], matrix: Operator) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        invert_diagonal(matrix, world, pack)


@wp.kernel
def _sweep_from_zero(
    active: wp.array[wp.bool], matrix: Operator, load: wp.array2d[wp.vec4], weight: float, swept: wp.array2d[wp.vec4]
) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        swept[world, pack] = weight * wp.cw_mul(matrix.inverse_diagonal[world, pack], load[world, pack])


@wp.kernel
def _sweep(
    active: wp.array[wp.bool],
    matrix: Operator,
    load: wp.array2d[wp.vec4],
    weight: float,
    guess: wp.array2d[wp.vec4],
    swept: wp.array2d[wp.vec4],
) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        residual = load[world, pack] - product(matrix, guess, world, pack)
        swept[world, pack] = guess[world, pack] + weight * wp.cw_mul(matrix.inverse_diagonal[world, pack], residual)


@wp.kernel
def _restrict_residual(
    active: wp.array[wp.bool],
    fine: Operator,
    load: wp.array2d[wp.vec4],
    guess: wp.array2d[wp.vec4],
    coarse: Operator,
    coarse_load: wp.array2d[wp.vec4],
) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(coarse.begin + lane, coarse.end, coarse.lanes):
        place = place_of(coarse, pack)
        total = wp.vec4()
        for child in range(_children(fine)):
            if _holds(fine, _child(place, child)):
                source = pack_at(fine, _child(place, child))
                total += _merged(load[world, source] - product(fine, guess, world, source), child)
        coarse_load[world, pack] = total


@wp.kernel
def _add_correction(
    active: wp.array[wp.bool],
    coarse: Operator,
    correction: wp.array2d[wp.vec4],
    fine: Operator,
    guess: wp.array2d[wp.vec4],
) -> None:
    world, lane = wp.tid()
    if not active[world]:
        return
    for pack in range(coarse.begin + lane, coarse.end, coarse.lanes):
        place = place_of(coarse, pack)
        for child in range(_children(fine)):
            if _holds(fine, _child(place, child)):
                target = pack_at(fine, _child(place, child))
                guess[world, target] = guess[world, target] + _spread(correction[world, pack], child)


@dataclass
class _Level:
    matrix: Operator
    load: wp.array
    guess: wp.array
    spare: wp.array  # a sweep writes here, and then the two swap


class Cycle:
    """A V-cycle that approximates A⁻¹ `load` in the active worlds, on at most `depth` levels. One level is D⁻¹."""

    def __init__(self, matrix: Operator, load: wp.array, active: wp.array, *, depth: float) -> None:
        self._active, self._diagonal_only = active, depth == 1
        self._levels = [_Level(matrix, load, allocate_field(matrix), allocate_field(matrix))]
        while len(self._levels) < depth and max(matrix.shape[0], matrix.shape[1], PACK * matrix.shape[2]) > PACK:
            matrix = allocate_operator(len(active), tuple((size + 1) // 2 for size in matrix.shape))
            self._levels.append(_Level(matrix, *(allocate_field(matrix) for _ in range(3))))

    def prepare(self) -> None:
        """Rebuild the coarse operators, after the finest one's screening and conductances have changed."""
        for fine, coarse in pairwise(self._levels):
            self._launch(_coarsen, coarse, fine.matrix, coarse.matrix)
        for level in self._levels:
            self._launch(_invert_diagonals, level, level.matrix)

    def apply(self) -> wp.array:
        """Launch one cycle, and return the field that will hold its result."""
        finest = self._levels[0]
        if self._diagonal_only:
            self._launch(_sweep_from_zero, finest, finest.matrix, finest.load, 1.0, finest.guess)
            return finest.guess
        steps = list(pairwise(self._levels))
        for fine, coarse in steps:
            self._smooth_from_zero(fine, _WEIGHTS)
            self._launch(_restrict_residual, coarse, fine.matrix, fine.load, fine.guess, coarse.matrix, coarse.load)
        self._smooth_from_zero(self._levels[-1], _WEIGHTS * (COARSEST_SWEEPS // SWEEPS))
        for fine, coarse in reversed(steps):
            self._launch(_add_correction, coarse, coarse.matrix, coarse.guess, fine.matrix, fine.guess)
            self._smooth(fine, _WEIGHTS[::-1])
        return finest.guess

    def _smooth_from_zero(self, level: _Level, weights: tuple[float, ...]) -> None:
        self._launch(_sweep_from_zero, level, level.matrix, level.load, weights[0], level.guess)
        self._smooth(level, weights[1:])

    def _smooth(self, level: _Level, weights: tuple[float, ...]) -> None:
        for weight in weights:
            self._launch(_sweep, level, level.matrix, level.load, weight, level.guess, level.spare)
            level.guess, level.spare = level.spare, level.guess

    def _launch(self, kernel: wp.Kernel, over: _Level, *arguments: object) -> None:
        wp.launch(kernel, threads(over.matrix), [self._active, *arguments])
