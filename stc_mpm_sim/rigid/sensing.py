"""What the arm feels: the table's and the material's load on it, and on the tool for as long as it holds that."""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)

ARM_JOINTS = wp.constant(7)


@wp.struct
class Sensing:
    """MuJoCo numbers the bodies outwards from the base, with the tool last."""

    rigid_step: float
    first_link: int  # the body that the first joint moves
    left_finger: int  # the right one is next
    tool: int
    base: wp.vec3
    contact_forces: wp.array[wp.spatial_vector]
    loads: wp.array2d[wp.spatial_vector]  # (worlds, bodies): of this step's contacts, about the base
    touches: wp.array2d[int]  # (worlds, bodies): a finger's contacts with the tool in this step
    holding: wp.array[int]  # (worlds,): whether both fingers touch the tool
    impulse: wp.array2d[wp.float64]  # (worlds, 13): see Arm.external_impulse
    rigid_impulse: wp.array2d[wp.vec3d]  # (worlds, bodies): N·s of all contacts but the grip's, since it was cleared

    # MuJoCo's own arrays
    nacon: wp.array[int]
    contact_worlds: wp.array[int]
    contact_geoms: wp.array[wp.vec2i]
    contact_points: wp.array[wp.vec3]
    geom_bodyid: wp.array[int]
    xipos: wp.array2d[wp.vec3]
    xanchor: wp.array2d[wp.vec3]
    xaxis: wp.array2d[wp.vec3]
    xfrc_applied: wp.array2d[wp.spatial_vector]


@wp.func
def shifted_wrench(wrench: wp.spatial_vector, lever: wp.vec3) -> wp.spatial_vector:
    """The same wrench about a point from which `lever` leads to the old one."""
    force = wp.spatial_top(wrench)
    return wp.spatial_vector(force, wp.spatial_bottom(wrench) + wp.cross(lever, force))


@wp.func
def is_grip(sensing: Sensing, first: int, second: int) -> bool:
    """Whether these two bodies are a finger and the tool."""
    return wp.max(first, second) == sensing.tool and wp.min(first, second) >= sensing.left_finger


@wp.kernel
def gather_contacts(sensing: Sensing) -> None:
    contact = wp.tid()
    if contact < sensing.nacon[0]:
        world, geoms = sensing.contact_worlds[contact], sensing.contact_geoms[contact]
        first, second = sensing.geom_bodyid[geoms[0]], sensing.geom_bodyid[geoms[1]]
        wrench = shifted_wrench(sensing.contact_forces[contact], sensing.contact_points[contact] - sensing.base)
        wp.atomic_sub(sensing.loads, world, first, wrench)
        wp.atomic_add(sensing.loads, world, second, wrench)
        if is_grip(sensing, first, second):
            wp.atomic_add(sensing.touches, world, wp.min(first, second), 1)
        else:
            impulse = wp.vec3d(wp.spatial_top(wrench) * sensing.rigid_step)
            if first >= sensing.first_link:  # and not the table, on which several links' loads would add up
                wp.atomic_sub(sensing.rigid_impulse, world, first, impulse)
            if second >= sensing.first_link:
                wp.atomic_add(sensing.rigid_impulse, world, second, impulse)


@wp.kernel
def sum_external_loads(sensing: Sensing) -> None:
    """From the tool inwards, since a joint bears all that is beyond it. The grip's own forces cancel."""
    world = wp.tid()
    holding = sensing.touches[world, sensing.left_finger] > 0 and sensing.touches[world, sensing.left_finger + 1] > 0
    sensing.holding[world] = int(holding)
    total = wp.spatial_vector()
    for body in range(sensing.tool, -1, -1):
        if body >= sensing.first_link and (holding or body < sensing.tool):
            total += sensing.loads[world, body]
            total += shifted_wrench(sensing.xfrc_applied[world, body], sensing.xipos[world, body] - sensing.base)
        sensing.loads[world, body] = wp.spatial_vector()
        sensing.touches[world, body] = 0
        joint = body - sensing.first_link
        if joint >= 0 and joint < ARM_JOINTS:
            moment = wp.spatial_bottom(shifted_wrench(total, sensing.base - sensing.xanchor[world, joint]))
            sensing.impulse[world, 6 + joint] += wp.float64(
                wp.dot(sensing.xaxis[world, joint], moment) * sensing.rigid_step
            )
    for axis in range(6):
        sensing.impulse[world, axis] += wp.float64(total[axis] * sensing.rigid_step)
