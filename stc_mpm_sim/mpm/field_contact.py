"""Frictional contact between the velocity fields at one node: cut faces, and separate bodies."""

import warp as wp

from stc_mpm_sim.mpm.grid import NONE, Grid, node_coordinates
from stc_mpm_sim.mpm.model import Model


@wp.func
def is_clamped(model: Model, grid: Grid, world: int, block: int, sheet: int, node: int) -> bool:
    layer = model.bodies[world, grid.sheets[world, sheet].body].clamped_layer
    return node_coordinates(grid, world, block, node)[2] <= layer


@wp.func
def face_gap(separation: float, mass_a: float, mass_b: float) -> float:
    """The gap between two faces, from the distance between their centroids as a node sees them; in cells.

    Fields share nodes from three cells apart, so sharing a node is not touching. Under the quadratic spline,
    two half-spaces that touch have centroids 0.84 cells apart on a node in their plane, and further on a node
    to one side, which shows in the balance of their masses. A gap adds 0.6 of itself.
    """
    total = mass_a + mass_b
    balance = 4.0 * (mass_a / total) * (mass_b / total)
    return (separation - 0.84 + 0.14 * wp.log(balance)) / 0.6


@wp.func
def _contact_change(model: Model, moment_a: wp.vec4, moment_b: wp.vec4, relative: wp.vec4) -> wp.vec4:
    """How contact changes b's velocity relative to a. Vectors here have a zero last component."""
    if wp.min(moment_a[3], moment_b[3]) <= 1.0e-30:
        return wp.vec4()
    apart = moment_b / moment_b[3] - moment_a / moment_a[3]
    normal = wp.normalize(apart)
    opening = wp.dot(relative, normal)
    if opening >= 0.0:
        return wp.vec4()
    # The faces may close their gap before the next binning measures it again.
    gap = wp.max(face_gap(wp.length(apart), moment_a[3], moment_b[3]), 0.0) * model.cell_size
    push = wp.max(-opening - gap / model.interval, 0.0)
    sliding = relative - normal * opening
    return normal * push - wp.normalize(sliding) * wp.min(wp.length(sliding), model.face_friction * push)


@wp.func
def _meet(model: Model, grid: Grid, world: int, block: int, node: int, a: int, b: int) -> None:
    field_a = grid.field[world, a, node]
    field_b = grid.field[world, b, node]
    moment_a = grid.moment[world, a, node]
    moment_b = grid.moment[world, b, node]
    if moment_a[3] + moment_b[3] == 0.0:  # reached since the binning, so the weights are tiny
        return
    relative = field_b - field_a
    relative[3] = 0.0
    tie_a = grid.ties[world, a, node]
    tie_b = grid.ties[world, b, node]
    between = grid.sheets[world, a].sides ^ grid.sheets[world, b].sides
    change = wp.vec4()
    if grid.sheets[world, a].piece == grid.sheets[world, b].piece and between & tie_b.severed == wp.uint64(0):
        change = relative * (tie_b.slack - 1.0)
    elif (tie_a.plus_of & tie_b.minus_of) | (tie_a.minus_of & tie_b.plus_of) == wp.uint32(0):
        change = _contact_change(model, moment_a, moment_b, relative)
    if wp.length_sq(change) == 0.0:
        return
    yield_a = wp.where(is_clamped(model, grid, world, block, a, node), 0.0, field_b[3])
    yield_b = wp.where(is_clamped(model, grid, world, block, b, node), 0.0, field_a[3])
    if yield_a + yield_b > 0.0:
        grid.field[world, a, node] = field_a - change * (yield_a / (yield_a + yield_b))
        grid.field[world, b, node] = field_b + change * (yield_b / (yield_a + yield_b))


@wp.func
def _is_field(grid: Grid, world: int, sheet: int, node: int) -> bool:
    return grid.field[world, sheet, node][3] > 1.0e-30 and grid.leader[world, sheet, node] == sheet


@wp.func
def resolve_fields(model: Model, grid: Grid, world: int, block: int, node: int) -> None:
    a = grid.first_sheet[world, block]
    while a != NONE:
        b = wp.where(_is_field(grid, world, a, node), grid.next_sheet[world, a], NONE)
        while b != NONE:
            if _is_field(grid, world, b, node):
                _meet(model, grid, world, block, node, a, b)
            b = grid.next_sheet[world, b]
        a = grid.next_sheet[world, a]
