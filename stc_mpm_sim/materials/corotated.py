"""The fixed corotated solid, ψ = μ |F − R|² + λ/2 (J − 1)², with von Mises plasticity."""

import math
from dataclasses import dataclass

import warp as wp

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.materials.law import (
    MOST_YIELD_SHEAR,
    ConstitutiveLaw,
    FlowCurve,
    LawFunctions,
    Nothing,
    Point,
    Response,
    Shortcut,
    YieldStress,
    yield_shear,
)
from stc_mpm_sim.materials.stretches import (
    MAX_ITERATIONS,
    add_symmetric_product,
    after_stretch,
    deviator,
    isotropic,
    near_square_root,
    slight_stretch,
    square_root,
    squared_norm,
    squared_stretch,
    stretched_by,
    symmetric_dot,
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
def _shear_stress(stress: wp.mat33) -> float:
    return wp.sqrt(0.5 * squared_norm(deviator(stress)))


@wp.func(inline=True)
def _tolerance(point: Point, parameters: Parameters) -> float:
    return YIELD_TOLERANCE * parameters.yield_shear + 1.0e-7 * point.shear  # float32 resolves no less


@wp.func(inline=True)
def _cutting_plane(squared: wp.mat33, stretch: wp.mat33, shear: float, miss: float) -> tuple[wp.mat33, float]:
    """From V² − I and V − I: the Hencky strain of a unit of shear strain, and how much of it relaxes `miss` Pa."""
    distortion = deviator(squared - stretch)
    direction = distortion * (0.5 / wp.max(_shear_stress(squared - stretch), 1.0e-18))
    square = symmetric_product(direction, direction)
    # 2V² − V is the stiffness along each axis, over 2μ. The law softens when crushed.
    stiffness = 1.0 + 2.0 * symmetric_dot(square, squared * 2.0 - stretch)
    step = wp.min(miss / (shear * wp.max(stiffness, 0.25)), MAX_SLIP)
    return direction, step * (1.0 + 3.0 * symmetric_dot(square, direction) * step)  # as the stiffness changes with it


@wp.func(inline=True)
def _response(point: Point, parameters: Parameters, elastic: wp.mat33, stress: wp.mat33, slip: float) -> Response:
    """Add to the stress of μ |F − R|² that of the volume, which flow keeps."""
    change = volume_change(point.displacement_gradient)
    pressure = isotropic((point.bulk - point.shear * (2.0 / 3.0)) * change * (1.0 + change))
    return Response(
        elastic, stress + pressure, slip * parameters.yield_shear, slip, volume_terms(change)[0], slip > 0.0
    )


@wp.func(inline=True)
def _respond(point: Point, parameters: Parameters, state: Nothing) -> tuple[Response, Nothing]:
    grad_u, stress, slip = wp.mat33(point.displacement_gradient), wp.mat33(), float(0.0)
    for _ in range(MAX_ITERATIONS):
        squared = squared_stretch(grad_u)
        stretch = square_root(squared)
        stress = (squared - stretch) * (2.0 * point.shear)
        miss = _shear_stress(stress) - parameters.yield_shear
        if not wp.where(slip > 0.0, wp.abs(miss), miss) > _tolerance(point, parameters):  # it may overshoot
            break
        direction, step = _cutting_plane(squared, stretch, point.shear, miss)
        grad_u = stretched_by(grad_u, direction * -step)
        slip += step
    return _response(point, parameters, grad_u, stress, slip), state


@wp.func(inline=True)
def _respond_vectorised(point: Point, parameters: Parameters, state: Nothing) -> tuple[Response, Nothing, bool]:
    """It holds where one cutting plane is enough."""
    squared, tolerance = squared_stretch(point.displacement_gradient), _tolerance(point, parameters)
    trial, is_near = near_square_root(squared)
    miss = _shear_stress(squared - trial) * (2.0 * point.shear) - parameters.yield_shear
    direction, slip = _cutting_plane(squared, trial, point.shear, wp.where(miss > tolerance, miss, 0.0))
    flow = slight_stretch(direction * -slip)  # MAX_SLIP keeps it SMALL
    stretch = add_symmetric_product(trial + flow, flow, trial)
    stress = add_symmetric_product(stretch, stretch, stretch) * (2.0 * point.shear)
    has_returned = slip == 0.0 or wp.abs(_shear_stress(stress) - parameters.yield_shear) <= tolerance
    elastic = after_stretch(point.displacement_gradient, flow)
    return _response(point, parameters, elastic, stress, slip), state, is_near and has_returned


@wp.func(inline=True)
def _is_unyielding(point: Point, parameters: Parameters) -> bool:
    return parameters.yield_shear >= MOST_YIELD_SHEAR


@wp.func(inline=True)
def _respond_unyielding(point: Point, parameters: Parameters, state: Nothing) -> tuple[Response, Nothing, bool]:
    squared = squared_stretch(point.displacement_gradient)
    stretch, is_near = near_square_root(squared)
    stress = (squared - stretch) * (2.0 * point.shear)
    return _response(point, parameters, point.displacement_gradient, stress, 0.0), state, is_near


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
        return LawFunctions(
            _respond,
            _energy,
            Parameters,
            respond_vectorised=_respond_vectorised,
            shortcuts=(Shortcut(_is_unyielding, _respond_unyielding),),
        )

    def parameters(self, cell_head: float) -> tuple[float]:
        return (yield_shear(self.yield_stress),)

    def flow_curve(self) -> FlowCurve | None:
        return FlowCurve(yield_shear(self.yield_stress)) if self.yield_stress < math.inf else None

    def check(self, key: str) -> None:
        if self.common.poisson_ratio < 0:
            raise InputError(f"{key}.poisson_ratio must not be negative: the corotated law would be unstable")
