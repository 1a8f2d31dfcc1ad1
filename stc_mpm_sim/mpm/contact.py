"""Contact between particles and rigid bodies: a damped penalty with Coulomb friction.

Forces act on particles, not on nodes, so a tool is felt at the material's true surface on any grid. Each
force goes to the grid and to the rigid body at one point, so both momenta are conserved. Candidates are
listed at each binning, and substeps visit only the lists.
"""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.geometry.distance import PLANE, shape_distance
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import CRUSHED, Model, Rigid, State, material_of, stop_world
from stc_mpm_sim.mpm.stencil import scatter
from stc_mpm_sim.mpm.transfers import tile_position

wp.set_module_options(KERNEL_OPTIONS)


@wp.struct
class Contacts:
    """One list of particles per collider, then one per blade."""

    particles: wp.array3d[int]  # (worlds, lists, particles)
    count: wp.array2d[int]
    crowding: wp.array2d[float]  # (worlds, rigids): a bound on (ω Δt)² of the body on all its springs


def allocate_contacts(model: Model) -> Contacts:
    worlds, particles = model.volume.shape
    lists = model.colliders.shape[1] + model.blades.shape[1]
    contacts = Contacts()
    contacts.particles = wp.empty((worlds, lists, particles), dtype=int)
    contacts.count = wp.zeros((worlds, lists), dtype=int)
    contacts.crowding = wp.zeros((worlds, len(model.inertias)), dtype=float)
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
def softening(contacts: Contacts, world: int, rigid: int) -> float:
    """Below one only for a body so light that its springs would outrun the substep."""
    return 1.0 / wp.max(1.0, contacts.crowding[world, rigid])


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
def push_particle(
    model: Model, grid: Grid, frame: Frame, world: int, particle: int, arm: wp.vec3, force: wp.vec3
) -> wp.spatial_vector:
    """Apply a force given in the body's axes. Returns the reaction, in those axes."""
    if wp.length_sq(force) > 0.0:
        at = tile_position(model, grid, world, particle)
        impulse = frame.axes * force * model.substep
        scatter(grid.momentum, world, grid.tile[world, particle], at, impulse, wp.mat33(), 0.0)
    return wp.spatial_vector(-force, wp.cross(force, arm))


@wp.func
def load_rigid(
    model: Model, state: State, frame: Frame, world: int, rigid: int, reaction: wp.spatial_vector, loss: float
) -> None:
    """`loss` is the power in W that goes into the contact, and does not reach the material."""
    force, torque = frame.axes * wp.spatial_top(reaction), frame.axes * wp.spatial_bottom(reaction)
    wp.atomic_add(state.load, world, rigid, wp.spatial_vector(force, torque))
    power = -wp.dot(force, frame.velocity) - wp.dot(torque, frame.spin)
    wp.atomic_add(state.tool_work, world, wp.float64(power * model.substep))
    wp.atomic_add(state.contact_loss, world, wp.float64(loss * model.substep))


@wp.func
def listing_margin(model: Model, velocity: wp.vec3) -> float:
    """How wide a gap could close before the next binning."""
    return 0.25 * model.spacing + 2.0 * wp.length(velocity) * model.interval


@wp.func
def list_contact(
    model: Model, contacts: Contacts, world: int, index: int, rigid: int, particle: int, arm: wp.vec3
) -> None:
    contacts.particles[world, index, wp.atomic_add(contacts.count, world, index, 1)] = particle
    inertia = model.inertias[rigid]
    if inertia.inverse_mass > wp.float64(0.0):
        turning = -wp.trace(wp.skew(arm) * inertia.inverse_tensor * wp.skew(arm))
        spring = contact_spring(model, world, particle)
        # Stable up to 4, which is shared with the particles' own motion.
        rate = (spring[0] * model.substep + 2.0 * spring[1]) * model.substep / 3.0
        wp.atomic_add(contacts.crowding, world, rigid, rate * (float(inertia.inverse_mass) + turning))


@wp.func
def _clamp_is_floor(model: Model, world: int, particle: int) -> bool:
    """A body that is clamped at or above the table stands on its clamp, and the table would only stiffen it."""
    layer = model.bodies[world, int(model.body[world, particle])].clamped_layer
    return float(model.origin[2]) + (float(layer) + 1.0e-3) * model.cell_size > 0.0


@wp.kernel
def list_collider_contacts(model: Model, state: State, contacts: Contacts, lanes: int) -> None:
    world, index, lane = wp.tid()
    collider = model.colliders[world, index]
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    center = frame.axes * collider.offset
    reach = shape.radius + model.spacing + 2.0 * model.cell_size  # tool and particle each move a cell at most
    for particle in range(lane, state.lost.shape[1], lanes):
        offset = wp.vec3(state.position[world, particle] - frame.position)
        near = shape.kind == PLANE or wp.length_sq(offset - center) < reach * reach
        if near and not (collider.rigid == model.table and _clamp_is_floor(model, world, particle)):
            arm, velocity = relative_motion(state, frame, world, particle, wp.vec3())
            gap = shape_distance(shape, model.shape_samples, arm - collider.offset)[3] - state.radius[world, particle]
            if gap < listing_margin(model, velocity):
                list_contact(model, contacts, world, index, collider.rigid, particle, arm)
                continue
        state.friction_spring[world, index, particle] = wp.vec3()


@wp.kernel
def press_colliders(model: Model, state: State, grid: Grid, contacts: Contacts, lanes: int) -> None:
    world, index, lane = wp.tid()
    if lane >= contacts.count[world, index]:
        return
    collider = model.colliders[world, index]
    shape = model.shapes[world, collider.shape]
    frame = frame_of(state.rigids[world, collider.rigid])
    softness = softening(contacts, world, collider.rigid)
    reaction, loss = wp.spatial_vector(), float(0.0)
    for entry in range(lane, contacts.count[world, index], lanes):
        particle = contacts.particles[world, index, entry]
        if grid.tile[world, particle] == NONE:
            continue
        arm, velocity = relative_motion(state, frame, world, particle, grid.travel[world, particle])
        surface = shape_distance(shape, model.shape_samples, arm - collider.offset)
        if surface[3] < -model.spacing:
            stop_world(state, world, CRUSHED)
        force, held = penalty_force(
            state.radius[world, particle] - surface[3],
            wp.vec3(surface[0], surface[1], surface[2]),
            velocity,
            state.friction_spring[world, index, particle],
            contact_spring(model, world, particle) * softness,
            collider.friction,
            model.substep,
        )
        state.friction_spring[world, index, particle] = held
        reaction += push_particle(model, grid, frame, world, particle, arm, force)
        loss -= wp.dot(force, velocity)
    load_rigid(model, state, frame, world, collider.rigid, reaction, loss)
