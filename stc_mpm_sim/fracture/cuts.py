"""Record cuts on the particles, and list the particles that a blade may touch.

A cut is two marks on each particle: its side, and how far through it the edge has passed. The marks travel
with the material, so a cut outlasts its blade and turns with its piece.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.blade import (
    BY_EDGE,
    BY_FLANK,
    BY_SPINE,
    cut_bit,
    depth_in_outline,
    passed_share,
    side_of,
    standoff_at,
    swept_share,
)
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.mpm.contact import Contacts, Frame, frame_of, list_contact, listing_margin, relative_motion
from stc_mpm_sim.mpm.model import MAX_CUTS, TOO_MANY_CUTS, Blade, Model, State, Stroke, stop_world

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def _open_and_close_cuts(state: State) -> None:
    world = wp.tid()
    for index in range(state.strokes.shape[1]):
        stroke = state.strokes[world, index]
        stroke.opening = stroke.engaged and (stroke.strayed or not stroke.live)
        stroke.live = stroke.engaged or (stroke.live and stroke.buried)
        if stroke.opening and (stroke.keep or stroke.cut == 0):
            if state.cut_count[world] == MAX_CUTS:
                stop_world(state, world, TOO_MANY_CUTS)
                stroke.live = False
            else:
                state.cut_count[world] = state.cut_count[world] + 1
                stroke.cut = state.cut_count[world]
                stroke.keep = False
        stroke.engaged = False
        stroke.buried = False
        stroke.strayed = False
        state.strokes[world, index] = stroke


@wp.func
def _mark_particle(
    model: Model, state: State, frame: Frame, stroke: Stroke, world: int, index: int, particle: int, point: wp.vec3
) -> float:
    """Bring the live cut's marks up to date. Returns how far the edge has passed."""
    blade = model.blades[index]
    cut = stroke.cut - 1
    depth = depth_in_outline(blade, point)
    passed = wp.where(stroke.opening, 0.0, passed_share(state, world, cut, particle))

    # A particle takes its side when the edge is nearest, and keeps it once the edge has gone by.
    if stroke.opening or (passed < 0.5 and depth >= state.reach[world, index, particle]):
        state.reach[world, index, particle] = depth
        sides = state.sides[world, particle] & ~cut_bit(cut)
        if side_of(model, state.standoff[world, index, particle]) > 0.0:
            sides |= cut_bit(cut)
        state.sides[world, particle] = sides

    met_edge = stroke.opening or state.route[world, index, particle] == BY_EDGE
    if passed > 0.0 or (met_edge and point[2] < blade.height):
        passed = wp.max(passed, swept_share(model, depth))
    # No particle could hold a ligament of under half a spacing between the edge and the table.
    height = float(state.position[world, particle][2])
    if (
        model.has_table
        and passed > 0.0
        and wp.max(height * 0.5, height - depth * frame.axes[2, 2]) < 0.5 * model.spacing
    ):
        passed = 1.0
    state.passed[world, cut, particle] = wp.uint8(passed * 255.0 + 0.5)
    return passed


@wp.func
def _update_route(
    model: Model, state: State, blade: Blade, world: int, index: int, particle: int, point: wp.vec3, in_cut: bool
) -> None:
    route = state.route[world, index, particle]
    radius = state.radius[world, particle]
    depth = depth_in_outline(blade, point)
    above = point[2] - blade.height
    aside = wp.abs(point[1]) - blade.half_thickness
    if depth < wp.where(route == BY_EDGE, 0.0, -0.5 * model.spacing):
        route = BY_EDGE
    elif above > radius and not in_cut:
        route = BY_SPINE
    elif route == BY_EDGE:
        route = wp.where(above > 0.0, BY_SPINE, BY_FLANK)
        if in_cut:  # its face is now a surface
            state.radius[world, particle] = wp.min(radius, wp.abs(state.standoff[world, index, particle]))
    elif aside > wp.where(route == BY_SPINE, 1.0, 2.0) * model.spacing:
        route = BY_FLANK
        state.standoff[world, index, particle] = standoff_at(model, point[1], radius)
    elif above > 0.0 and not in_cut:  # free to cross over the spine
        state.standoff[world, index, particle] = standoff_at(model, point[1], radius)
    state.route[world, index, particle] = route


@wp.kernel
def _mark_and_list(model: Model, state: State, edges: Edges, contacts: Contacts, lanes: int) -> None:
    world, index, lane = wp.tid()
    blade = model.blades[index]
    stroke = state.strokes[world, index]
    frame = frame_of(state.rigids[world, blade.rigid])
    for particle in range(lane, state.lost.shape[1], lanes):
        arm, velocity = relative_motion(state, frame, world, particle, wp.vec3())
        point = arm - blade.offset
        if state.route[world, index, particle] == BY_EDGE and edges.offset[world, index, particle] != 0.0:
            state.standoff[world, index, particle] = edges.offset[world, index, particle]
        passed = float(0.0)
        edges.gained[world, index, particle] = 0.0
        if stroke.live:
            before = wp.where(stroke.opening, 0.0, passed_share(state, world, stroke.cut - 1, particle))
            passed = _mark_particle(model, state, frame, stroke, world, index, particle, point)
            edges.gained[world, index, particle] = passed_share(state, world, stroke.cut - 1, particle) - before
        _update_route(model, state, blade, world, index, particle, point, passed >= 0.5)

        margin = listing_margin(model, velocity)
        depth = depth_in_outline(blade, point)
        aside = wp.abs(point[1]) - blade.half_thickness - model.spacing
        beside = aside < margin and depth > -margin and point[2] < blade.height + model.spacing + margin
        bitten = wp.length_sq(edges.bite[world, index, particle]) > 0.0
        if beside or bitten:
            list_contact(model, contacts, world, model.colliders.shape[0] + index, blade.rigid, particle, arm)
        else:
            state.flank_spring[world, index, particle] = wp.vec3()
            state.edge_spring[world, index, particle] = wp.vec2()
        if beside and passed >= 0.5 and depth > 0.0:
            state.strokes[world, index].buried = True
        if edges.offset[world, index, particle] != 0.0 and passed >= 0.5:
            state.strokes[world, index].keep = True


def record_cuts(model: Model, state: State, edges: Edges, contacts: Contacts, lanes: int) -> None:
    wp.launch(_open_and_close_cuts, len(state.strokes), [state])
    wp.launch(_mark_and_list, (*state.strokes.shape, lanes), [model, state, edges, contacts, lanes])
