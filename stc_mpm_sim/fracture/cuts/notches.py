"""A notch is a cut that a body starts with. Every body's has the number 0, since bodies are separate pieces."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.model import Model, State
from stc_mpm_sim.fracture.blade import side_of, swept_share

wp.set_module_options(KERNEL_OPTIONS)


@wp.kernel
def cut_notch(model: Model, state: State, chosen: wp.array[wp.bool]) -> None:
    """Mark the particles of the chosen worlds as if a blade had cut each notch."""
    world, index, particle = wp.tid()
    notch = model.notches[index]
    if not chosen[world] or int(model.body[world, particle]) != notch.body:
        return
    point = wp.transform_point(notch.from_body, model.rest[world, particle])
    passed = swept_share(model, point[2])
    state.cuts_in_use[world] = wp.uint64(1)
    state.sides[world, particle] = wp.where(side_of(model, point[1]) > 0.0, wp.uint64(1), wp.uint64(0))
    state.passed[world, 0, particle] = wp.uint8(passed * 255.0 + 0.5)
    if passed >= 0.5 and wp.abs(point[1]) < 1.05 * model.spacing:
        state.faces[world, particle] = wp.uint64(1)
        state.radius[world, particle] = wp.min(state.radius[world, particle], wp.abs(point[1]))
