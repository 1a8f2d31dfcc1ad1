"""Cut onset: how a cut starts in a body with a skin.

Particles give under an edge by more than a skin is thick, so the edge's place among them cannot tell whether it is
through. Instead the skin resists wherever the edge presses into it, until the load is near its limit and mostly slips.
From then on the cut is *under way*, and its resistance follows from its place. If the dent by then holds more energy
than the rest of the skin's thickness costs, the skin under the edge *bursts*, and resists no more.
"""

import warp as wp

from stc_mpm_sim.core.model import Model, State, mass_of
from stc_mpm_sim.geometry.distance import shape_distance

STARTING, UNDER_WAY, BURST = (wp.constant(wp.uint8(stage)) for stage in range(3))  # of `State.onset`
NEAR_LIMIT = wp.constant(0.785)  # π/4: the mean load of Hertz's contact, when its middle is at the limit
LEAST_GIVE = wp.constant(0.1)  # particle spacings that an edge sinks in before it slips
MOST_SLIP = wp.constant(0.25)  # spacings of slip that start the cut in a skin that is thicker than this


@wp.func
def skin_thickness(model: Model, world: int, particle: int) -> float:
    """Return the thickness in m of the outermost skin of a particle's body, or zero if it has none."""
    body = model.bodies[world, int(model.body[world, particle])]
    thickness = float(0.0)
    for number in range(body.first_region, body.first_region + body.regions):
        skin = model.regions[world, number].skin
        thickness = wp.where(skin > 0.0, skin, thickness)
    return thickness


@wp.func
def is_starting(model: Model, state: State, world: int, index: int, particle: int) -> bool:
    """Tell whether blade `index` has yet to get through the skin at this particle."""
    return state.onset[world, index, particle] == STARTING and skin_thickness(model, world, particle) > 0.0


@wp.func
def skin_stage(
    model: Model, state: State, world: int, index: int, particle: int, at: wp.vec3, advance: wp.vec3
) -> wp.uint8:
    """Return the stage of the cut at a stretch of edge, given in its body's frame. One deep inside is under way."""
    if skin_thickness(model, world, particle) == 0.0:
        return UNDER_WAY
    shape = model.shapes[world, int(model.body[world, particle])]
    entering = shape_distance(shape, model.shape_samples, at - advance * (1.5 * model.spacing))[3] > 0.0
    return wp.where(entering, state.onset[world, index, particle], UNDER_WAY)


@wp.func
def slipped(slip: float, limit: wp.vec2, force: wp.vec2, travel: wp.vec2) -> float:
    """Return the next `State.slip` in m. It wears off while the edge holds, so slip under a light load is forgotten."""
    onward = wp.max(wp.dot(travel, wp.normalize(limit)), 0.0)
    return wp.max(slip + wp.where(wp.length(force) > 0.999 * wp.length(limit), onward, -onward), 0.0)


class Evidence(wp.types.vector(5, float)):  # type: ignore[misc]
    """The sums that tell whether a cut has started.

    They are the edge's force along its x and z, and its resistance likewise, in N. The last is the force squared where
    it slips, less that where it holds, so the particles that bear most of it have most say.
    """


@wp.func
def onset_evidence(model: Model, state: State, world: int, index: int, particle: int, resistance: wp.vec2) -> Evidence:
    """Return one particle's term of the sums that `has_started` judges."""
    held = state.edge_spring[world, index, particle]
    needed = wp.min(skin_thickness(model, world, particle), MOST_SLIP * model.spacing)
    slipping = wp.length_sq(wp.vec2(held[0], held[1])) * wp.sign(state.slip[world, index, particle] - needed)
    return Evidence(held[0], held[1], resistance[0], resistance[1], slipping)


@wp.func
def has_started(evidence: Evidence) -> bool:
    """Tell from a body's sums whether its cut has started. Slip alone would not do: a block's corners slip early."""
    force, resistance = wp.vec2(evidence[0], evidence[1]), wp.vec2(evidence[2], evidence[3])
    return evidence[4] > 0.0 and wp.length_sq(force) > NEAR_LIMIT * wp.dot(
        force, resistance
    )  # less in slicing, by Atkins


@wp.func
def _fold_width(model: Model, world: int, particle: int, line_load: float) -> float:
    """Return the distance in m from a line load (N/m) within which a body's flesh is strained by about one."""
    flesh = model.materials[world, int(model.body[world, particle])]
    modulus = (
        4.0 * flesh.shear * (3.0 * flesh.bulk + flesh.shear) / (3.0 * flesh.bulk + 4.0 * flesh.shear)
    )  # E/(1 − ν²)
    return wp.max(line_load / modulus, 1.0e-9)


@wp.func
def stage_after_onset(model: Model, world: int, particle: int, line_load: float) -> wp.uint8:
    """Return BURST or UNDER_WAY for the skin at a particle, as a cut starts under a line load in N/m.

    A dent is about two fold widths deep, so it holds the energy of the load times one.
    """
    return wp.where(
        _fold_width(model, world, particle, line_load) > skin_thickness(model, world, particle), BURST, UNDER_WAY
    )


@wp.func
def onset_stiffness(model: Model, world: int, particle: int, limit: float, line_load: float) -> float:
    """Return the stiffness in N/m of the spring by which an edge holds a particle of a skin with up to `limit` N.

    By Flamant's solution a dent deepens with the logarithm of how narrow the load is, until the flesh folds. The spring
    gives what a cell that is wider than the fold cannot.
    """
    fold = _fold_width(model, world, particle, line_load)
    give = wp.max(2.0 / wp.pi * fold * wp.log(model.cell_size / fold), LEAST_GIVE * model.spacing)
    return wp.min(limit / give, stiffest_edge_spring(model, world, particle))


@wp.func
def stiffest_edge_spring(model: Model, world: int, particle: int) -> float:
    """Return the stiffness in N/m that the substep allows, for a held line of particles that moves its neighbours."""
    return 2.0 * mass_of(model, world, particle) / (model.substep * model.substep)
