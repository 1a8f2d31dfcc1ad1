"""Let a piece that has come to rest sleep until something disturbs it.

A sleeping piece takes no substeps, and its weight goes straight to what it lies on, unless its clamp has it.
 While a tool or a piece that is
awake is near, it is still binned, and others meet it as they would a clamp. Otherwise it costs next to nothing.
All is decided at the end of a binning and kept in `State.naps`, so a snapshot has it.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.frame import seen_by
from stc_mpm_sim.core.grid import NONE, Grid
from stc_mpm_sim.core.model import AWAKE, BINNED, UNBINNED, Model, Nap, State, is_motionless
from stc_mpm_sim.fracture.blade import blade_distance
from stc_mpm_sim.geometry.distance import shape_distance
from stc_mpm_sim.mpm.scaling.pieces import BINNED_PIECES, FACES, SEVERAL, FreePiece, Scaling, note_support, run_of

wp.set_module_options(KERNEL_OPTIONS)

TREMOR = wp.constant(0.02)  # particle spacings that a piece at rest may move
QUIET_TIME = wp.constant(0.15)  # s for which it must have stayed within that
SETTLING_TIME = wp.constant(0.02)  # s for which nothing that is awake may have borne it
NEAR = wp.constant(1.5)  # cells: contact is listed from half of one, and a binning's travel is under one


@wp.kernel
def rest_tiles(model: Model, state: State, grid: Grid, stride: int) -> None:
    """Empty this worker's sleeping tiles, now that their contacts are known, so that the substeps pass them by."""
    world, first = wp.tid()
    for rank in range(grid.shares[world, model.worker][0] + first, grid.shares[world, model.worker + 1][0], stride):
        tile = grid.tile_order[rank]
        if state.naps[world, grid.field_blocks[grid.link_field_block[8 * tile]].piece].stage != AWAKE:
            grid.tile_end[tile] = grid.tile_start[tile]
            grid.touched[tile] = 0


@wp.func
def _has_stirred(model: Model, piece: FreePiece, nap: Nap) -> bool:
    moved = wp.max(wp.length(piece.low - nap.low), wp.length(piece.high - nap.high))
    return wp.max(moved, piece.speed * SETTLING_TIME) > TREMOR * model.spacing


@wp.kernel
def _feel_neighbours(model: Model, state: State, scaling: Scaling, lanes: int) -> None:
    """Sum what the pieces that are awake do to each free piece, and wake the sleepers beside one that has stirred."""
    world, lane = wp.tid()
    faces = run_of(state, scaling, world, FACES)
    for index in range(faces[0] + lane, faces[1], lanes):
        contact = scaling.faces[index]
        for side in range(2):
            own, other = contact.pieces[side], contact.pieces[1 - side]
            if own == NONE:
                continue
            force, neighbour = contact.impulse * (float(2 * side - 1) / model.substep), FreePiece()
            if other != NONE:
                neighbour = scaling.pieces[other]
            if other == NONE and wp.length_sq(force) > 0.0:  # it leans on a gripped piece, which may leave unseen
                scaling.supports[own] = SEVERAL
            if not neighbour.is_asleep:
                wp.atomic_add(scaling.loads, own, force)
                if neighbour.is_free and _has_stirred(model, neighbour, state.naps[world, neighbour.label]):
                    state.naps[world, scaling.pieces[own].label].is_roused = True
            elif wp.length_sq(force) > 0.0 and scaling.pieces[own].is_free:
                note_support(scaling, own, state.naps[world, neighbour.label].support)


@wp.func
def _doze(model: Model, state: State, world: int, piece: FreePiece, support: int, load: wp.vec3, before: Nap) -> Nap:
    """Time how long a piece that is awake has been at rest. Pieces fall asleep from the bottom of a pile upwards."""
    gravity = model.gravity * model.mass_scale
    nap = Nap(AWAKE, False, before.quiet + model.interval, before.low, before.high, 0.0, wp.vec3(), 0.0, NONE, 0)
    if _has_stirred(model, piece, before):
        nap.quiet = 0.0
        nap.low = piece.low
        nap.high = piece.high
    is_borne = support == NONE and not piece.is_free
    if support >= 0 and piece.is_free:
        is_borne = is_motionless(model, state, world, support)
    if not is_borne or -wp.dot(load, gravity) > 0.05 * piece.mass * wp.length_sq(gravity):
        nap.quiet = wp.min(nap.quiet, QUIET_TIME - SETTLING_TIME)
    if nap.quiet < QUIET_TIME:
        return nap
    return Nap(
        BINNED,
        False,
        0.0,
        piece.low,
        piece.high,
        piece.mass,
        piece.center,
        wp.length(load),
        support,
        model.repose,
    )


@wp.func
def _is_tool_near(model: Model, state: State, world: int, nap: Nap) -> bool:
    middle = model.origin + wp.vec3d(0.5 * (nap.low + nap.high))
    reach = 0.5 * wp.length(nap.high - nap.low) + NEAR * model.cell_size + model.spacing
    for index in range(model.colliders.shape[1]):
        collider = model.colliders[world, index]
        shape = model.shapes[world, collider.shape]
        point = seen_by(state.rigids[world, collider.rigid], middle) - collider.offset
        if is_motionless(model, state, world, collider.rigid) or wp.length(point) > shape.radius + reach:
            continue
        if shape_distance(shape, model.shape_samples, point)[3] < reach + collider.overhang:
            return True
    for index in range(model.blades.shape[1]):
        blade = model.blades[world, index]
        point = seen_by(state.rigids[world, blade.rigid], middle) - blade.offset
        if blade_distance(model, blade, point)[3] < reach:
            return True
    return False


@wp.func
def _is_piece_near(model: Model, state: State, scaling: Scaling, world: int, nap: Nap) -> bool:
    binned = run_of(state, scaling, world, BINNED_PIECES)
    for index in range(binned[0], binned[1]):
        piece = scaling.pieces[scaling.binned[index]]
        apart = wp.max(wp.max(piece.low - nap.high, nap.low - piece.high))
        if apart < NEAR * model.cell_size and state.naps[world, piece.label].stage == AWAKE:
            return True
    return False


@wp.kernel
def _time_naps(model: Model, state: State, scaling: Scaling, lanes: int) -> None:
    world, lane = wp.tid()
    binned = run_of(state, scaling, world, BINNED_PIECES)
    for index in range(binned[0] + lane, binned[1], lanes):
        number = scaling.binned[index]
        piece, load = scaling.pieces[number], scaling.loads[number]
        nap = state.naps[world, piece.label]
        if piece.is_restless:
            continue
        if not piece.is_asleep:
            state.naps[world, piece.label] = _doze(model, state, world, piece, scaling.supports[number], load, nap)
        elif nap.quiet < SETTLING_TIME:  # only now do a clamped piece's contacts tell their load
            state.naps[world, piece.label].quiet = nap.quiet + model.interval
            state.naps[world, piece.label].load = wp.max(nap.load, wp.length(load))
        elif wp.length(load) > 2.0 * nap.load + 0.5 * nap.mass * model.mass_scale * wp.length(model.gravity):
            state.naps[world, piece.label].is_roused = True


@wp.kernel
def _wake_pieces(model: Model, state: State, scaling: Scaling, lanes: int) -> None:
    world, lane = wp.tid()
    for label in range(lane, wp.where(state.fault[world] == 0, state.piece_count[world], 0), lanes):
        nap = state.naps[world, label]
        if nap.stage == AWAKE:
            continue
        is_carried = bool(False)
        if nap.support != NONE:
            is_carried = not is_motionless(model, state, world, nap.support)
        if nap.is_roused or nap.repose != model.repose or is_carried:
            state.naps[world, label].stage = AWAKE
            state.naps[world, label].quiet = 0.0


@wp.kernel
def _choose_sleepers(model: Model, state: State, scaling: Scaling, lanes: int) -> None:
    world, lane = wp.tid()
    for label in range(lane, wp.where(state.fault[world] == 0, state.piece_count[world], 0), lanes):
        nap = state.naps[world, label]
        if nap.stage == AWAKE:
            continue
        if _is_piece_near(model, state, scaling, world, nap) or _is_tool_near(model, state, world, nap):
            state.naps[world, label].stage = BINNED
        elif nap.stage == BINNED:
            piece = scaling.pieces[scaling.by_label[world, label]]
            if piece.is_asleep and nap.quiet >= SETTLING_TIME and not piece.has_open_cut:  # whose number is kept
                state.naps[world, label].stage = UNBINNED


def update_naps(model: Model, state: State, scaling: Scaling, lanes: int) -> None:
    """Put pieces to sleep, wake others, and choose which sleepers the next binning needs."""
    for kernel in (_feel_neighbours, _time_naps, _wake_pieces, _choose_sleepers):
        wp.launch(kernel, (len(state.time), lanes), [model, state, scaling, lanes])
