"""Grips: particles held by springs to where they started, plus the travel of a prescribed rigid body."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.frame import frame_of, relative_motion
from stc_mpm_sim.core.grid import NONE, Grid, own_slots
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.mpm.contact.penalty import Contacts, contact_spring, load_rigid, push_particle, reaction_to

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def pull_grips(model: Model, state: State, grid: Grid, contacts: Contacts) -> None:
    """Apply one substep's spring force to each particle that a grip holds."""
    world, index = wp.tid()
    held = model.held[index]
    tile, slots = grid.tile[world, held.particle], own_slots(model, grid, world)
    if tile == NONE or state.fault[world] != 0:
        return
    if grid.tile_start[world, tile] < slots[0] or grid.tile_start[world, tile] >= slots[1]:
        return
    body = model.bodies[world, int(model.body[world, held.particle])]
    anchor = wp.vec3(body.position - held.origin) + wp.quat_rotate(body.rotation, model.rest[world, held.particle])
    frame = frame_of(state.rigids[world, held.rigid])
    arm, velocity = relative_motion(state, frame, world, held.particle, grid.travel[world, held.particle])
    spring = contact_spring(model, world, held.particle)
    force = (anchor - arm) * spring[0] - velocity * spring[1]
    push_particle(model, grid, frame, world, held.particle, force)
    load_rigid(model, contacts, world, held.rigid, reaction_to(force, arm, velocity))
