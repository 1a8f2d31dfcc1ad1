"""The fixed corotated solid, ψ = μ |F − R|² + λ/2 (J − 1)², with von Mises plasticity."""

import math
from dataclasses import dataclass

import warp as wp

from stc_mpm_sim.core.errors import InputError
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
from stc_mpm_sim.materials.stretches import (
    MAX_ITERATIONS,
    deviator,
    isotropic,
    square_root,
    squared_stretch,
    stretched_by,
    symmetric_product,
    volume_change,
    volume_terms,
)

YIELD_TOLERANCE = wp.constant(1.0e-4)  # of the yield stress
MAX_SLIP = wp.constant(0.05)  # in one iteration, so that the flow follows the stress as it turns


@wp.struct
class Parameters:
    yield_shear: float  # Pa: the √J₂ at which it flows


@wp.func(inline=True)
def _return_map(trial: wp.mat33, shear: float, bulk: float, yield_shear: float) -> tuple[wp.mat33, wp.mat33, float]:
    """The elastic F − I, Kirchhoff's stress, and the plastic shear strain, by cutting planes. Flow keeps the volume."""
    grad_u, stress, slip = wp.mat33(trial), wp.mat33(), float(0.0)
    for _ in range(MAX_ITERATIONS):
        squared = squared_stretch(grad_u)
        stretch = square_root(squared)
        stress = (squared - stretch) * (2.0 * shear)
        distortion = deviator(stress)
        shear_stress = wp.sqrt(0.5 * wp.ddot(distortion, distortion))
        miss = wp.where(slip > 0.0, wp.abs(shear_stress - yield_shear), shear_stress - yield_shear)  # it may overshoot
        if not miss > YIELD_TOLERANCE * yield_shear + 1.0e-7 * shear:  # float32 resolves no less
            break
        direction = distortion * (0.5 / wp.max(shear_stress, 1.0e-12))  # Hencky strain per unit of shear strain
        tangent = isotropic(1.0) + squared * 2.0 - stretch  # 2V² − V: the stiffness along each axis, over 2μ
        stiffness = 2.0 * shear * wp.ddot(symmetric_product(direction, direction), tangent)
        step = (shear_stress - yield_shear) / wp.max(stiffness, 0.25 * shear)  # the law softens when crushed
        step = wp.min(step, MAX_SLIP)
        grad_u = stretched_by(grad_u, direction * -step)
        slip += step
    change = volume_change(trial)
    return grad_u, stress + isotropic((bulk - shear * (2.0 / 3.0)) * change * (1.0 + change)), slip


@wp.func(inline=True)
def _respond(point: Point, parameters: Parameters, state: Nothing) -> tuple[Response, Nothing]:
    elastic, stress, slip = _return_map(point.displacement_gradient, point.shear, point.bulk, parameters.yield_shear)
    if slip > 0.0:
        dilation = volume_terms(volume_change(point.displacement_gradient))[0]
        return Response(elastic, stress, slip * parameters.yield_shear, slip, dilation, True), state
    return elastic_response(point, stress), state


@wp.func
def _energy(point: Point, parameters: Parameters, state: Nothing) -> wp.vec2:
    grad_u, shear, bulk = point.displacement_gradient, point.shear, point.bulk
    stretch, change = square_root(squared_stretch(grad_u)), volume_change(grad_u)
    distortion, trace = deviator(stretch), wp.trace(stretch)
    distortional = shear * wp.ddot(distortion, distortion)
    volumetric = shear * trace * trace * (1.0 / 3.0) + 0.5 * (bulk - shear * (2.0 / 3.0)) * change * change
    return wp.where(change > 0.0, wp.vec2(distortional + volumetric, 0.0), wp.vec2(distortional, volumetric))


@dataclass(kw_only=True)
class Corotated(ConstitutiveLaw):
    name = "corotated"

    yield_stress: YieldStress = math.inf  # Pa, in uniaxial tension

    def functions(self) -> LawFunctions:
        return LawFunctions(_respond, _energy, Parameters)

    def parameters(self, cell_head: float) -> tuple[float]:
        return (yield_shear(self.yield_stress),)

    def flow_curve(self) -> FlowCurve | None:
        return FlowCurve(yield_shear(self.yield_stress)) if self.yield_stress < math.inf else None

    def check(self, key: str) -> None:
        if self.common.poisson_ratio < 0:
            raise InputError(f"{key}.poisson_ratio must not be negative: the corotated law would be unstable")
