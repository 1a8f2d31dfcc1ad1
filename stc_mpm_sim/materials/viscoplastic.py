"""Herschel–Bulkley flow, after Yue et al. (2015): in shear, τ = τ_y + consistency × γ̇^power."""

from dataclasses import dataclass
from typing import Annotated

import warp as wp

from stc_mpm_sim.core.constraints import within
from stc_mpm_sim.materials.hencky import kirchhoff_stress, split_energy
from stc_mpm_sim.materials.law import (
    ConstitutiveLaw,
    FlowCurve,
    LawFunctions,
    Nothing,
    Point,
    Response,
    YieldStress,
    elastic_response,
    yield_shear,
)
from stc_mpm_sim.materials.stretches import MAX_ITERATIONS, deviator, hencky_strain, isotropic, stretched_by


@wp.struct
class Parameters:
    yield_shear: float  # τ_y, in Pa
    consistency: float  # Pa s^power
    power: float


@wp.func
def _relaxed_stress(excess: float, shear: float, consistency: float, power: float, substep: float) -> float:
    """The part of a trial shear stress's `excess` over τ_y that flows away in one backward Euler step, in Pa.

    Its share u solves u + c u^power = 1. In ln u that is convex for any power, so Newton's method falls to the root
    from an upper bound, and nothing overflows.
    """
    if consistency == 0.0:
        return excess
    if power == 1.0:
        return excess * shear * substep / (shear * substep + consistency)
    log_c = wp.log(consistency / excess) + power * wp.log(excess / (shear * substep))
    log_share = float(wp.min(0.0, -log_c / power))
    for _ in range(MAX_ITERATIONS):
        share, viscous = wp.exp(log_share), wp.exp(log_c + power * log_share)
        step = (share + viscous - 1.0) / (share + power * viscous)
        if step < 1.0e-3:
            return excess * share * (1.0 - step)
        log_share -= step
    return excess * wp.exp(log_share)


@wp.func(inline=True)
def _respond(point: Point, parameters: Parameters, state: Nothing) -> tuple[Response, Nothing]:
    trial, shear, bulk = hencky_strain(point.displacement_gradient), point.shear, point.bulk
    distortion, dilation = deviator(trial), wp.trace(trial)
    shear_stress = shear * wp.sqrt(2.0 * wp.ddot(distortion, distortion))
    if not shear_stress > parameters.yield_shear:
        return elastic_response(point, kirchhoff_stress(trial, shear, bulk)), state
    excess = shear_stress - parameters.yield_shear
    relaxed = _relaxed_stress(excess, shear, parameters.consistency, parameters.power, point.substep)
    share, slip = relaxed / shear_stress, relaxed / shear
    stress = distortion * (2.0 * shear * (1.0 - share)) + isotropic(bulk * dilation)
    dissipated = (shear_stress - relaxed) * slip
    return Response(
        stretched_by(point.displacement_gradient, distortion * -share), stress, dissipated, slip, dilation, True
    ), state


@wp.func
def _energy(point: Point, parameters: Parameters, state: Nothing) -> wp.vec2:
    return split_energy(point.displacement_gradient, point.shear, point.bulk)


@dataclass(kw_only=True)
class Viscoplastic(ConstitutiveLaw):
    name = "viscoplastic"
    flows = liquid = True

    yield_stress: YieldStress  # Pa, in uniaxial tension
    consistency: Annotated[float, within(0, 1e12, "Pa s^power")]  # Pa s^power, in shear
    power: Annotated[float, within(0.01, 10)]  # of the rate of shear

    def functions(self) -> LawFunctions:
        return LawFunctions(_respond, _energy, Parameters)

    def parameters(self, cell_head: float) -> tuple[float, float, float]:
        return yield_shear(self.yield_stress), self.consistency, self.power

    def flow_curve(self) -> FlowCurve:
        return FlowCurve(yield_shear(self.yield_stress), self.consistency, self.power)
