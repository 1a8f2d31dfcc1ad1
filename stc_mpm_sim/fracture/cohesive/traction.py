"""The force between a blade's edge and one particle: a spring that slips at the particle's share of the resistance."""

import warp as wp

from stc_mpm_sim.core.model import Model
from stc_mpm_sim.fracture.cohesive.onset import (
    stiffest_edge_spring,
)

# In fast slicing, a limit that followed every tremor of its own direction would rock undamped food, as a brake
# squeals. So the cosine in it is filtered over this many seconds.
TREMOR_TIME = wp.constant(0.01)
# Spacings that a holding edge may sink in. That squeezes material by about its own stiffness, and it is pinched off.
PINCH = wp.constant(0.5)
EDGE_GIVE = wp.constant(0.15)  # particle spacings that an edge may sink in before it cuts


@wp.func
def edge_stiffness(model: Model, world: int, particle: int, limit: float, contact_stiffness: float) -> float:
    """Return the stiffness in N/m of the spring by which an edge holds a particle with up to `limit` N.

    It is that of any contact, or as much stiffer as tough, soft food needs and the substep allows.
    """
    return wp.max(
        contact_stiffness,
        wp.min(limit / (EDGE_GIVE * model.spacing), stiffest_edge_spring(model, world, particle)),
    )


@wp.func
def edge_force(
    resistance: wp.vec2, advance: wp.vec2, held: wp.vec3, spring: wp.vec2, substep: float
) -> tuple[wp.vec2, wp.vec3]:
    """Return the edge's force on a particle in N along x and z, and the spring's state for the next substep.

    `advance` is the edge's velocity past the particle in m/s, and `spring` is (N/m, N s/m). The edge sticks until the
    force reaches resistance · direction, and then slips. Slipping spends the toughness once per new area, whatever the
    direction, which is Atkins' law of slicing.
    """
    stretched = wp.vec2(held[0], held[1]) + advance * (spring[0] * substep)
    force = stretched + advance * spring[1]
    size = wp.length(force)
    cosine = wp.max(wp.dot(wp.normalize(resistance), wp.normalize(force)), 0.0)
    steady = wp.where(held[2] == 0.0, cosine, wp.lerp(held[2], cosine, wp.min(substep / TREMOR_TIME, 1.0)))
    steady = wp.min(steady, 2.0 * cosine)  # a blade that turns back is free at once
    limit = wp.length(resistance) * steady
    if size > limit:
        force *= limit / size
        stretched = force
    return force, wp.vec3(stretched[0], stretched[1], steady)


@wp.func
def holding_force(
    resistance: wp.vec2, advance: wp.vec2, held: wp.vec3, spring: wp.vec2, friction: float, most: float, substep: float
) -> tuple[wp.vec2, wp.vec3]:
    """Return what `edge_force` does, for an edge that pushes with up to `most` N and slides with friction."""
    forward = wp.normalize(resistance)
    along = wp.vec2(forward[1], -forward[0])
    stretched = wp.vec2(held[0], held[1]) + advance * (spring[0] * substep)
    force = stretched + advance * spring[1]
    push = wp.clamp(wp.dot(force, forward), 0.0, most)
    kept = forward * wp.clamp(wp.dot(stretched, forward), 0.0, most)
    kept += along * wp.clamp(wp.dot(stretched, along), -friction * push, friction * push)
    rub = wp.clamp(wp.dot(force, along), -friction * push, friction * push)
    return forward * push + along * rub, wp.vec3(kept[0], kept[1], 0.0)
