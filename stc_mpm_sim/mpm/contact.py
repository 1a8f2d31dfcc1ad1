"""Contact between particles and rigid bodies: a damped penalty with Coulomb friction.

Forces act on particles, not on nodes, so a tool is felt at the material's true surface on any grid. Each
force goes to the grid and to the rigid body at one point, so both momenta are conserved. Candidates are
listed at each binning, and substeps visit only the lists.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS, sparse_zeros
from stc_mpm_sim.core.model import (
    CRUSHED,
    Collider,
    Model,
    Rigid,
    State,
    has_thin_tools,
    inertia_of,
    law_of,
    material_of,
    stop_world,
)
from stc_mpm_sim.geometry.distance import PLANE, shape_distance
from stc_mpm_sim.materials.laws import never_flows
from stc_mpm_sim.mpm.boundary_layer import layer_friction, push_from_surface, squeeze_out, wetting_depth
from stc_mpm_sim.mpm.grid import NONE, Grid, own_slots
from stc_mpm_sim.mpm.particle import tile_position
from stc_mpm_sim.mpm.stencil import nodes_of, spread

wp.set_module_options(KERNEL_OPTIONS)


class Load(wp.types.vector(8, wp.float64)):  # type: ignore[misc]
    """On a rigid body, in its axes: force, torque, and the power in W that does not reach the material.

    Sums of float32 terms are all but exact in float64, so they do not depend on how workers share the terms.
    """


@wp.struct
class Facet:
    """The tangent plane of a thin tool that presses on one particle, in the tool's frame. See mpm.thin_tools."""

    normal: wp.vec3
    level: float  # m from the shape's origin, along the normal
    share: float  # of the full stiffness


@wp.struct
class Contacts:
    """One list of particles per collider, then one per blade. A worker's part of a list starts at its first slot."""

    particles: wp.array3d[int]  # (worlds, lists, particles)
    facets: wp.array3d[Facet]  # (worlds, colliders, particles): for the entries of a thin tool's list
    count: wp.array3d[int]  # (workers, worlds, lists)
    # (workers, worlds, rigids)
    crowding: wp.array3d[wp.float64]  # a bound on (ω Δt)² of the body on all its springs
    loads: wp.array3d[Load]


def allocate_contacts(model: Model, workers: int) -> Contacts:
    worlds, particles = model.volume.shape
    lists = model.colliders.shape[1] + model.blades.shape[1]
    contacts = Contacts()
    contacts.particles = sparse_zeros((worlds, lists, particles), int)
    contacts.facets = sparse_zeros((*model.colliders.shape, particles * has_thin_tools(model)), Facet)
    contacts.count = wp.zeros((workers, worlds, lists), dtype=int)
    contacts.crowding = wp.zeros((workers, worlds, len(model.inertias)), dtype=wp.float64)
    contacts.loads = sparse_zeros(contacts.crowding.shape, Load)
    return contacts


@wp.struct
class Frame:
    """A rigid body as contact sees it."""

    position: wp.vec3d
    axes: wp.mat33
    velocity: wp.vec3
    spin: wp.vec3


@wp.func
def frame_of(rigid: Rigid) -> Frame:
    return Frame(rigid.position, wp.quat_to_matrix(rigid.rotation), wp.vec3(rigid.velocity), rigid.spin)


@wp.func
def relative_motion(state: State, frame: Frame, world: int, particle: int, travel: wp.vec3) -> tuple[wp.vec3, wp.vec3]:
    """A particle's position from the centre of mass and its velocity past the body, both in the body's axes."""
    arm = wp.vec3(state.position[world, particle] - frame.position) + travel
    velocity = state.velocity[world, particle] - frame.velocity - wp.cross(frame.spin, arm)
    return arm * frame.axes, velocity * frame.axes


@wp.func
def contact_spring(model: Model, world: int, particle: int) -> wp.vec2:
    """(stiffness, damping): as stiff as half a cell of the material itself, whatever the substep."""
    material = material_of(model, world, particle)
    modulus = material.bulk + material.shear * (4.0 / 3.0)
    area = model.volume[world, particle] * (2.0 / model.cell_size)
    return wp.vec2(modulus * area * (2.0 / model.cell_size), 0.5 * wp.sqrt(modulus * material.density) * area)


@wp.func
def softening(model: Model, contacts: Contacts, world: int, rigid: int) -> float:
    """Below one only for a body so light that its springs would outrun the substep."""
    crowding = wp.float64(0.0)
    for worker in range(model.workers):
        crowding += contacts.crowding[worker, world, rigid]
    return 1.0 / wp.max(1.0, float(crowding))


@wp.func
def penalty_force(
    depth: float, normal: wp.vec3, velocity: wp.vec3, held: wp.vec3, spring: wp.vec2, friction: float, substep: float
) -> tuple[wp.vec3, wp.vec3]:
    """The force on a particle, and the new force in its friction spring, which is what lets it stick."""
    separating = wp.dot(velocity, normal)
    pressure = spring[0] * depth - spring[1] * separating
    if depth <= 0.0 or pressure <= 0.0:
        return wp.vec3(), wp.vec3()
    sliding = velocity - normal * separating
    stretched = held - normal * wp.dot(held, normal) - sliding * (spring[0] * substep)
    shear = stretched - sliding * spring[1]
    size = wp.length(shear)
    if size > friction * pressure:
        shear *= friction * pressure / size
        stretched = shear
    return normal * pressure + shear, stretched


@wp.func
def reaction_to(force: wp.vec3, arm: wp.vec3, velocity: wp.vec3) -> Load:
    """Of a force on material that moves past the body at this velocity."""
    torque = wp.cross(force, arm)
    power = -wp.dot(force, velocity)
    return Load(wp.vector(-force[0], -force[1], -force[2], torque[0], torque[1], torque[2], power, 0.0))


@wp.func
def centring_power(
    state: State, world: int, index: int, particle: int, force: wp.vec3, velocity: wp.vec3
) -> wp.float64:
    """What to add to the power of `reaction_to`, in W, for the contact of list `index`.

    A force works on the mean of the velocities before and after it. With the first alone, a blow would seem to lose in
    its contact the energy that it gives to the material.
    """
    change = force - state.last_push[world, index, particle]
    state.last_push[world, index, particle] = force
    return wp.float64(0.5 * wp.dot(change, velocity))


@wp.func
def push_particle(model: Model, grid: Grid, frame: Frame, world: int, particle: int, force: wp.vec3) -> None:
    """The force is in the body's axes."""
    impulse = frame.axes * force * model.substep
    nodes = nodes_of(grid.momentum, world, grid.tile[world, particle])
    spread(nodes, tile_position(model, grid, world, particle), wp.vec4(impulse[0], impulse[1], impulse[2], 0.0))


@wp.func
def load_rigid(model: Model, contacts: Contacts, world: int, rigid: int, load: Load) -> None:
    wp.atomic_add(contacts.loads, model.worker, world, rigid, load)


@wp.kernel
def sum_loads(model: Model, state: State, contacts: Contacts) -> None:
    """Into `state.load`, and into the records of work."""
    world, index = wp.tid()
    total = Load()
    for worker in range(contacts.loads.shape[0]):
        total += contacts.loads[worker, world, index]
        contacts.loads[worker, world, index] = Load()
    if wp.length_sq(total) == wp.float64(0.0) or state.fault[world] != 0:
        return
    rigid = state.rigids[world, index]
    force = wp.quat_rotate(rigid.rotation, wp.vec3(wp.vec3d(total[0], total[1], total[2])))
    torque = wp.quat_rotate(rigid.rotation, wp.vec3(wp.vec3d(total[3], total[4], total[5])))
    state.load[world, index] = state.load[world, index] + wp.spatial_vector(force, torque)
    power = -wp.dot(force, wp.vec3(rigid.velocity)) - wp.dot(torque, rigid.spin)
    wp.atomic_add(state.tool_work, world, wp.float64(power * model.substep))
    wp.atomic_add(state.contact_loss, world, wp.float64(float(total[6]) * model.substep))


@wp.func
def own_contacts(model: Model, state: State, grid: Grid, contacts: Contacts, world: int, index: int) -> wp.vec2i:
    """The start and end of this worker's part of a list."""
    start = own_slots(model, grid, world)[0]
    return wp.vec2i(start, start + wp.where(state.fault[world] == 0, contacts.count[model.worker, world, index], 0))


@wp.func
def listing_margin(model: Model, velocity: wp.vec3) -> float:
    """How wide a gap could close before the next binning."""
    return 0.25 * model.spacing + 2.0 * wp.length(velocity) * model.interval


@wp.func
def list_contact(
    model: Model,
    state: State,
    grid: Grid,
    contacts: Contacts,
    world: int,
    index: int,
    rigid: int,
    particle: int,
    arm: wp.vec3,
) -> None:
    entry = own_slots(model, grid, world)[0] + wp.atomic_add(contacts.count, model.worker, world, index, 1)
    contacts.particles[world, index, entry] = particle
    inertia = inertia_of(model, state, world, rigid)
    if inertia.inverse_mass > wp.float64(0.0):
        turning = -wp.trace(wp.skew(arm) * inertia.inverse_tensor * wp.skew(arm))
        spring = contact_spring(model, world, particle)
        # Stable up to 4, which is shared with the particles' own motion.
        rate = (spring[0] * model.substep + 2.0 * spring[1]) * model.substep / 3.0
        wp.atomic_add(
            contacts.crowding, model.worker, world, rigid, wp.float64(rate * (float(inertia.inverse_mass) + turning))
        )


@wp.func
def _clamp_is_floor(model: Model, world: int, particle: int) -> bool:
    """A body that is clamped at or above the table stands on its clamp, and the table would only stiffen it."""
    layer = model.bodies[world, int(model.body[world, particle])].clamped_layer
    return float(model.origin[2]) + (float(layer) + 1.0e-3) * model.cell_size > 0.0


@wp.func
def _tile_is_near(
    model: Model, state: State, grid: Grid, frame: Frame, collider: Collider, world: int, tile: int
) -> bool:
    """Or was at the last binning. A tile is four cells wide, and tool and particle each move a cell at most."""
    particle = grid.order[world, grid.tile_start[world, tile]]
    to_middle = (wp.vec3(3.5) - grid.anchor[world, particle]) * model.cell_size
    middle = (wp.vec3(state.position[world, particle] - frame.position) + to_middle) * frame.axes - collider.offset
    distance = shape_distance(model.shapes[world, collider.shape], model.shape_samples, middle)[3]
    return distance < 6.0 * model.cell_size + model.spacing + collider.overhang


@wp.kernel
def list_collider_contacts(model: Model, state: State, grid: Grid, contacts: Contacts, stride: int) -> None:
    world, index, first, lane = wp.tid()
    collider = model.colliders[world, index]
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    for rank in range(grid.shares[world, model.worker][0] + first, grid.shares[world, model.worker + 1][0], stride):
        tile = grid.tile_order[world, rank]
        if not _tile_is_near(model, state, grid, frame, collider, world, tile):
            continue
        if collider.rigid == model.table and _clamp_is_floor(
            model, world, grid.order[world, grid.tile_start[world, tile]]
        ):
            continue
        for slot in range(grid.tile_start[world, tile] + lane, grid.tile_end[world, tile], model.lanes):
            particle = grid.order[world, slot]
            arm, velocity = relative_motion(state, frame, world, particle, wp.vec3())
            gap = shape_distance(shape, model.shape_samples, arm - collider.offset)[3] - state.radius[world, particle]
            if gap < listing_margin(model, velocity) + collider.overhang:
                list_contact(model, state, grid, contacts, world, index, collider.rigid, particle, arm)
                continue
            if wp.length_sq(state.friction_spring[world, index, particle]) > 0.0:
                state.friction_spring[world, index, particle] = wp.vec3()
            if collider.overhang > 0.0:
                state.pressed_along[world, index, particle] = wp.vec3()


@wp.kernel
def press_colliders(model: Model, state: State, grid: Grid, contacts: Contacts, lanes: int) -> None:
    world, index, lane = wp.tid()
    entries = own_contacts(model, state, grid, contacts, world, index)
    if entries[0] + lane >= entries[1]:
        return
    collider = model.colliders[world, index]
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    softness = softening(model, contacts, world, collider.rigid)
    load = Load()
    for entry in range(entries[0] + lane, entries[1], lanes):
        particle = contacts.particles[world, index, entry]
        if grid.tile[world, particle] == NONE:
            continue
        arm, velocity = relative_motion(state, frame, world, particle, grid.travel[world, particle])
        surface = shape_distance(shape, model.shape_samples, arm - collider.offset)
        if surface[3] < -model.spacing:
            stop_world(state, world, CRUSHED)
        depth, normal = state.radius[world, particle] - surface[3], wp.vec3(surface[0], surface[1], surface[2])
        if depth <= 0.0 and collider.overhang == 0.0 and wp.length_sq(state.last_push[world, index, particle]) == 0.0:
            continue
        share = float(softness)
        if collider.overhang > 0.0:
            facet = contacts.facets[world, index, entry]
            under = state.radius[world, particle] + facet.level - wp.dot(arm - collider.offset, facet.normal)
            if facet.share > 0.0 and facet.share * under > depth:
                depth, normal, share = under, wp.vec3(facet.normal), softness * facet.share
        spring, friction = contact_spring(model, world, particle) * share, float(collider.friction)
        flows = model.flows and depth > 0.0 and not never_flows(law_of(model, world, particle))
        if flows:
            if shape.kind != PLANE:
                depth -= wetting_depth(model, state, world, particle)
                given = squeeze_out(model, state, grid, world, particle, depth, spring[0], frame.axes * normal)
                depth -= given
                load[6] -= wp.float64(spring[0] * depth * given / model.substep)  # that power does reach the material
            slip = wp.length(wp.cross(velocity, normal))
            friction = layer_friction(model, world, particle, spring[0] * depth, slip, friction)
        force, held = penalty_force(
            depth,
            normal,
            velocity,
            state.friction_spring[world, index, particle],
            spring,
            friction,
            model.substep,
        )
        state.friction_spring[world, index, particle] = held
        if collider.overhang > 0.0:
            state.pressed_along[world, index, particle] = wp.where(depth > 0.0, normal, wp.vec3())
        load[6] += centring_power(state, world, index, particle, force, velocity)
        if wp.length_sq(force) > 0.0:
            push_particle(model, grid, frame, world, particle, force)
            if flows:
                push_from_surface(model, state, grid, world, particle, wp.dot(force, normal), frame.axes * normal)
            load += reaction_to(force, arm, velocity)
    load_rigid(model, contacts, world, collider.rigid, load)
