"""Grips: particles held by springs to where they started, plus the travel of a prescribed rigid body."""

import warp as wp

from stc_mpm_sim.device import KERNEL_OPTIONS
from stc_mpm_sim.mpm.contact import contact_spring, frame_of, load_rigid, push_particle, relative_motion
from stc_mpm_sim.mpm.grid import NONE, Grid
from stc_mpm_sim.mpm.model import Model, State

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def pull_grips(model: Model, state: State, grid: Grid) -> None:
    world, index = wp.tid()
    held = model.held[index]
    if grid.tile[world, held.particle] == NONE:
        return
    body = model.bodies[world, int(model.body[world, held.particle])]
    anchor = wp.vec3(body.position - held.origin) + wp.quat_rotate(body.rotation, model.rest[world, held.particle])
    frame = frame_of(state.rigids[world, held.rigid])
    arm, velocity = relative_motion(state, frame, world, held.particle, grid.travel[world, held.particle])
    spring = contact_spring(model, world, held.particle)
    force = (anchor - arm) * spring[0] - velocity * spring[1]
    reaction = push_particle(model, grid, frame, world, held.particle, arm, force)
    load_rigid(model, state, frame, world, held.rigid, reaction, -wp.dot(force, velocity))
