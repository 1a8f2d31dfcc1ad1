"""Let a particle give way for good when it is loaded past its strength. See materials.crushing for the criterion."""

import warp as wp

from stc_mpm_sim.core.grid import Grid
from stc_mpm_sim.core.model import NO_DAMAGE, Model, State, material_of
from stc_mpm_sim.fracture.blade import edge_distance
from stc_mpm_sim.fracture.strain_damage.evolution import largest_eigenvalue
from stc_mpm_sim.materials.crushing import compliant_strain, equivalent_stress
from stc_mpm_sim.materials.stretches import stretched_by


@wp.func
def can_be_crushed(model: Model, world: int, material: int) -> bool:
    """Tell whether a material has a strength, and neither a damage model nor a flow of its own."""
    elastic = model.damage_laws[world, material].kind == NO_DAMAGE and not model.laws[world, material].yields
    return elastic and model.materials[world, material].strength > 0.0


@wp.func
def _edge_stress(model: Model, state: State, grid: Grid, world: int, particle: int) -> float:
    """Return the stress in Pa that cutting edges put on a particle. A line load's falls as one over the distance.

    The toughness has paid for what this stress does. If it crushed as well, a fine grid would dent where it should cut.
    """
    stress = float(0.0)
    for index in range(model.blades.shape[1]):
        if grid.edge_load[world, index] > 0.0:
            blade = model.blades[world, index]
            rigid = state.rigids[world, blade.rigid]
            arm = wp.vec3(state.position[world, particle] - rigid.position)
            distance = edge_distance(model, blade, wp.quat_rotate_inv(rigid.rotation, arm) - blade.offset)
            stress += grid.edge_load[world, index] / wp.max(distance, model.cell_size)
    return stress


@wp.func
def crush(model: Model, state: State, grid: Grid, world: int, particle: int, stress: wp.mat33) -> wp.mat33:
    """Return the part of a trial Kirchhoff stress, in Pa, that a particle bears.

    The strain of the rest is lost for good.
    """
    material = material_of(model, world, particle)
    load = equivalent_stress(stress, material.shear, material.bulk)
    if not load > material.strength or not can_be_crushed(model, world, int(model.material[world, particle])):
        return stress
    borne = (material.strength + _edge_stress(model, state, grid, world, particle)) / load
    if borne >= 1.0:
        return stress
    flow = compliant_strain(stress, material.shear, material.bulk) * (1.0 - borne)
    state.displacement_gradient[world, particle] = stretched_by(state.displacement_gradient[world, particle], -flow)
    state.dissipated[world, particle] = state.dissipated[world, particle] + 0.5 * (1.0 + borne) * wp.ddot(stress, flow)
    # It is flattened, and its neighbours with it. With their first radii, a plate would meet them all at once.
    state.radius[world, particle] = state.radius[world, particle] * wp.exp(-largest_eigenvalue(-flow, 0.0))
    return stress * borne
