"""A rigid body's frame, in the form that kernels use to compare particles with it."""

import warp as wp

from stc_mpm_sim.core.model import (
    Rigid,
    State,
)


@wp.struct
class Frame:
    """A rigid body's centre of mass (m), axes, velocity (m/s) and spin (rad/s), all in the world's axes."""

    position: wp.vec3d
    axes: wp.mat33
    velocity: wp.vec3
    spin: wp.vec3


@wp.func
def frame_of(rigid: Rigid) -> Frame:
    return Frame(rigid.position, wp.quat_to_matrix(rigid.rotation), wp.vec3(rigid.velocity), rigid.spin)


@wp.func
def seen_by(rigid: Rigid, point: wp.vec3d) -> wp.vec3:
    """Return a point of the world from a body's centre of mass, in its axes."""
    return wp.quat_rotate_inv(rigid.rotation, wp.vec3(point - rigid.position))


@wp.func
def relative_motion(state: State, frame: Frame, world: int, particle: int, travel: wp.vec3) -> tuple[wp.vec3, wp.vec3]:
    """Return a particle's position from the centre of mass (m) and its velocity past the body (m/s).

    Both are in the body's axes. `travel` is how far the particle has moved since `state.position` was written.
    """
    arm = wp.vec3(state.position[world, particle] - frame.position) + travel
    velocity = state.velocity[world, particle] - frame.velocity - wp.cross(frame.spin, arm)
    return arm * frame.axes, velocity * frame.axes
