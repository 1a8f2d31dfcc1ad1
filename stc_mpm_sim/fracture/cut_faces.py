"""Decide, at each node of a shared block, which sheets move as one.

Sheets of different pieces never do. Sheets of one piece do unless a cut that has them on opposite sides has
reached the node. As the edge goes on, the tie between the two sides is released gradually: parting a whole
layer of nodes at once would put a sawtooth of the grid's pitch on the knife's force.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.fracture.blade import cut_bit, live_bit, passed_share, place_on_blade
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.mpm.field_contact import face_gap
from stc_mpm_sim.mpm.grid import BLOCK_NODES, MEETINGS, NONE, PAGES, Grid, Meeting, Sheet, is_shared, node_coordinates
from stc_mpm_sim.mpm.grid_update import collect_tiles, join_leaders, lane_nodes, sheet_nodes
from stc_mpm_sim.mpm.model import GRID_FULL, Model, State, mass_of, stop_world
from stc_mpm_sim.mpm.stencil import lowest_node, scatter, spline_weights
from stc_mpm_sim.mpm.transfers import touch_planes

wp.set_module_options(KERNEL_OPTIONS)

# Shares of a node's mass that the edge has passed. Under the quadratic spline, these are the edge at the node and
# three quarters of a cell past it. Any release ahead of the edge would weaken stiff food on a coarse grid.
RELEASE_START = wp.constant(0.5)
RELEASE_END = wp.constant(0.93)

NEAR = wp.constant(0.5)  # cells; faces further apart than this are not listed for contact


@wp.func
def _page(sheet: Sheet, cut: int) -> int:
    """A sheet has one page of `Grid.passed` for each of its contested cuts."""
    return sheet.first_page + int(wp.bit_count(sheet.contested & (cut_bit(cut) - wp.uint64(1))))


@wp.kernel
def _prepare_sheets(state: State, grid: Grid) -> None:
    world, sheet = wp.tid()
    if grid.sheet_keys[world, sheet] == wp.int64(0):
        return
    own = grid.sheets[world, sheet]
    if not is_shared(grid, world, own.block):
        return
    contested = wp.uint64(0)
    other = grid.first_sheet[world, own.block]
    while other != NONE:
        if grid.sheets[world, other].piece == own.piece:
            contested |= grid.sheets[world, other].sides ^ own.sides
        other = grid.next_sheet[world, other]
    link = grid.first_link[world, sheet]
    while link != NONE:
        grid.tile_shared[world, link >> 3] = True
        wp.atomic_or(grid.tile_cuts, world, link >> 3, contested)
        link = grid.next_link[world, link]

    pages = int(wp.bit_count(contested))
    first = wp.atomic_add(grid.used, world, PAGES, pages)
    grid.sheets[world, sheet].contested = contested
    grid.sheets[world, sheet].first_page = first
    if first + pages > grid.passed.shape[1]:
        stop_world(state, world, GRID_FULL)
        pages = 0
    for page in range(first, first + pages):
        for node in range(BLOCK_NODES):
            grid.passed[world, page, node] = wp.vec2()


@wp.func
def _scatter_passed(grid: Grid, world: int, tile: int, at: wp.vec3, cut: int, marks: wp.vec2) -> None:
    """Straight to the sheets: one octant of the tile after another."""
    lowest = lowest_node(at)
    weights = spline_weights(at - wp.vec3(lowest))
    for x in range(lowest[0] >> 2, ((lowest[0] + 2) >> 2) + 1):
        for y in range(lowest[1] >> 2, ((lowest[1] + 2) >> 2) + 1):
            for z in range(lowest[2] >> 2, ((lowest[2] + 2) >> 2) + 1):
                sheet = grid.sheets[world, grid.link_sheet[world, 8 * tile + 4 * x + 2 * y + z]]
                if sheet.contested & cut_bit(cut) == wp.uint64(0):
                    continue
                page = _page(sheet, cut)
                start = lowest - wp.vec3i(x, y, z) * 4
                for i in range(wp.max(start[0], 0), wp.min(start[0] + 3, 4)):
                    for j in range(wp.max(start[1], 0), wp.min(start[1] + 3, 4)):
                        line = marks * (weights[i - start[0], 0] * weights[j - start[1], 1])
                        for k in range(wp.max(start[2], 0), wp.min(start[2] + 3, 4)):
                            wp.atomic_add(grid.passed, world, page, 16 * i + 4 * j + k, line * weights[k - start[2], 2])


@wp.kernel
def _scatter_moments(model: Model, state: State, grid: Grid, edges: Edges) -> None:
    """Borrows the tiles, which are empty until the first substep."""
    world, particle = wp.tid()
    tile = grid.tile[world, particle]
    if tile == NONE or state.fault[world] != 0 or not grid.tile_shared[world, tile]:
        return
    at = grid.anchor[world, particle]
    mass = mass_of(model, world, particle)
    touch_planes(grid, world, tile, at)
    scatter(grid.momentum, world, tile, at, wp.vec3(), wp.diag(wp.vec3(-mass)), mass)

    todo = grid.tile_cuts[world, tile]
    while todo != wp.uint64(0):
        cut = lowest_bit(todo)
        marks = wp.vec2(passed_share(state, world, cut, particle), 0.0)
        if marks[0] > 0.0:
            for index in range(state.strokes.shape[1]):
                if live_bit(state.strokes[world, index]) == cut_bit(cut):
                    marks[1] = edges.gained[world, index, particle]
            _scatter_passed(grid, world, tile, at, cut, marks * mass)
        todo = without_lowest_bit(todo)


@wp.func
def _is_at(grid: Grid, world: int, sheet: int, node: int) -> bool:
    return grid.reached[world, sheet] & (wp.uint64(1) << wp.uint64(node)) != wp.uint64(0)


@wp.func
def _slack(model: Model, world: int, body: int, release: float, progress: float) -> float:
    """The share of their relative velocity that two tied fields keep in each substep.

    The tie is a dashpot that flows only as the edge advances, by `progress` per binning. Scaled by the node's
    own elastic stiffness, that sheds the tie's force evenly as `release` goes from 0 to 1.
    """
    material = model.materials[world, body]
    crossing = model.cell_size * model.cell_size * material.density / material.shear  # s², of a shear wave
    relaxation = crossing * progress / (model.interval * (1.0 - release))
    return relaxation / (relaxation + model.substep)


@wp.func
def _release(model: Model, grid: Grid, world: int, own: Sheet, node: int) -> tuple[wp.uint64, wp.uint64, float]:
    """The cuts that part a piece at a node; those of them that have run right through; and the others' slack."""
    parting = wp.uint64(0)
    severed = wp.uint64(0)
    slack = float(0.0)
    todo = wp.uint64(own.contested)
    while todo != wp.uint64(0):
        cut = lowest_bit(todo)
        mass = float(1.0e-30)
        marks = wp.vec2()
        sheet = grid.first_sheet[world, own.block]
        while sheet != NONE:
            if grid.sheets[world, sheet].piece == own.piece and _is_at(grid, world, sheet, node):
                marks += grid.passed[world, _page(grid.sheets[world, sheet], cut), node]
                mass += grid.moment[world, sheet, node][3]
            sheet = grid.next_sheet[world, sheet]
        release = (marks[0] / mass - RELEASE_START) / (RELEASE_END - RELEASE_START)
        progress = marks[1] / mass / (RELEASE_END - RELEASE_START)
        if release >= 1.0:
            parting |= cut_bit(cut)
            severed |= cut_bit(cut)
        elif release > 0.0 and progress > 0.0:
            parting |= cut_bit(cut)
            slack = wp.max(slack, _slack(model, world, own.body, release, progress))
        todo = without_lowest_bit(todo)
    return parting, severed, slack


@wp.func
def _covering_blades(model: Model, state: State, grid: Grid, world: int, block: int, node: int) -> wp.uint32:
    """The blades that are between their cut's faces at a node, so that the faces press on them instead."""
    position = model.origin + wp.vec3d(node_coordinates(grid, world, block, node)) * wp.float64(model.cell_size)
    covering = wp.uint32(0)
    for index in range(state.strokes.shape[1]):
        if state.strokes[world, index].live:
            blade = model.blades[world, index]
            rigid = state.rigids[world, blade.rigid]
            point = wp.quat_rotate_inv(rigid.rotation, wp.vec3(position - rigid.position)) - blade.offset
            if wp.abs(point[1]) < 2.0 * model.cell_size:
                place = place_on_blade(model, blade, point)
                if place.depth > -2.0 * model.cell_size and place.above < 0.0:
                    covering |= wp.uint32(1) << wp.uint32(index)
    return covering


@wp.func
def _blade_sides(state: State, world: int, sides: wp.uint64) -> wp.uint32:
    """Bit b: on the + side of blade b's cut."""
    plus = wp.uint32(0)
    for index in range(state.strokes.shape[1]):
        if sides & live_bit(state.strokes[world, index]) != wp.uint64(0):
            plus |= wp.uint32(1) << wp.uint32(index)
    return plus


@wp.func
def _first_alike(grid: Grid, world: int, sheet: int, node: int, parting: wp.uint64) -> int:
    """The first sheet of this one's piece at a node that none of these cuts parts from it."""
    own = grid.sheets[world, sheet]
    found = wp.where(own.contested & ~parting == wp.uint64(0), sheet, grid.first_sheet[world, own.block])
    while found != sheet:
        other = grid.sheets[world, found]
        if (
            other.piece == own.piece
            and (other.sides ^ own.sides) & parting == wp.uint64(0)
            and _is_at(grid, world, found, node)
        ):
            break
        found = grid.next_sheet[world, found]
    return found


@wp.func
def _add_meeting(state: State, grid: Grid, world: int, block: int, node: int, meeting: Meeting) -> None:
    index = wp.atomic_add(grid.used, world, MEETINGS, 1)
    if index >= grid.meetings.shape[1]:
        stop_world(state, world, GRID_FULL)
        return
    grid.meetings[world, index] = meeting
    grid.meetings[world, index].next = grid.first_meeting[world, block, node]
    grid.first_meeting[world, block, node] = index


@wp.func
def _join_at_node(model: Model, state: State, grid: Grid, world: int, block: int, node: int) -> None:
    """A sheet follows the first sheet that it moves with, and is tied to the first that it is not severed from."""
    covering = _covering_blades(model, state, grid, world, block, node)
    piece = int(NONE)
    parting, severed, slack = wp.uint64(0), wp.uint64(0), float(0.0)
    sheet = grid.first_sheet[world, block]
    while sheet != NONE:
        if _is_at(grid, world, sheet, node):
            own = grid.sheets[world, sheet]
            if own.piece != piece:
                parting, severed, slack = _release(model, grid, world, own, node)
                piece = own.piece
            leader = _first_alike(grid, world, sheet, node, parting)
            holder = _first_alike(grid, world, sheet, node, severed)
            grid.leader[world, sheet, node] = leader
            grid.holder[world, sheet, node] = holder
            if leader == sheet and holder != sheet:
                _add_meeting(state, grid, world, block, node, Meeting(NONE, holder, sheet, wp.vec3(), slack))
            plus = _blade_sides(state, world, own.sides)
            beside = wp.vec2ui(covering & plus, covering & ~plus)
            if leader != sheet:
                beside = beside & grid.beside[world, leader, node]
            grid.beside[world, leader, node] = beside
        sheet = grid.next_sheet[world, sheet]


@wp.func
def _is_field(grid: Grid, world: int, sheet: int, node: int) -> bool:
    if not _is_at(grid, world, sheet, node):
        return False
    return grid.leader[world, sheet, node] == sheet and grid.moment[world, sheet, node][3] > 1.0e-30


@wp.func
def _list_if_near(model: Model, state: State, grid: Grid, world: int, block: int, node: int, a: int, b: int) -> None:
    """Faces may close their gap before the next binning measures it again."""
    moment_a = grid.moment[world, a, node]
    moment_b = grid.moment[world, b, node]
    apart = moment_b / moment_b[3] - moment_a / moment_a[3]
    beside_a = grid.beside[world, a, node]
    beside_b = grid.beside[world, b, node]
    blade_between = (beside_a[0] & beside_b[1]) | (beside_a[1] & beside_b[0]) != wp.uint32(0)
    if blade_between or grid.holder[world, a, node] == grid.holder[world, b, node] or wp.length_sq(apart) < 1.0e-12:
        return
    gap = face_gap(wp.length(apart), moment_a[3], moment_b[3])
    if gap < NEAR:
        normal = wp.normalize(wp.vec3(apart[0], apart[1], apart[2]))
        give = wp.max(gap, 0.0) * model.cell_size / model.interval
        _add_meeting(state, grid, world, block, node, Meeting(NONE, a, b, normal, give))


@wp.kernel
def _find_reached(grid: Grid) -> None:
    world, sheet = wp.tid()
    if grid.sheet_keys[world, sheet] != wp.int64(0):
        grid.reached[world, sheet] = sheet_nodes(grid, world, sheet)


@wp.kernel
def _join_sheets(model: Model, state: State, grid: Grid) -> None:
    """A sheet that reaches a node only after the binning is a free field there, with tiny weights."""
    world, block, lane = wp.tid()
    first = grid.first_sheet[world, block]
    if first == NONE:
        return
    own = lane_nodes(model, lane)
    nodes = wp.uint64(0)
    sheet = int(first)
    while sheet != NONE:  # collecting also empties the tiles, so every block does it
        collect_tiles(grid, world, sheet, own & grid.reached[world, sheet], grid.moment)
        nodes |= own & grid.reached[world, sheet]
        sheet = grid.next_sheet[world, sheet]
    if not is_shared(grid, world, block):
        return

    todo = wp.uint64(nodes)
    while todo != wp.uint64(0):
        grid.first_meeting[world, block, lowest_bit(todo)] = NONE
        _join_at_node(model, state, grid, world, block, lowest_bit(todo))
        todo = without_lowest_bit(todo)
    sheet = first
    while sheet != NONE:
        join_leaders(grid, world, sheet, own & grid.reached[world, sheet], grid.moment)
        sheet = grid.next_sheet[world, sheet]

    a = int(first)
    while a != NONE:
        b = wp.where(own & grid.reached[world, a] == wp.uint64(0), NONE, grid.next_sheet[world, a])
        while b != NONE:
            todo = own & grid.reached[world, a] & grid.reached[world, b]
            while todo != wp.uint64(0):
                node = lowest_bit(todo)
                if _is_field(grid, world, a, node) and _is_field(grid, world, b, node):
                    _list_if_near(model, state, grid, world, block, node, a, b)
                todo = without_lowest_bit(todo)
            b = grid.next_sheet[world, b]
        a = grid.next_sheet[world, a]


def find_cut_faces(model: Model, state: State, grid: Grid, edges: Edges) -> None:
    wp.launch(_prepare_sheets, grid.sheet_keys.shape, [state, grid])
    wp.launch(_scatter_moments, grid.tile.shape, [model, state, grid, edges])
    wp.launch(_find_reached, grid.sheet_keys.shape, [grid])
    wp.launch(_join_sheets, (*grid.block_keys.shape, model.lanes), [model, state, grid])
