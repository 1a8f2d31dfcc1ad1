"""Contact between particles and colliders: every shape on a rigid body that is not a blade or a prong."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.ellipsoids import radius_along
from stc_mpm_sim.core.frame import Frame, frame_of, relative_motion
from stc_mpm_sim.core.grid import NONE, Grid
from stc_mpm_sim.core.model import (
    CRUSHED,
    Collider,
    Model,
    State,
    law_of,
    stop_world,
)
from stc_mpm_sim.geometry.distance import shape_distance
from stc_mpm_sim.mpm.contact.adhesion import adhesive_pull, film_reach
from stc_mpm_sim.mpm.contact.boundary_layer import layer_friction, push_from_surface, squeeze_out, wetting_depth
from stc_mpm_sim.mpm.contact.flattening import flattened_radius, flattens, push_on_rim
from stc_mpm_sim.mpm.contact.penalty import (
    Contacts,
    Load,
    centring_power,
    contact_spring,
    is_in_free_piece,
    is_within_margin,
    list_contact,
    load_rigid,
    own_contacts,
    penalty_force,
    penalty_spring,
    push_particle,
    reaction_to,
    softening,
    spring_of,
    summable,
)

wp.set_module_options(KERNEL_OPTIONS)


@wp.func
def _clamp_is_floor(model: Model, world: int, particle: int) -> bool:
    """Tell whether a particle's body is clamped at or above the table, which would then only stiffen it."""
    layer = model.bodies[world, int(model.body[world, particle])].clamped_layer
    return float(model.origin[2]) + (float(layer) + 1.0e-3) * model.cell_size > 0.0


@wp.func
def _tile_is_near(
    model: Model, state: State, grid: Grid, frame: Frame, collider: Collider, world: int, tile: int
) -> bool:
    """Tell whether a tile's particles could touch a collider before the next binning, or were near it at the last.

    A tile is four cells wide, and tool and particle each move a cell at most.
    """
    particle = grid.order[world, grid.tile_start[tile]]
    to_middle = (wp.vec3(3.5) - grid.anchor[world, particle]) * model.cell_size
    middle = (wp.vec3(state.position[world, particle] - frame.position) + to_middle) * frame.axes - collider.offset
    shape, reach = model.shapes[world, collider.shape], 6.0 * model.cell_size + model.spacing + collider.overhang
    if not shape.half_space and wp.length(middle) > shape.radius + reach:
        return False
    return shape_distance(shape, model.shape_samples, middle)[3] < reach


@wp.kernel
def list_collider_contacts(model: Model, state: State, grid: Grid, contacts: Contacts, stride: int) -> None:
    """List the particles that could touch each collider before the next binning, and clear the others' friction."""
    world, index, first, lane = wp.tid()
    collider = model.colliders[world, index]
    if collider.pierces:
        return
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    beyond_reach = model.spacing + 2.0 * model.cell_size + collider.overhang  # now, and at the last binning
    clear_middle, clear_radius = wp.vec3(), float(0.0)  # a ball that is all beyond it
    for rank in range(grid.shares[world, model.worker][0] + first, grid.shares[world, model.worker + 1][0], stride):
        tile = grid.tile_order[rank]
        if not _tile_is_near(model, state, grid, frame, collider, world, tile):
            continue
        if collider.rigid == model.table and _clamp_is_floor(model, world, grid.order[world, grid.tile_start[tile]]):
            continue
        for slot in range(grid.tile_start[tile] + lane, grid.tile_end[tile], model.lanes):
            particle = grid.order[world, slot]
            place = wp.vec3(state.position[world, particle] - frame.position)
            if wp.length_sq(place - clear_middle) < clear_radius * clear_radius:
                continue
            surface = shape_distance(shape, model.shape_samples, place * frame.axes - collider.offset)
            if surface[3] > beyond_reach:
                clear_middle, clear_radius = place, surface[3] - beyond_reach
                continue
            velocity = state.velocity[world, particle] - frame.velocity - wp.cross(frame.spin, place)
            gap = surface[3] - radius_along(model, state, world, particle, frame.axes, surface[0:3])
            if is_within_margin(model, gap - collider.overhang - film_reach(model, collider.adhesion), velocity):
                list_contact(model, state, grid, contacts, world, index, collider.rigid, particle, place * frame.axes)
                continue
            if wp.length_sq(state.friction_spring[world, index, particle]) > 0.0:
                state.friction_spring[world, index, particle] = wp.vec3()
            if collider.overhang > 0.0:
                state.pressed_along[world, index, particle] = wp.vec3()


@wp.kernel
def press_colliders(model: Model, state: State, grid: Grid, contacts: Contacts, lanes: int) -> None:
    """Apply one substep's penalty forces between each collider and its listed particles."""
    world, index, lane = wp.tid()
    entries = own_contacts(model, state, grid, contacts, world, index)
    if entries[0] + lane >= entries[1]:
        return
    collider = model.colliders[world, index]
    if collider.pierces:
        return
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    softness = softening(model, state, contacts, world, collider.rigid)
    load = Load()
    for entry in range(entries[0] + lane, entries[1], lanes):
        particle = contacts.particles[world, index, entry]
        if grid.tile[world, particle] == NONE:
            continue
        arm, velocity = relative_motion(state, frame, world, particle, grid.travel[world, particle])
        surface = shape_distance(shape, model.shape_samples, arm - collider.offset)
        if surface[3] < -model.spacing:
            stop_world(state, world, CRUSHED)
        normal = wp.vec3(surface[0], surface[1], surface[2])
        radius = radius_along(model, state, world, particle, frame.axes, normal)
        depth, pull, rim = radius - surface[3], float(0.0), float(0.0)
        is_flattened = collider.overhang == 0.0 and flattens(model, world, particle)
        if is_flattened:
            rim = flattened_radius(model, state, world, particle, frame.axes * normal)
            depth = rim - surface[3]
        if collider.adhesion > 0.0:
            pull = adhesive_pull(
                model, state, world, index, particle, collider.adhesion, frame.axes * normal, radius, -depth
            )
        is_apart = depth <= 0.0 and pull == 0.0 and collider.overhang == 0.0
        if is_apart and wp.length_sq(state.last_push[world, index, particle]) == 0.0:
            continue
        share = float(softness)
        if collider.overhang > 0.0:
            facet = contacts.facets[world, index, entry]
            radius = radius_along(model, state, world, particle, frame.axes, facet.normal)
            under = radius + facet.level - wp.dot(arm - collider.offset, facet.normal)
            if facet.share > 0.0 and facet.share * under > depth:
                depth, normal, share = under, wp.vec3(facet.normal), softness * facet.share
        spring, friction = contact_spring(model, world, particle) * share, float(collider.friction)
        flows = model.flows and depth > 0.0 and law_of(model, world, particle).yields
        if flows:
            if not shape.half_space:
                depth -= wetting_depth(model, state, world, particle)
                given = squeeze_out(model, state, grid, world, particle, depth, spring[0], frame.axes * normal)
                depth -= given
                load[6] -= summable(spring[0] * depth * given / model.substep)  # that power does reach the material
            slip = wp.length(wp.cross(velocity, normal))
            friction = layer_friction(model, world, particle, spring[0] * depth, slip, friction)
        before = wp.vec3(state.friction_spring[world, index, particle])
        force, held = penalty_force(depth, normal, velocity, before, spring, friction, pull, model.substep)
        state.friction_spring[world, index, particle] = held
        if collider.overhang > 0.0:
            state.pressed_along[world, index, particle] = wp.where(depth > 0.0, normal, wp.vec3())
        load[6] += centring_power(state, world, index, particle, force, velocity)
        if wp.length_sq(force) > 0.0:
            if is_flattened and not flows:
                power = push_on_rim(model, state, grid, world, particle, frame.axes * force, frame.axes * normal, rim)
                load[6] -= summable(power)  # which does reach the material
            else:
                push_particle(model, grid, frame, world, particle, force)
            if flows:
                push_from_surface(model, state, grid, world, particle, wp.dot(force, normal), frame.axes * normal)
            load += reaction_to(force, arm, velocity)
            if is_in_free_piece(model, state, world, particle):
                described = penalty_spring(
                    force, depth, normal, velocity, before, spring, friction, pull, model.substep
                )
                contacts.springs[spring_of(contacts, world, index, entry)] = described
    load_rigid(model, contacts, world, collider.rigid, load)
