"""A solid that is linear in the Hencky strain at any stress. It cracks only with a damage model."""

from dataclasses import dataclass

import warp as wp

from stc_mpm_sim.materials.hencky import kirchhoff_stress, split_energy
from stc_mpm_sim.materials.law import ConstitutiveLaw, LawFunctions, Nothing, Point, Response, elastic_response
from stc_mpm_sim.materials.stretches import hencky_strain


@wp.func(inline=True)
def _respond(point: Point, parameters: Nothing, state: Nothing) -> tuple[Response, Nothing]:
    return elastic_response(
        point, kirchhoff_stress(hencky_strain(point.displacement_gradient), point.shear, point.bulk)
    ), state


@wp.func
def _energy(point: Point, parameters: Nothing, state: Nothing) -> wp.vec2:
    return split_energy(point.displacement_gradient, point.shear, point.bulk)


@dataclass(kw_only=True)
class Brittle(ConstitutiveLaw):
    name = "brittle"

    def functions(self) -> LawFunctions:
        return LawFunctions(_respond, _energy)
