"""A law of one's own: a Neo-Hookean solid, with a share of its shear stiffness in a Maxwell branch.

The branch is a Neo-Hookean spring whose rest shape creeps towards the present one. `register_law(Maxwell)` adds it.
"""

from dataclasses import dataclass
from typing import Annotated

import warp as wp

from stc_mpm_sim.core.constraints import between, within
from stc_mpm_sim.materials.law import ConstitutiveLaw, LawFunctions, Point, Response
from stc_mpm_sim.materials.neo_hookean import kirchhoff_stress, split_energy
from stc_mpm_sim.materials.stretches import deviator, isotropic, volume_change, volume_terms


@wp.struct
class Parameters:
    share: float
    time: float  # s


@wp.struct
class Branch:
    rest: wp.mat33  # C⁻¹ − I of the shape at which the spring is slack, at constant volume


@wp.func
def _distortion(point: Point) -> wp.mat33:
    """F at constant volume."""
    gradient = point.displacement_gradient
    return (isotropic(1.0) + gradient) * wp.sqrt(volume_terms(volume_change(gradient))[1])


@wp.func(inline=True)
def _spring(point: Point, parameters: Parameters, branch: Branch) -> tuple[wp.mat33, float]:
    """Its stress in Pa, and its energy in J/m³ to second order."""
    distortion, modulus = _distortion(point), parameters.share * point.shear
    strain = deviator(distortion * (isotropic(1.0) + branch.rest) * wp.transpose(distortion))
    return strain * modulus, 0.25 * modulus * wp.ddot(strain, strain)


@wp.func(inline=True)
def _respond(point: Point, parameters: Parameters, branch: Branch) -> tuple[Response, Branch]:
    gradient, distortion = point.displacement_gradient, _distortion(point)
    slack = wp.inverse(wp.transpose(distortion) * distortion) - isotropic(1.0)
    crept = Branch(branch.rest + (slack - branch.rest) * (point.substep / (point.substep + parameters.time)))
    stress, energy = _spring(point, parameters, crept)
    stress += kirchhoff_stress(gradient, (1.0 - parameters.share) * point.shear, point.bulk)
    return Response(gradient, stress, 2.0 * energy * point.substep / parameters.time, 0.0, 0.0, True), crept


@wp.func(inline=True)
def _respond_vectorised(point: Point, parameters: Parameters, branch: Branch) -> tuple[Response, Branch, bool]:
    response, crept = _respond(point, parameters, branch)
    return response, crept, True  # it has no branches, and holds at any strain


@wp.func
def _energy(point: Point, parameters: Parameters, branch: Branch) -> wp.vec2:
    _, energy = _spring(point, parameters, branch)
    lasting = split_energy(point.displacement_gradient, (1.0 - parameters.share) * point.shear, point.bulk)
    return lasting + wp.vec2(energy, 0.0)


@dataclass(kw_only=True)
class Maxwell(ConstitutiveLaw):
    name = "maxwell"

    relaxing_share: Annotated[float, between(0, 1)] = 0.5  # of the shear modulus
    relaxation_time: Annotated[float, within(1e-6, 1e3, "s")]  # s

    def functions(self) -> LawFunctions:
        return LawFunctions(_respond, _energy, Parameters, Branch, respond_vectorised=_respond_vectorised)

    def parameters(self, cell_head: float) -> tuple[float, float]:
        return self.relaxing_share, self.relaxation_time
