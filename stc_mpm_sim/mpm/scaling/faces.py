"""Contact between a free piece and another piece, by projected Gauss–Seidel over the nodes that they share.

An impulse at a node moves the whole of a free piece, so the nodes cannot be resolved apart as others are.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, lowest_bit, without_lowest_bit
from stc_mpm_sim.core.grid import BLOCKS, NONE, Grid, is_shared, node_coordinates
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.mpm.grid.field_contact import clamped_layers
from stc_mpm_sim.mpm.scaling.pieces import FaceContact, Scaling, free_piece_of, velocity_at, withheld_share

wp.set_module_options(KERNEL_OPTIONS)

SWEEPS = wp.constant(2)  # in a substep, each from the impulses of the last


@wp.func
def _take_pairs(model: Model, grid: Grid, scaling: Scaling, world: int, block: int, node: int) -> None:
    """Move a node's contacts that involve a free piece and another from its list to `scaling.faces`."""
    index, before = int(grid.first_pair[world, block, node]), int(NONE)
    while index != NONE:
        pair = grid.pairs[world, index]
        first, second = grid.field_blocks[world, pair.a].piece, grid.field_blocks[world, pair.b].piece
        pieces = wp.vec2i(free_piece_of(scaling, world, first), free_piece_of(scaling, world, second))
        if pieces[0] == pieces[1]:
            before = index
        else:
            if before == NONE:
                grid.first_pair[world, block, node] = pair.next
            else:
                grid.pairs[world, before].next = pair.next
            contact = FaceContact()
            contact.pair = index
            contact.node = node
            contact.pieces = pieces
            contact.place = wp.vec3(node_coordinates(grid, world, block, node)) * model.cell_size
            scaling.faces[world, wp.atomic_add(scaling.counts, world, 1, 1)] = contact
        index = pair.next


@wp.kernel
def list_faces(model: Model, state: State, grid: Grid, scaling: Scaling, stride: int) -> None:
    """Mark the blocks that hold a free piece, and take over its contacts there."""
    world, first = wp.tid()
    for index in range(first, wp.where(state.fault[world] == 0, grid.used[world, BLOCKS], 0), stride):
        block = grid.block_order[world, index]
        field_block, nodes, deferred = int(grid.first_field_block[world, block]), wp.uint64(0), bool(False)
        while field_block != NONE:
            if free_piece_of(scaling, world, grid.field_blocks[world, field_block].piece) != NONE:
                deferred = True
                nodes |= wp.where(is_shared(grid, world, block), grid.reached[world, field_block], wp.uint64(0))
            field_block = grid.next_field_block[world, field_block]
        scaling.deferred[world, block] = deferred
        while nodes != wp.uint64(0):
            _take_pairs(model, grid, scaling, world, block, lowest_bit(nodes))
            nodes = without_lowest_bit(nodes)


@wp.func
def _node_yield(model: Model, grid: Grid, world: int, field_block: int, node: int) -> float:
    mass, block = grid.field[world, field_block, node][3], grid.field_blocks[world, field_block].block
    return wp.where(node & 3 < clamped_layers(model, grid, world, block, field_block), 0.0, 1.0 / wp.max(mass, 1.0e-30))


@wp.func
def _rigid_mobility(scaling: Scaling, world: int, piece: int, place: wp.vec3) -> wp.mat33:
    if piece == NONE:
        return wp.mat33()
    mobility, arm = scaling.pieces[world, piece].mobility, wp.skew(place - scaling.pieces[world, piece].center)
    mixed = mobility[0:3, 3:6] * arm
    return mobility[0:3, 0:3] + mixed + wp.transpose(mixed) - arm * mobility[3:6, 3:6] * arm


@wp.func
def _velocity(model: Model, grid: Grid, scaling: Scaling, world: int, contact: FaceContact, side: int) -> wp.vec3:
    pair, piece = grid.pairs[world, contact.pair], contact.pieces[side]
    velocity = grid.field[world, wp.where(side == 0, pair.a, pair.b), contact.node][0:3]
    if piece != NONE:
        lever = contact.place - scaling.pieces[world, piece].center
        velocity += velocity_at(scaling.pieces[world, piece].change, lever) * withheld_share(model)
    return velocity


@wp.func
def _push_apart(grid: Grid, scaling: Scaling, world: int, contact: FaceContact, impulse: wp.vec3) -> None:
    pair = grid.pairs[world, contact.pair]
    for side in range(2):
        own, field_block, piece = (
            impulse * float(2 * side - 1),
            wp.where(side == 0, pair.a, pair.b),
            contact.pieces[side],
        )
        kick = wp.vec4(own[0], own[1], own[2], 0.0) * contact.yields[side]
        grid.field[world, field_block, contact.node] = grid.field[world, field_block, contact.node] + kick
        if piece != NONE:
            wrench = wp.spatial_vector(own, wp.cross(contact.place - scaling.pieces[world, piece].center, own))
            change = scaling.pieces[world, piece].mobility * wrench
            scaling.pieces[world, piece].change = scaling.pieces[world, piece].change + change


@wp.func
def _coulomb_impulse(contact: FaceContact, relative: wp.vec3, normal: wp.vec3, give: float, friction: float) -> wp.vec3:
    """Return the contact's whole impulse, once it is mended for this relative velocity."""
    pressed, pushed = wp.dot(contact.impulse, normal), contact.mobility * normal
    pressure = pressed - (wp.dot(relative, normal) + give) / wp.dot(pushed, normal)
    if not pressure > 0.0:
        return wp.vec3()
    sliding = relative + pushed * (pressure - pressed)
    sliding -= normal * wp.dot(sliding, normal)
    direction, shear = wp.normalize(sliding), contact.impulse - normal * pressed
    shear -= sliding / wp.max(wp.dot(direction, contact.mobility * direction), 1.0e-20)
    return normal * pressure + wp.normalize(shear) * wp.min(wp.length(shear), friction * pressure)


@wp.kernel
def resolve_faces(model: Model, state: State, grid: Grid, scaling: Scaling) -> None:
    world = wp.tid()
    count = wp.where(state.fault[world] == 0, scaling.counts[world, 1], 0)
    for index in range(count):
        contact = scaling.faces[world, index]
        pair = grid.pairs[world, contact.pair]
        contact.yields = wp.vec2(
            _node_yield(model, grid, world, pair.a, contact.node), _node_yield(model, grid, world, pair.b, contact.node)
        )
        contact.mobility = wp.mat33()  # it is found when it is needed, since most that are listed do not touch
        if wp.max(contact.yields) > 1.0e20:  # a field has left this node
            contact.impulse = wp.vec3()
        elif wp.length_sq(contact.impulse) > 0.0:
            _push_apart(grid, scaling, world, contact, contact.impulse)
        scaling.faces[world, index] = contact
    for visit in range(SWEEPS * count):
        contact = scaling.faces[world, visit % count]
        pair = grid.pairs[world, contact.pair]
        relative = _velocity(model, grid, scaling, world, contact, 1) - _velocity(
            model, grid, scaling, world, contact, 0
        )
        idle = wp.dot(relative, pair.normal) + pair.give >= 0.0 and wp.length_sq(contact.impulse) == 0.0
        if idle or wp.max(contact.yields) > 1.0e20:
            continue
        if contact.mobility[0, 0] == 0.0:
            rigid = _rigid_mobility(scaling, world, contact.pieces[0], contact.place)
            rigid += _rigid_mobility(scaling, world, contact.pieces[1], contact.place)
            nodes = wp.diag(wp.vec3(contact.yields[0] + contact.yields[1]))
            contact.mobility = nodes + rigid * withheld_share(model)
        impulse = _coulomb_impulse(contact, relative, pair.normal, pair.give, model.face_friction)
        _push_apart(grid, scaling, world, contact, impulse - contact.impulse)
        contact.impulse = impulse
        scaling.faces[world, visit % count] = contact
