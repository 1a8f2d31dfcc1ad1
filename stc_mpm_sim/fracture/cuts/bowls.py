"""A spoon's wall is thinner than the grid, so material that flows is cut along it for as long as it is there.

Without that, what is inside the bowl would stay tied through shared nodes to what is outside. The marks follow
from position alone, so the material closes up again behind the spoon, unless the wall has parted a piece.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.frame import frame_of
from stc_mpm_sim.core.model import MAX_CUTS, Model, State, law_of, own_part, particle_count
from stc_mpm_sim.fracture.blade import cut_bit, swept_share
from stc_mpm_sim.geometry.shapes.spoon import bowl_of

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def mark_bowl(model: Model, state: State, index: int, lanes: int) -> None:
    """Mark flowing particles with their side of a spoon's wall. Bowls take the highest cut numbers."""
    world, lane = wp.tid()
    collider, cut = model.colliders[world, model.bowls[index]], MAX_CUTS - 1 - index
    bowl = bowl_of(model.shapes[world, collider.shape])
    frame = frame_of(state.rigids[world, collider.rigid])
    particles = own_part(model, particle_count(model, state, world))
    positions, all_sides, marks = state.position[world], state.sides[world], state.passed[world, cut]
    centre = frame.position + wp.vec3d(frame.axes * collider.offset)
    band = 3.0 * model.cell_size  # no particle further from the wall shares a node with its other side
    far = wp.float64(bowl.radius + band)
    for particle in range(particles[0] + lane, particles[1], lanes):
        is_unmarked = all_sides[particle] & cut_bit(cut) == wp.uint64(0) and marks[particle] == wp.uint8(0)
        if is_unmarked and wp.length_sq(positions[particle] - centre) > far * far:  # as most are
            continue
        point = wp.vec3(positions[particle] - frame.position) * frame.axes - collider.offset
        beyond = wp.length(point) - bowl.radius
        sides, passed = all_sides[particle] & ~cut_bit(cut), 0.0
        if law_of(model, world, particle).flows:
            sides |= wp.where(beyond < 0.0, cut_bit(cut), wp.uint64(0))
            if wp.abs(beyond) < band:
                reach = wp.sqrt(point[0] * point[0] + point[1] * point[1])
                passed = swept_share(model, (reach * bowl.rim[1] - point[2] * bowl.rim[0]) / bowl.radius)
        all_sides[particle] = sides
        marks[particle] = wp.uint8(passed * 255.0 + 0.5)
