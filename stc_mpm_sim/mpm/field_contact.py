"""Frictional contact between the velocity fields at one node: cut faces, and separate bodies."""

import warp as wp

from stc_mpm_sim.mpm.grid import NONE, Grid, node_coordinates, sheet_body, sheet_sides
from stc_mpm_sim.mpm.model import Model


@wp.func
def is_clamped(model: Model, grid: Grid, world: int, block: int, sheet: int, node: int) -> bool:
    layer = model.bodies[world, sheet_body(grid, world, sheet)].clamped_layer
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
def _collide(model: Model, grid: Grid, world: int, block: int, node: int, a: int, b: int) -> None:
    same_body = sheet_body(grid, world, a) == sheet_body(grid, world, b)
    between = sheet_sides(grid, world, a) ^ sheet_sides(grid, world, b)
    if same_body and between & grid.shielded[world, block, node] != wp.uint32(0):
        return
    field_a, field_b = grid.field[world, a, node], grid.field[world, b, node]
    moment_a, moment_b = grid.moment[world, a, node], grid.moment[world, b, node]
    if wp.min(wp.min(field_a[3], field_b[3]), wp.min(moment_a[3], moment_b[3])) <= 1.0e-30:
        return
    apart = moment_b / moment_b[3] - moment_a / moment_a[3]  # its last component is zero
    normal = wp.normalize(apart)
    relative = field_b - field_a
    relative[3] = 0.0
    opening = wp.dot(relative, normal)
    if opening >= 0.0:
        return
    # The faces may close their gap before the next binning measures it again.
    gap = wp.max(face_gap(wp.length(apart), moment_a[3], moment_b[3]), 0.0) * model.cell_size
    push = -opening - gap / model.interval
    if push <= 0.0:
        return
    sliding = relative - normal * opening
    change = normal * push - wp.normalize(sliding) * wp.min(wp.length(sliding), model.face_friction * push)
    yield_a = wp.where(is_clamped(model, grid, world, block, a, node), 0.0, field_b[3])
    yield_b = wp.where(is_clamped(model, grid, world, block, b, node), 0.0, field_a[3])
    grid.field[world, a, node] = field_a - change * (yield_a / (yield_a + yield_b))
    grid.field[world, b, node] = field_b + change * (yield_b / (yield_a + yield_b))


@wp.func
def resolve_fields(model: Model, grid: Grid, world: int, block: int, node: int) -> None:
    a = grid.first_sheet[world, block]
    while a != NONE:
        b = wp.where(grid.leader[world, a, node] == a, grid.next_sheet[world, a], NONE)
        while b != NONE:
            if grid.leader[world, b, node] == b:
                _collide(model, grid, world, block, node, a, b)
            b = grid.next_sheet[world, b]
        a = grid.next_sheet[world, a]
