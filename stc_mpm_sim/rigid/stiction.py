"""Static friction for the grip.

MuJoCo's friction resists only velocity, so a gripped tool creeps: by 0.05 mm/s at rest, and by 1 mm/s in a swing of
1 rad/s. Here the pads' friction also pulls the tool back to where it last stuck. It lets go near the limit of friction,
where MuJoCo would turn the pull into a force that lifts the pads.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.rigid.drives import TARGET, Drives
from stc_mpm_sim.rigid.sensing import ARM_JOINTS, Sensing, is_grip
from stc_mpm_sim.rigid.telemetry import Telemetry

wp.set_module_options(KERNEL_OPTIONS)

STIFFNESS = wp.constant(2.5e4)  # 1/s², about that of the contacts' normals
BREAKAWAY = wp.constant(2.0e-4)  # m at the pads, beyond which the tool has slipped, and sticks anew
STICKING = wp.constant(0.9)  # of the limit of friction
PAD_RADIUS = wp.constant(0.0125)  # m


@wp.struct
class Stiction:
    friction: float
    margins: wp.array[float]  # (worlds,): N of friction that the pads had to spare in this step
    anchors: wp.array[wp.transform]  # (worlds,): the TCP's pose in the tool's frame, when it stuck
    drifts: wp.array[wp.spatial_vector]  # (worlds,): the tool's shift at the TCP, and its turn, since then

    # MuJoCo's own arrays
    contact_frames: wp.array[wp.mat33]
    contact_rows: wp.array2d[int]
    aref: wp.array2d[float]


@wp.func
def _grip_side(sensing: Sensing, contact: int) -> float:
    """1 for a pad's contact whose normal points into the tool, −1 for one that points out, and 0 for any other."""
    if contact >= sensing.nacon[0]:
        return 0.0
    geoms = sensing.contact_geoms[contact]
    first, second = sensing.geom_bodyid[geoms[0]], sensing.geom_bodyid[geoms[1]]
    if not is_grip(sensing, first, second):
        return 0.0
    return wp.where(second == sensing.tool, 1.0, -1.0)


@wp.kernel
def measure_drift(stiction: Stiction, drives: Drives, telemetry: wp.array[Telemetry]) -> None:
    world = wp.tid()
    tcp = telemetry[world].tcp
    stuck = telemetry[world].tool * stiction.anchors[world]
    shift = wp.transform_get_translation(stuck) - wp.transform_get_translation(tcp)
    error = wp.transform_get_rotation(stuck) * wp.quat_inverse(wp.transform_get_rotation(tcp))
    turn = wp.vec3(error[0], error[1], error[2]) * (2.0 * wp.sign(error[3]))
    commanded = int(0)  # A task's own actions go without: its episodes are too short for the creep to tell.
    for joint in range(ARM_JOINTS):
        commanded += int(drives.modes[world, joint] != TARGET)
    if commanded > 0 and wp.length(shift) + PAD_RADIUS * wp.length(turn) < BREAKAWAY:
        stiction.drifts[world] = wp.spatial_vector(shift, turn)
    else:
        stiction.anchors[world] = wp.transform_inverse(telemetry[world].tool) * tcp
        stiction.drifts[world] = wp.spatial_vector()


@wp.kernel
def pull_back(stiction: Stiction, sensing: Sensing, telemetry: wp.array[Telemetry]) -> None:
    """Add to the acceleration that each pad's contact with the tool asks for along its two tangents."""
    contact = wp.tid()
    side = _grip_side(sensing, contact)
    if side != 0.0:
        world = sensing.contact_worlds[contact]
        lever = sensing.contact_points[contact] - sensing.base - wp.transform_get_translation(telemetry[world].tcp)
        drift = wp.spatial_top(stiction.drifts[world]) + wp.cross(wp.spatial_bottom(stiction.drifts[world]), lever)
        pull = stiction.contact_frames[contact] * drift * (-side * STIFFNESS)
        for tangent in range(1, 3):
            row = stiction.contact_rows[contact, tangent]
            if row >= 0:
                stiction.aref[world, row] += pull[tangent]


@wp.kernel
def weigh_friction(stiction: Stiction, sensing: Sensing) -> None:
    contact = wp.tid()
    if _grip_side(sensing, contact) != 0.0:
        force = stiction.contact_frames[contact] * wp.spatial_top(sensing.contact_forces[contact])
        margin = STICKING * stiction.friction * force[0] - wp.length(wp.vec2(force[1], force[2]))
        wp.atomic_add(stiction.margins, sensing.contact_worlds[contact], margin)


@wp.kernel
def release_slipping(stiction: Stiction) -> None:
    """An anchor of zeros is beyond the breakaway, so the next step drops a new one."""
    world = wp.tid()
    if stiction.margins[world] <= 0.0:
        stiction.anchors[world] = wp.transform(wp.vec3(), wp.quat())
    stiction.margins[world] = 0.0
