"""Two-way coupling between the arm's bodies in MuJoCo and the material.

Each body that touches the material has a proxy in the solver. Through the substeps the proxy answers the
material with the body's own inertia, while everything else pushes it as hard as in the last rigid step. MuJoCo
then takes the same interval with the material's mean wrench. So no force arrives late, and a light tool stays
stable against stiff food.

While the tool does not slip, its proxy has the wrist's inertia too. With its own alone, the arm would reach heavy food
only through last step's force, and that delay would feed a chatter.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.model import DIVERGED, Model, Rigid, State, inertia_of, stop_world
from stc_mpm_sim.rigid.motion import Motion, turn_tensor

wp.set_module_options(KERNEL_OPTIONS)

# A proxy never jumps, since stiff contact would ring. It steers out this share of its error in each step.
# That is stable against a piece of up to 2 / CORRECTION times the proxy's own inertia.
CORRECTION = wp.constant(0.2)
SLIPPING = wp.constant(0.02)  # m/s of a tool in the hand
TOOL_RADIUS = wp.constant(0.05)  # m, at which its spin counts towards that


@wp.struct
class Coupling:
    rigid_step: float
    rigids: wp.array[int]  # each proxy's index in the solver
    bodies: wp.array[int]  # and its body's in MuJoCo
    roots: wp.array[int]  # the root of that body's tree
    holding: wp.array[int]  # (worlds,): whether both fingers touch the tool
    last_twist: wp.array2d[wp.spatial_vector]  # (worlds, proxies): velocity and spin one step ago

    # MuJoCo's own arrays, (worlds, bodies)
    xipos: wp.array2d[wp.vec3]
    xquat: wp.array2d[wp.quat]
    cvel: wp.array2d[wp.spatial_vector]
    subtree_com: wp.array2d[wp.vec3]
    xfrc_applied: wp.array2d[wp.spatial_vector]


@wp.func
def from_mujoco(turn: wp.quat) -> wp.quat:
    """MuJoCo puts w first."""
    return wp.quat(turn[1], turn[2], turn[3], turn[0])


@wp.func
def _mujoco_body(coupling: Coupling, world: int, proxy: int) -> Rigid:
    body = coupling.bodies[proxy]
    center, turn, twist = coupling.xipos[world, body], coupling.xquat[world, body], coupling.cvel[world, body]
    spin = wp.spatial_top(twist)
    velocity = wp.spatial_bottom(twist) + wp.cross(spin, center - coupling.subtree_com[world, coupling.roots[proxy]])
    return Rigid(wp.vec3d(center), from_mujoco(turn), wp.vec3d(velocity), spin, wp.vec3d())


@wp.kernel
def place_proxies(state: State, coupling: Coupling, chosen: wp.array[wp.bool]) -> None:
    world, proxy = wp.tid()
    if chosen[world]:
        body = _mujoco_body(coupling, world, proxy)
        state.rigids[world, coupling.rigids[proxy]] = body
        coupling.last_twist[world, proxy] = wp.spatial_vector(wp.vec3(body.velocity), body.spin)


@wp.kernel
def check_grip(state: State, coupling: Coupling, anchors: wp.array[wp.transform]) -> None:
    """The first two proxies are the tool's and the hand's. Stiction has no anchor near the limit of friction.

    There the tool answers any further force alone, and a heavier proxy would knock it out of the hand.
    """
    world = wp.tid()
    tool, hand = _mujoco_body(coupling, world, 0), _mujoco_body(coupling, world, 1)
    shift = wp.vec3(tool.velocity - hand.velocity) - wp.cross(hand.spin, wp.vec3(tool.position - hand.position))
    slip = wp.length(shift) + TOOL_RADIUS * wp.length(tool.spin - hand.spin)
    anchored = wp.length_sq(wp.transform_get_rotation(anchors[world])) > 0.0
    state.gripped[world] = coupling.holding[world] > 0 and anchored and slip < SLIPPING


@wp.kernel
def steer_proxies(model: Model, state: State, motion: Motion, coupling: Coupling) -> None:
    world, proxy = wp.tid()
    index = coupling.rigids[proxy]
    inertia = inertia_of(model, state, world, index)
    rigid = state.rigids[world, index]
    body = _mujoco_body(coupling, world, proxy)
    if not (wp.isfinite(body.position) and wp.isfinite(body.velocity)):
        stop_world(state, world, DIVERGED)
        return
    rate = 1.0 / coupling.rigid_step

    twist = wp.spatial_vector(wp.vec3(body.velocity), body.spin)
    change = twist - coupling.last_twist[world, proxy]
    coupling.last_twist[world, proxy] = twist
    material = motion.step_impulse[world, index]
    motion.step_impulse[world, index] = wp.spatial_vector()
    motion.outside[world, index] = rate * wp.spatial_vector(
        wp.spatial_top(change) - wp.spatial_top(material) * float(inertia.inverse_mass),
        turn_tensor(body.rotation, inertia.tensor, wp.spatial_bottom(change)) - wp.spatial_bottom(material),
    )

    error = body.rotation * wp.quat_inverse(rigid.rotation)
    rigid.spin = body.spin + wp.vec3(error[0], error[1], error[2]) * (2.0 * wp.sign(error[3]) * CORRECTION * rate)
    rigid.velocity = body.velocity + (body.position - rigid.position) * wp.float64(CORRECTION * rate)
    rigid.angular_momentum = wp.vec3d(turn_tensor(rigid.rotation, inertia.tensor, rigid.spin))
    state.rigids[world, index] = rigid


@wp.kernel
def load_bodies(state: State, motion: Motion, coupling: Coupling) -> None:
    world, proxy = wp.tid()
    wrench = motion.step_impulse[world, coupling.rigids[proxy]] / coupling.rigid_step
    coupling.xfrc_applied[world, coupling.bodies[proxy]] = wp.where(
        state.fault[world] == 0, wrench, wp.spatial_vector()
    )
