"""Decide, at each node of a shared block, which field blocks move as one.

Field blocks of different pieces never do. Those of one piece do unless the cuts that have them on opposite sides have
reached the node. As the edge goes on, the tie between the two sides is released gradually: parting a whole
layer of nodes at once would put a sawtooth of the grid's pitch on the knife's force.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.core.frame import seen_by
from stc_mpm_sim.core.grid import BLOCKS, NONE, PAIRS, FieldPair, Grid, in_use, is_shared, node_coordinates, take
from stc_mpm_sim.core.model import AWAKE, GRID_FULL, Model, State, sleep_stage, stop_world
from stc_mpm_sim.fracture.blade import live_bit, place_on_blade
from stc_mpm_sim.mpm.grid.face_normals import patch_weight
from stc_mpm_sim.mpm.grid.field_contact import face_gap, filled_share, thin_face_gap
from stc_mpm_sim.mpm.grid.node_weights import page_of, union_page
from stc_mpm_sim.mpm.grid.update import join_leaders, lane_nodes

wp.set_module_options(KERNEL_OPTIONS)

# Shares of a field's mass at a node that the edge has passed. Under the quadratic spline, these are the edge at the
# node and three quarters of a cell past it. Any release ahead of the edge would weaken stiff food on a coarse grid.
RELEASE_START = wp.constant(0.5)
RELEASE_END = wp.constant(0.93)

THIN = wp.constant(-0.1)  # the trace of a thinness, under which a field is no half-space
FAINT = wp.constant(
    2.0e-3
)  # of a node's space. In a pile of slices most pairs have a field that fills less, to no effect
NEAR = wp.constant(0.5)  # cells; faces further apart than this are not listed for contact


@wp.func
def _is_at(grid: Grid, field_block: int, node: int) -> bool:
    return grid.reached[field_block] & (wp.uint64(1) << wp.uint64(node)) != wp.uint64(0)


@wp.func
def _slack(model: Model, world: int, body: int, release: float, progress: float) -> float:
    """Return the share of their relative velocity that two tied fields keep in each substep.

    The tie is a dashpot that flows only as the edge advances, by `progress` per binning. Scaled by the node's own
    elastic stiffness, that sheds the tie's force evenly as `release` goes from 0 to 1.
    """
    material = model.materials[world, body]
    crossing = model.cell_size * model.cell_size * material.density / material.shear  # s², of a shear wave
    relaxation = crossing * progress / (model.interval * (1.0 - release))
    return relaxation / (relaxation + model.substep)


@wp.func
def _passed_between(grid: Grid, field_block: int, node: int, between: wp.uint64) -> wp.vec2:
    """Return the share of a field's mass at a node that these cuts have passed: ever, and at this binning."""
    own = grid.field_blocks[field_block]
    marks = wp.vec2()
    todo = wp.uint64(between)
    while todo != wp.uint64(0):
        marks += grid.passed[page_of(own, lowest_bit(todo)), node]
        todo = without_lowest_bit(todo)
    # Cuts add up where they continue each other, and not where they overlap.
    if without_lowest_bit(between) != wp.uint64(0):
        marks[0] = wp.min(marks[0], grid.passed[union_page(own), node][0])
    return marks / wp.max(grid.moment[field_block, node][3], 1.0e-30)


@wp.func
def _release(grid: Grid, a: int, b: int, node: int) -> wp.vec2:
    """Return how far two fields of a piece are released at a node, from 0 to 1, and by how much more than before.

    One of them being cut clear is enough: around a cut-off corner, the material outside is mostly uncut.
    """
    between = grid.field_blocks[a].sides ^ grid.field_blocks[b].sides
    marks = _passed_between(grid, a, node, between)
    others = _passed_between(grid, b, node, between)
    if others[0] > marks[0]:
        marks = others
    return (marks - wp.vec2(RELEASE_START, 0.0)) / (RELEASE_END - RELEASE_START)


@wp.func
def _covering_blades(
    model: Model, state: State, grid: Grid, world: int, block: int, node: int, ahead: float
) -> wp.uint32:
    """Return a mask of the blades that lie between their cut's faces at a node, or are so many cells from it."""
    position = model.origin + wp.vec3d(node_coordinates(grid, block, node)) * wp.float64(model.cell_size)
    covering = wp.uint32(0)
    for index in range(state.strokes.shape[1]):
        if state.strokes[world, index].live and not model.blades[world, index].is_wire:
            blade = model.blades[world, index]
            rigid = state.rigids[world, blade.rigid]
            point = seen_by(rigid, position) - blade.offset
            if wp.abs(point[1]) < 2.0 * model.cell_size:
                place = place_on_blade(model, blade, point)
                if place.depth > -ahead * model.cell_size and place.above < 0.0:
                    covering |= wp.uint32(1) << wp.uint32(index)
    return covering


@wp.func
def _blade_sides(state: State, world: int, sides: wp.uint64) -> wp.uint32:
    """Return a mask whose bit b is set if `sides` is on the + side of blade b's cut."""
    plus = wp.uint32(0)
    for index in range(state.strokes.shape[1]):
        if sides & live_bit(state.strokes[world, index]) != wp.uint64(0):
            plus |= wp.uint32(1) << wp.uint32(index)
    return plus


@wp.func
def _merge(grid: Grid, node: int, a: int, b: int, groups: wp.array2d[int]) -> None:
    """Put the groups of two field blocks under the first field block of either."""
    old_a = groups[a, node]
    old_b = groups[b, node]
    head = int(NONE)
    field_block = wp.where(old_a == old_b, NONE, grid.first_field_block[grid.field_blocks[a].block])
    while field_block != NONE:
        if _is_at(grid, field_block, node) and (
            groups[field_block, node] == old_a or groups[field_block, node] == old_b
        ):
            head = wp.where(head == NONE, field_block, head)
            groups[field_block, node] = head
        field_block = grid.next_field_block[field_block]


@wp.func
def _add_pair(state: State, grid: Grid, world: int, block: int, node: int, pair: FieldPair) -> None:
    index = take(grid, world, PAIRS, 1)[0]
    if index == NONE:
        stop_world(state, world, GRID_FULL)
        return
    grid.pairs[index] = pair
    grid.pairs[index].next = grid.first_pair[block, node]
    grid.first_pair[block, node] = index


@wp.func
def _join_pair(model: Model, state: State, grid: Grid, world: int, block: int, node: int, a: int, b: int) -> None:
    if grid.leader[a, node] == grid.leader[b, node]:
        return
    release = _release(grid, a, b, node)
    if release[0] >= 1.0:
        return
    _merge(grid, node, a, b, grid.tie_group)
    if release[0] > 0.0 and release[1] > 0.0:
        slack = _slack(model, world, grid.field_blocks[a].body, release[0], release[1])
        _add_pair(state, grid, world, block, node, FieldPair(NONE, a, b, wp.vec3(), slack, 0.0))
    else:
        _merge(grid, node, a, b, grid.leader)


@wp.func
def _finish_node(model: Model, state: State, grid: Grid, world: int, block: int, node: int) -> None:
    """Hand a node's leaders their followers' ties, and find which side of each blade they are on."""
    index = grid.first_pair[block, node]
    while index != NONE:
        tie = grid.pairs[index]
        grid.pairs[index].a = grid.leader[tie.a, node]
        grid.pairs[index].b = grid.leader[tie.b, node]
        index = tie.next
    covering = _covering_blades(model, state, grid, world, block, node, 2.0)
    field_block = grid.first_field_block[block]
    while field_block != NONE:
        if _is_at(grid, field_block, node):
            leader = grid.leader[field_block, node]
            plus = _blade_sides(state, world, grid.field_blocks[field_block].sides)
            beside = wp.vec2ui(covering & plus, covering & ~plus)
            if leader != field_block:
                beside = beside & grid.beside[leader, node]
            grid.beside[leader, node] = beside
        field_block = grid.next_field_block[field_block]


@wp.func
def _is_field(grid: Grid, field_block: int, node: int) -> bool:
    if not _is_at(grid, field_block, node):
        return False
    return grid.leader[field_block, node] == field_block and grid.moment[field_block, node][3] > 1.0e-30


@wp.func
def _thinness_at(grid: Grid, field_block: int, node: int) -> wp.mat33:
    """Ahead of the edge a slice is still one with the rest, and is not thin."""
    own = grid.field_blocks[field_block]
    other = wp.where(own.dividing_cuts == wp.uint64(0), NONE, grid.next_field_block[field_block])
    while other != NONE:  # a leader comes before its followers
        if _is_at(grid, other, node) and grid.leader[other, node] == field_block:
            return wp.mat33()
        other = grid.next_field_block[other]
    return grid.thinness[field_block]


@wp.func
def _list_if_near(model: Model, state: State, grid: Grid, world: int, block: int, node: int, a: int, b: int) -> None:
    """List two fields for contact at a node, if their faces could close their gap before the next binning."""
    thinness_a, thinness_b = _thinness_at(grid, a, node), _thinness_at(grid, b, node)
    is_thin = wp.trace(thinness_a) + wp.trace(thinness_b) < THIN
    shares = wp.vec2(filled_share(model, grid, world, a, node), filled_share(model, grid, world, b, node))
    if is_thin and wp.min(shares) < FAINT:
        return
    moment_a = grid.moment[a, node]
    moment_b = grid.moment[b, node]
    apart = moment_b / moment_b[3] - moment_a / moment_a[3]
    beside_a = grid.beside[a, node]
    beside_b = grid.beside[b, node]
    between = (beside_a[0] & beside_b[1]) | (beside_a[1] & beside_b[0])  # the blades that the faces press on instead
    if between != wp.uint32(0) and grid.field_blocks[a].piece != grid.field_blocks[b].piece:
        between &= _covering_blades(model, state, grid, world, block, node, 0.0)  # under an edge, two pieces meet
    # A wire has no wedge to hold its faces apart, so they would overlap as their tie is released.
    tied = grid.tie_group[a, node] == grid.tie_group[b, node] and state.swivels.shape[1] == 0
    if between != wp.uint32(0) or tied or wp.length_sq(apart) < 1.0e-12:
        return
    if is_thin:
        gap, normal = thin_face_gap(moment_a[0:3] / moment_a[3], moment_b[0:3] / moment_b[3], thinness_a, thinness_b)
    else:
        gap, normal = face_gap(wp.length(apart), moment_a[3], moment_b[3]), wp.normalize(apart[0:3])
    if gap < NEAR:
        give = wp.max(gap, 0.0) * model.cell_size / model.interval
        weight = patch_weight(shares)
        _add_pair(state, grid, world, block, node, FieldPair(NONE, a, b, normal, give, weight))


@wp.func
def _visit_pairs(model: Model, state: State, grid: Grid, world: int, block: int, own: wp.uint64, joining: bool) -> None:
    """Visit every two fields at every node that they share, to join those of a piece or else to list contacts."""
    a = grid.first_field_block[block]
    while a != NONE:
        b = wp.where(own & grid.reached[a] == wp.uint64(0), NONE, grid.next_field_block[a])
        while b != NONE:
            todo = own & grid.reached[a] & grid.reached[b]
            first, second = grid.field_blocks[a].piece, grid.field_blocks[b].piece
            asleep = wp.min(sleep_stage(model, state, world, first), sleep_stage(model, state, world, second)) != AWAKE
            if wp.where(joining, first != second, asleep):
                todo = wp.uint64(0)
            while todo != wp.uint64(0):
                node = lowest_bit(todo)
                if joining:
                    _join_pair(model, state, grid, world, block, node, a, b)
                elif _is_field(grid, a, node) and _is_field(grid, b, node):
                    _list_if_near(model, state, grid, world, block, node, a, b)
                todo = without_lowest_bit(todo)
            b = grid.next_field_block[b]
        a = grid.next_field_block[a]


@wp.func
def _join_block(model: Model, state: State, grid: Grid, world: int, block: int, own: wp.uint64) -> None:
    nodes = wp.uint64(0)
    field_block = grid.first_field_block[block]
    while field_block != NONE:
        todo = own & grid.reached[field_block]
        nodes |= todo
        while todo != wp.uint64(0):
            node = lowest_bit(todo)
            grid.leader[field_block, node] = field_block
            grid.tie_group[field_block, node] = field_block
            grid.first_pair[block, node] = NONE
            todo = without_lowest_bit(todo)
        field_block = grid.next_field_block[field_block]

    _visit_pairs(model, state, grid, world, block, own, True)
    while nodes != wp.uint64(0):
        _finish_node(model, state, grid, world, block, lowest_bit(nodes))
        nodes = without_lowest_bit(nodes)
    field_block = grid.first_field_block[block]
    while field_block != NONE:
        join_leaders(grid, field_block, own & grid.reached[field_block], grid.moment)
        field_block = grid.next_field_block[field_block]
    _visit_pairs(model, state, grid, world, block, own, False)


@wp.kernel
def join_field_blocks(model: Model, state: State, grid: Grid, stride: int) -> None:
    """Decide which fields move as one at each node of a shared block, which are tied, and which may touch.

    A field that reaches a node only after the binning is free there, with tiny weights.
    """
    first, lane = wp.tid()
    for index in range(first, in_use(grid, BLOCKS), stride):
        block = grid.block_order[index]
        world = grid.block_world[block]
        if state.fault[world] == 0 and is_shared(grid, block):
            _join_block(model, state, grid, world, block, lane_nodes(model, lane))
