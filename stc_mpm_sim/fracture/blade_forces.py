"""What a blade does to the particles in each substep: its edge drags them, and its flanks and spine push."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.model import CRUSHED, HOLDING, Blade, Model, State, material_of, stop_world
from stc_mpm_sim.fracture.blade import BY_SPINE, passed_share, place_on_blade
from stc_mpm_sim.fracture.edge import Edges
from stc_mpm_sim.fracture.flanks import flank_contact, flank_depth, is_narrow, narrow_softening, over_flank, wedge_drag
from stc_mpm_sim.fracture.onset import (
    STARTING,
    has_started,
    is_starting,
    onset_stiffness,
    slipped,
    stage_after_onset,
    stiffest_edge_spring,
)
from stc_mpm_sim.mpm.contact import (
    Contacts,
    Load,
    centring_power,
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

wp.set_module_options(KERNEL_OPTIONS)


# In fast slicing, a limit that followed every tremor of its own direction would rock undamped food, as a brake
# squeals. So the cosine in it is filtered over this many seconds.
TREMOR_TIME = wp.constant(0.01)
# Spacings that a holding edge may sink in. That squeezes material by about its own stiffness, and it is pinched off.
PINCH = wp.constant(0.5)
EDGE_GIVE = wp.constant(0.15)  # particle spacings that an edge may sink in before it cuts


@wp.func
def edge_stiffness(model: Model, world: int, particle: int, limit: float) -> float:
    """N/m, of the spring by which an edge holds a particle with up to `limit` N.

    It is that of any contact, or as much stiffer as tough, soft food needs and the substep allows.
    """
    return wp.max(
        contact_spring(model, world, particle)[0],
        wp.min(limit / (EDGE_GIVE * model.spacing), stiffest_edge_spring(model, world, particle)),
    )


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
    bite: wp.vec2, advance: wp.vec2, held: wp.vec3, spring: wp.vec2, friction: float, most: float, substep: float
) -> tuple[wp.vec2, wp.vec3]:
    """As `edge_force`, for an edge that pushes with up to `most` N wherever it has a bite, and slides with friction."""
    forward = wp.normalize(bite)
    along = wp.vec2(forward[1], -forward[0])
    stretched = wp.vec2(held[0], held[1]) + advance * (spring[0] * substep)
    force = stretched + advance * spring[1]
    push = wp.clamp(wp.dot(force, forward), 0.0, most)
    kept = forward * wp.clamp(wp.dot(stretched, forward), 0.0, most)
    kept += along * wp.clamp(wp.dot(stretched, along), -friction * push, friction * push)
    rub = wp.clamp(wp.dot(force, along), -friction * push, friction * push)
    return forward * push + along * rub, wp.vec3(kept[0], kept[1], 0.0)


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
        beside = (
            aside < margin
            and flank_depth(model, blade, place) > -margin
            and over_flank(model, blade, place) < model.spacing + margin
        )
        bitten = wp.length_sq(edges.bite[world, index, particle]) > 0.0
        if beside or bitten:
            list_contact(
                model, state, grid, contacts, world, model.colliders.shape[1] + index, blade.rigid, particle, arm
            )
        else:
            state.flank_spring[world, index, particle] = wp.vec3()
            state.edge_spring[world, index, particle] = wp.vec3()
            state.wedge_drag[world, index, particle] = wp.vec2()
        if has_started(edges.onset[world, index, int(model.body[world, particle])]):
            line_load = wp.where(bitten, grid.edge_load[world, index], 0.0)
            state.onset[world, index, particle] = stage_after_onset(model, world, particle, line_load)
        elif not stroke.live:
            state.onset[world, index, particle] = STARTING
            state.slip[world, index, particle] = 0.0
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

        starting = wp.length_sq(edges.bite[world, index, particle]) > 0.0 and is_starting(
            model, state, world, index, particle
        )
        overlap, normal, share = flank_contact(model, blade, arm - blade.offset, state.standoff[world, index, particle])
        if state.route[world, index, particle] == BY_SPINE:
            overlap, normal, share = spine_contact(model, blade, arm - blade.offset, state.radius[world, particle])
        elif starting:  # it only seems to be beside the blade, by what its spring has given
            share = 0.0
        elif is_narrow(model, blade):
            share *= narrow_softening(model, blade, material_of(model, world, particle))
        held = state.flank_spring[world, index, particle]
        push, held = penalty_force(overlap, normal, velocity, held, spring * share, blade.friction, model.substep)
        state.flank_spring[world, index, particle] = held

        bite, advance = wp.vec2(edges.bite[world, index, particle]), -wp.vec2(velocity[0], velocity[2])
        if blade.steepening > 0.0:
            pressure = wp.where(state.route[world, index, particle] == BY_SPINE, 0.0, wp.dot(push, normal))
            wedge = wedge_drag(model, blade, normal * pressure, advance, state.wedge_drag[world, index, particle])
            state.wedge_drag[world, index, particle] = wedge
            bite += wedge
        before = state.edge_spring[world, index, particle]
        if wp.length_sq(bite) == 0.0:  # as for most that are listed
            drag, stuck = wp.vec2(), wp.vec3()
        elif blade.edge == HOLDING:
            most = spring[0] * PINCH * model.spacing
            drag, stuck = holding_force(bite, advance, before, spring, blade.friction, most, model.substep)
        elif starting:
            spring[0] = (
                onset_stiffness(model, world, particle, wp.length(bite), grid.edge_load[world, index]) * softness
            )
            bite *= wp.min(spring[0] * model.spacing / wp.length(bite), 1.0)  # past that it is pinched off
            drag, stuck = edge_force(bite, advance, before, spring, model.substep)
            slip = state.slip[world, index, particle]
            state.slip[world, index, particle] = slipped(slip, bite * stuck[2], drag, advance * model.substep)
        else:
            spring[0] = edge_stiffness(model, world, particle, wp.length(bite)) * softness
            drag, stuck = edge_force(bite, advance, before, spring, model.substep)
            overstretched = wp.length(wp.vec2(stuck[0], stuck[1])) > 2.0 * spring[0] * model.spacing
            if overstretched and place_on_blade(model, blade, arm - blade.offset).depth > 0.5 * model.spacing:
                stop_world(state, world, CRUSHED)  # it was driven through something too tough to cut
        state.edge_spring[world, index, particle] = stuck
        force = push + wp.vec3(drag[0], 0.0, drag[1])
        load[6] += centring_power(state, world, listed, particle, force, velocity)
        if wp.length_sq(force) > 0.0:
            push_particle(model, grid, frame, world, particle, force)
            load += reaction_to(force, arm, velocity)
    load_rigid(model, contacts, world, blade.rigid, load)
