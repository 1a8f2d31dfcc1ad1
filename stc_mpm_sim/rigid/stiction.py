"""Static friction for the grip.

MuJoCo's friction resists only velocity, so a gripped tool creeps: by 0.05 mm/s at rest, and by 1 mm/s in a swing of
1 rad/s. Here the pads' friction also pulls the tool back to where it last stuck. It lets go near the limit of friction,
where MuJoCo would turn the pull into a force that lifts the pads.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.indexing import NONE, from_mujoco
from stc_mpm_sim.rigid.sensing import Sensing

wp.set_module_options(KERNEL_OPTIONS)

STIFFNESS = wp.constant(2.5e4)  # 1/s², about that of the contacts' normals
BREAKAWAY = wp.constant(2.0e-4)  # m at the pads, beyond which the tool has slipped, and sticks anew
STICKING = wp.constant(0.9)  # of the limit of friction
PAD_RADIUS = wp.constant(0.0125)  # m


@wp.struct
class Stiction:
    # (worlds, arms)
    margins: wp.array2d[float]  # N of friction that the pads had to spare in this step
    anchors: wp.array2d[wp.transform]  # the pads' TCP in the tool's frame, when it stuck
    drifts: wp.array2d[wp.spatial_vector]  # the tool's shift at that TCP, and its turn, since then
    centers: wp.array2d[wp.vec3]  # where that TCP is

    # MuJoCo's own arrays
    xpos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.quat]
    contact_frames: wp.array[wp.mat33]
    contact_rows: wp.array2d[int]
    aref: wp.array2d[float]


@wp.func
def _grip_of(sensing: Sensing, contact: int) -> wp.vec2i:
    """The arm whose pad and tool this contact is between, or NONE; and 1 if its normal points into the tool, or −1."""
    if contact < sensing.nacon[0]:
        geoms = sensing.contact_geoms[contact]
        for side in range(2):
            arm = sensing.pad_arms[sensing.geom_bodyid[geoms[side]]]
            if arm != NONE:  # noqa: SIM102, since Warp may index before it has tested
                if sensing.arms[arm].tool == sensing.geom_bodyid[geoms[1 - side]]:
                    return wp.vec2i(arm, 1 - 2 * side)
    return wp.vec2i(NONE, 0)


@wp.kernel
def measure_drift(stiction: Stiction, sensing: Sensing) -> None:
    world, index = wp.tid()
    arm = sensing.arms[index]
    if not arm.grips:
        return
    tool = wp.transform(stiction.xpos[world, arm.tool], from_mujoco(stiction.xquat[world, arm.tool]))
    pad = wp.transform(stiction.xpos[world, arm.pads[0]], from_mujoco(stiction.xquat[world, arm.pads[0]]))
    tcp, stuck = pad * arm.tcp_in_pad, tool * stiction.anchors[world, index]
    stiction.centers[world, index] = wp.transform_get_translation(tcp)
    shift = wp.transform_get_translation(stuck) - wp.transform_get_translation(tcp)
    error = wp.transform_get_rotation(stuck) * wp.quat_inverse(wp.transform_get_rotation(tcp))
    turn = wp.vec3(error[0], error[1], error[2]) * (2.0 * wp.sign(error[3]))
    anchored = wp.length_sq(wp.transform_get_rotation(stiction.anchors[world, index])) > 0.0
    if anchored and wp.length(shift) + PAD_RADIUS * wp.length(turn) < BREAKAWAY:
        stiction.drifts[world, index] = wp.spatial_vector(shift, turn)
    else:
        stiction.anchors[world, index] = wp.transform_inverse(tool) * tcp
        stiction.drifts[world, index] = wp.spatial_vector()


@wp.kernel
def pull_back(stiction: Stiction, sensing: Sensing) -> None:
    """Add to the acceleration that each pad's contact with the tool asks for along its two tangents."""
    contact = wp.tid()
    grip = _grip_of(sensing, contact)
    if grip[0] != NONE:
        world = sensing.contact_worlds[contact]
        lever, moved = (
            sensing.contact_points[contact] - stiction.centers[world, grip[0]],
            stiction.drifts[world, grip[0]],
        )
        drift = wp.spatial_top(moved) + wp.cross(wp.spatial_bottom(moved), lever)
        pull = stiction.contact_frames[contact] * drift * (-float(grip[1]) * STIFFNESS)
        for tangent in range(1, 3):
            row = stiction.contact_rows[contact, tangent]
            if row >= 0:
                stiction.aref[world, row] += pull[tangent]


@wp.kernel
def weigh_friction(stiction: Stiction, sensing: Sensing) -> None:
    contact = wp.tid()
    arm = _grip_of(sensing, contact)[0]
    if arm != NONE:
        force = stiction.contact_frames[contact] * wp.spatial_top(sensing.contact_forces[contact])
        margin = STICKING * sensing.arms[arm].friction * force[0] - wp.length(wp.vec2(force[1], force[2]))
        wp.atomic_add(stiction.margins, sensing.contact_worlds[contact], arm, margin)


@wp.kernel
def release_slipping(stiction: Stiction) -> None:
    """An anchor of zeros is none, so the next step drops a new one."""
    world, arm = wp.tid()
    if stiction.margins[world, arm] <= 0.0:
        stiction.anchors[world, arm] = wp.transform(wp.vec3(), wp.quat())
    stiction.margins[world, arm] = 0.0
