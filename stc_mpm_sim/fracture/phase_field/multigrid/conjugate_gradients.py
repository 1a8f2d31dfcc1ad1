"""Preconditioned conjugate gradients, each world stopping by itself and without the host.

A world has converged when |r| ≤ tolerance × |b|, and the same holds with each row divided by its diagonal. The
second test is for systems in which a few huge rows make up |b|, and so would hide the error in all the others.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.phase_field.multigrid.cycle import Cycle
from stc_mpm_sim.fracture.phase_field.multigrid.operator import Operator, allocate_field, product, threads

wp.set_module_options(KERNEL_OPTIONS)

# Columns of `sums`. z is the preconditioned residual, p the direction, and S the inverse diagonal.
B_B, SB_SB, LAST_R_Z, R_Z, P_AP, R_R, SR_SR = (wp.constant(column) for column in range(7))


@wp.struct
class Iteration:
    """The vectors and sums of conjugate gradients, for each world."""

    # Fields. The caller writes the first two.
    solution: wp.array2d[wp.vec4]  # the first guess
    residual: wp.array2d[wp.vec4]  # the right-hand side, b
    direction: wp.array2d[wp.vec4]
    response: wp.array2d[wp.vec4]  # A p
    # By world
    sums: wp.array2d[wp.float64]
    active: wp.array[wp.bool]
    count: wp.array[int]
    relative_residual: wp.array[float]
    any_active: wp.array[int]  # (1,)


@wp.func
def _products(first: wp.vec4, second: wp.vec4) -> wp.vec4d:
    return wp.cw_mul(wp.vec4d(first), wp.vec4d(second))


@wp.func
def _squares(values: wp.vec4) -> wp.vec4d:
    return _products(values, values)


@wp.func
def _add_to_sum(iteration: Iteration, world: int, column: int, parts: wp.vec4d) -> None:
    wp.atomic_add(iteration.sums, world, column, (parts[0] + parts[1]) + (parts[2] + parts[3]))


@wp.func
def _ratio(iteration: Iteration, world: int, above: int, below: int) -> float:
    """Divide one column of `sums` by another, or return 0 where the lower one is 0."""
    if iteration.sums[world, below] == wp.float64(0.0):
        return 0.0
    return float(iteration.sums[world, above] / iteration.sums[world, below])


@wp.kernel
def _begin(iteration: Iteration, due: wp.array[wp.bool]) -> None:
    world = wp.tid()
    iteration.active[world] = due[world]
    for column in range(iteration.sums.shape[1]):
        iteration.sums[world, column] = wp.float64(0.0)
    if due[world]:
        iteration.count[world] = 0


@wp.kernel
def _find_residual(iteration: Iteration, matrix: Operator) -> None:
    world, lane = wp.tid()
    if not iteration.active[world]:
        return
    b_b, sb_sb, r_r, sr_sr = wp.vec4d(), wp.vec4d(), wp.vec4d(), wp.vec4d()
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        load = iteration.residual[world, pack]
        scale = matrix.inverse_diagonal[world, pack]
        residual = load - product(matrix, iteration.solution, world, pack)
        b_b += _squares(load)
        sb_sb += _squares(wp.cw_mul(scale, load))
        r_r += _squares(residual)
        sr_sr += _squares(wp.cw_mul(scale, residual))
        iteration.residual[world, pack] = residual
        iteration.direction[world, pack] = wp.vec4()
    _add_to_sum(iteration, world, B_B, b_b)
    _add_to_sum(iteration, world, SB_SB, sb_sb)
    _add_to_sum(iteration, world, R_R, r_r)
    _add_to_sum(iteration, world, SR_SR, sr_sr)


@wp.kernel
def _measure_preconditioned(iteration: Iteration, matrix: Operator, preconditioned: wp.array2d[wp.vec4]) -> None:
    world, lane = wp.tid()
    if not iteration.active[world]:
        return
    r_z = wp.vec4d()
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        r_z += _products(iteration.residual[world, pack], preconditioned[world, pack])
    _add_to_sum(iteration, world, R_Z, r_z)


@wp.kernel
def _turn(iteration: Iteration, matrix: Operator, preconditioned: wp.array2d[wp.vec4]) -> None:
    world, lane = wp.tid()
    if not iteration.active[world]:
        return
    kept = _ratio(iteration, world, R_Z, LAST_R_Z)
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        iteration.direction[world, pack] = preconditioned[world, pack] + kept * iteration.direction[world, pack]


@wp.kernel
def _respond(iteration: Iteration, matrix: Operator) -> None:
    world, lane = wp.tid()
    if not iteration.active[world]:
        return
    p_ap = wp.vec4d()
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        response = product(matrix, iteration.direction, world, pack)
        p_ap += _products(iteration.direction[world, pack], response)
        iteration.response[world, pack] = response
    _add_to_sum(iteration, world, P_AP, p_ap)


@wp.kernel
def _advance(iteration: Iteration, matrix: Operator) -> None:
    world, lane = wp.tid()
    if not iteration.active[world]:
        return
    step = _ratio(iteration, world, R_Z, P_AP)
    r_r, sr_sr = wp.vec4d(), wp.vec4d()
    for pack in range(matrix.begin + lane, matrix.end, matrix.lanes):
        residual = iteration.residual[world, pack] - step * iteration.response[world, pack]
        r_r += _squares(residual)
        sr_sr += _squares(wp.cw_mul(matrix.inverse_diagonal[world, pack], residual))
        iteration.residual[world, pack] = residual
        iteration.solution[world, pack] = iteration.solution[world, pack] + step * iteration.direction[world, pack]
    _add_to_sum(iteration, world, R_R, r_r)
    _add_to_sum(iteration, world, SR_SR, sr_sr)


@wp.kernel
def _judge(iteration: Iteration, done: int, tolerance: float, most_iterations: int) -> None:
    """Stop the worlds that have converged, after `done` more iterations. A residual that is not a number stops too."""
    world = wp.tid()
    if not iteration.active[world]:
        return
    plain = wp.sqrt(_ratio(iteration, world, R_R, B_B))
    scaled = wp.sqrt(_ratio(iteration, world, SR_SR, SB_SB))
    iteration.count[world] = iteration.count[world] + done
    iteration.relative_residual[world] = plain
    iteration.active[world] = (plain > tolerance or scaled > tolerance) and iteration.count[world] < most_iterations
    if iteration.active[world]:
        wp.atomic_max(iteration.any_active, 0, 1)
    iteration.sums[world, LAST_R_Z] = iteration.sums[world, R_Z]
    for column in range(R_Z, iteration.sums.shape[1]):
        iteration.sums[world, column] = wp.float64(0.0)


class ConjugateGradients:
    """A solver of A x = b, in place in `iteration`. Where b is zero it keeps the guess, and reports no residual."""

    def __init__(self, matrix: Operator, *, depth: float, tolerance: float, most_iterations: int) -> None:
        """Allocate the vectors, and a preconditioner of at most `depth` levels."""
        self._matrix, self._tolerance, self._most_iterations = matrix, tolerance, most_iterations
        self._worlds = worlds = matrix.screening.shape[0]
        self.iteration = iteration = Iteration()
        for name in ("solution", "residual", "direction", "response"):
            setattr(iteration, name, allocate_field(matrix))
        iteration.sums = wp.zeros((worlds, SR_SR + 1), dtype=wp.float64)
        iteration.active = wp.zeros(worlds, dtype=wp.bool)
        iteration.count = wp.zeros(worlds, dtype=int)
        iteration.relative_residual = wp.zeros(worlds, dtype=float)
        iteration.any_active = wp.zeros(1, dtype=int)
        self._cycle = Cycle(matrix, iteration.residual, iteration.active, depth=depth)

    def solve(self, due: wp.array) -> None:
        wp.launch(_begin, self._worlds, [self.iteration, due])
        self._cycle.prepare()
        self._launch(_find_residual)
        self._judge(done=0)
        wp.capture_while(self.iteration.any_active, self._iterate)

    def _iterate(self) -> None:
        preconditioned = self._cycle.apply()
        self._launch(_measure_preconditioned, preconditioned)
        self._launch(_turn, preconditioned)
        self._launch(_respond)
        self._launch(_advance)
        self._judge(done=1)

    def _judge(self, *, done: int) -> None:
        self.iteration.any_active.zero_()
        wp.launch(_judge, self._worlds, [self.iteration, done, self._tolerance, self._most_iterations])

    def _launch(self, kernel: wp.Kernel, *fields: wp.array) -> None:
        wp.launch(kernel, threads(self._matrix), [self.iteration, self._matrix, *fields])
