"""What a blade does to the particles in each substep: its edge drags them, and its flanks and spine push."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.blade import BY_SPINE, flank_profile, passed_share, place_on_blade, side_of
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.mpm.contact import (
    Contacts,
    Load,
    contact_spring,
    frame_of,
    list_contact,
    listing_margin,
    load_rigid,
    own_contacts,
    penalty_force,
    push_particle,
    reaction_to,
    relative_motion,
    softening,
)
from stc_mpm_sim.mpm.grid import NONE, Grid, own_slots
from stc_mpm_sim.mpm.model import CRUSHED, HOLDING, Blade, Model, State, stop_world

wp.set_module_options(KERNEL_OPTIONS)


# In fast slicing, a limit that followed every tremor of its own direction would rock undamped food, as a brake
# squeals. So the cosine in it is filtered over this many seconds.
TREMOR_TIME = wp.constant(0.01)


@wp.func
def edge_force(
    bite: wp.vec2, advance: wp.vec2, held: wp.vec3, spring: wp.vec2, substep: float
) -> tuple[wp.vec2, wp.vec3]:
    """The force on a particle, and what is `held` for the next substep. `advance` is the edge's velocity past it.

    The edge sticks until the force reaches bite · direction, and then slips. Slipping spends the toughness once
    per new area, whatever the direction, which is Atkins' law of slicing.
    """
    stretched = wp.vec2(held[0], held[1]) + advance * (spring[0] * substep)
    force = stretched + advance * spring[1]
    size = wp.length(force)
    cosine = wp.max(wp.dot(wp.normalize(bite), wp.normalize(force)), 0.0)
    steady = wp.where(held[2] == 0.0, cosine, wp.lerp(held[2], cosine, wp.min(substep / TREMOR_TIME, 1.0)))
    steady = wp.min(steady, 2.0 * cosine)  # a blade that turns back is free at once
    limit = wp.length(bite) * steady
    if size > limit:
        force *= limit / size
        stretched = force
    return force, wp.vec3(stretched[0], stretched[1], steady)


@wp.func
def holding_force(
    bite: wp.vec2, advance: wp.vec2, held: wp.vec3, spring: wp.vec2, friction: float, substep: float
) -> tuple[wp.vec2, wp.vec3]:
    """As `edge_force`, for an edge that pushes without limit wherever it has a bite, and slides along with friction."""
    forward = wp.normalize(bite)
    along = wp.vec2(forward[1], -forward[0])
    stretched = wp.vec2(held[0], held[1]) + advance * (spring[0] * substep)
    force = stretched + advance * spring[1]
    push = wp.max(wp.dot(force, forward), 0.0)
    kept = forward * wp.max(wp.dot(stretched, forward), 0.0)
    kept += along * wp.clamp(wp.dot(stretched, along), -friction * push, friction * push)
    rub = wp.clamp(wp.dot(force, along), -friction * push, friction * push)
    return forward * push + along * rub, wp.vec3(kept[0], kept[1], 0.0)


@wp.func
def flank_contact(model: Model, blade: Blade, point: wp.vec3, standoff: float) -> tuple[float, wp.vec3, float]:
    """(overlap, normal, share of the full stiffness). The share ramps in, or each new row would be a jolt."""
    side = side_of(model, standoff)
    place = place_on_blade(model, blade, point)
    profile = flank_profile(model, blade, place, point[0])
    normal = wp.normalize(wp.vec3(-profile[0], side, -profile[2]))
    overlap = (profile[1] + side * (standoff - point[1])) * wp.abs(normal[1])
    covered = wp.min(place.depth, -place.above)
    return overlap, normal, wp.clamp(covered / model.spacing, 0.0, 1.0)


@wp.func
def spine_contact(model: Model, blade: Blade, point: wp.vec3, radius: float) -> tuple[float, wp.vec3, float]:
    """As for a flank. A spine is a line load on the rows either side, since it would fit between them."""
    share = wp.clamp(1.0 - (wp.abs(point[1]) - blade.half_thickness) / model.spacing, 0.0, 1.0)
    return radius - place_on_blade(model, blade, point).above, wp.vec3(0.0, 0.0, 1.0), share


@wp.kernel
def list_blade_contacts(model: Model, state: State, grid: Grid, contacts: Contacts, edges: Edges, lanes: int) -> None:
    world, index, lane = wp.tid()
    blade = model.blades[world, index]
    stroke = state.strokes[world, index]
    frame = frame_of(state.rigids[world, blade.rigid])
    normal = frame.axes * wp.vec3(0.0, 1.0, 0.0)
    reach = blade.half_thickness + 2.0 * model.spacing + 2.0 * model.cell_size  # each moves a cell at most
    slots = own_slots(model, grid, world)
    for slot in range(slots[0] + lane, slots[1], lanes):
        particle = grid.order[world, slot]
        if wp.abs(wp.dot(wp.vec3(state.position[world, particle] - frame.position), normal) - blade.offset[1]) > reach:
            continue
        arm, velocity = relative_motion(state, frame, world, particle, wp.vec3())
        point = arm - blade.offset
        place = place_on_blade(model, blade, point)
        margin = listing_margin(model, velocity)
        aside = wp.abs(point[1]) - blade.half_thickness - model.spacing
        beside = aside < margin and place.depth > -margin and place.above < model.spacing + margin
        if beside or wp.length_sq(edges.bite[world, index, particle]) > 0.0:
            list_contact(model, grid, contacts, world, model.colliders.shape[1] + index, blade.rigid, particle, arm)
        else:
            state.flank_spring[world, index, particle] = wp.vec3()
            state.edge_spring[world, index, particle] = wp.vec3()
        if beside and stroke.live and place.depth > 0.0 and passed_share(state, world, stroke.cut, particle) >= 0.5:
            state.strokes[world, index].buried = True


@wp.kernel
def press_blades(model: Model, state: State, grid: Grid, contacts: Contacts, edges: Edges, lanes: int) -> None:
    world, index, lane = wp.tid()
    listed = model.colliders.shape[1] + index
    entries = own_contacts(model, state, grid, contacts, world, listed)
    if entries[0] + lane >= entries[1]:
        return
    blade = model.blades[world, index]
    frame = frame_of(state.rigids[world, blade.rigid])
    softness = softening(model, contacts, world, blade.rigid)
    load = Load()
    for entry in range(entries[0] + lane, entries[1], lanes):
        particle = contacts.particles[world, listed, entry]
        if grid.tile[world, particle] == NONE:
            continue
        arm, velocity = relative_motion(state, frame, world, particle, grid.travel[world, particle])
        spring = contact_spring(model, world, particle) * softness

        overlap, normal, share = flank_contact(model, blade, arm - blade.offset, state.standoff[world, index, particle])
        if state.route[world, index, particle] == BY_SPINE:
            overlap, normal, share = spine_contact(model, blade, arm - blade.offset, state.radius[world, particle])
        held = state.flank_spring[world, index, particle]
        push, held = penalty_force(overlap, normal, velocity, held, spring * share, blade.friction, model.substep)
        state.flank_spring[world, index, particle] = held

        bite, advance = edges.bite[world, index, particle], -wp.vec2(velocity[0], velocity[2])
        if blade.edge == HOLDING:
            drag, stuck = holding_force(
                bite, advance, state.edge_spring[world, index, particle], spring, blade.friction, model.substep
            )
        else:
            drag, stuck = edge_force(bite, advance, state.edge_spring[world, index, particle], spring, model.substep)
        state.edge_spring[world, index, particle] = stuck
        if wp.length(wp.vec2(stuck[0], stuck[1])) > spring[0] * model.spacing:
            stop_world(state, world, CRUSHED)  # it was driven through something too tough to cut
        force = push + wp.vec3(drag[0], 0.0, drag[1])
        if wp.length_sq(force) > 0.0:
            push_particle(model, grid, frame, world, particle, force)
            load += reaction_to(force, arm, velocity)
    load_rigid(model, contacts, world, blade.rigid, load)
