"""A law with springs in parallel: Maxwell branches, Fung's stiffening, fibres, and a skin's prestretch.

With C̄ the isochoric FᵀF and x = tr C̄ − 3, a spring stores μ/2 w(x), where w is x, or else `stiffened`. A branch stores
μ/2 (w(x) + tr(A C̄) + a). A and a are the past values of w′ (C̄⁻¹ − I) and of w′ x − w, averaged with a weight that
fades over the branch's time. So its stress relaxes as one exponential after a step of any size, which is Fung's
quasi-linear viscoelasticity; with w = x it is Green and Tobolsky's network. The energy is a mean of terms that w's
convexity keeps from being negative, so creep only loses energy. A is in the axes that the world had at the start, and
needs no transport.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import warp as wp

from stc_mpm_sim.materials.dispatch import floats_in
from stc_mpm_sim.materials.law import LawFunctions, Nothing, Point, Response, Shortcut
from stc_mpm_sim.materials.neo_hookean import isochoric_excess
from stc_mpm_sim.materials.stiffening import Stiffening, stiffened
from stc_mpm_sim.materials.stretches import (
    add_symmetric_product,
    deviator,
    isotropic,
    squared_norm,
    squared_stretch,
    symmetric_dot,
    symmetric_product,
    volume_change,
    volume_terms,
)

# A branch creeps in steps of at least half this share of its time. One substep's worth would be lost in float32.
CREEP_STEP = wp.constant(1.0 / 1024.0)


class Packed(wp.types.vector(6, float)):  # type: ignore[misc]
    """A symmetric tensor: xx, yy, zz, xy, yz, zx."""


class Parts(NamedTuple):
    """What a composite law has room for."""

    branches: int = 0
    stiffens: bool = False
    has_fibres: bool = False
    is_prestretched: bool = False


@wp.struct
class Springs:
    """Moduli are in Pa."""

    base_shear: float  # of the law that the springs are added to
    base_bulk: float
    shear: float  # of the lasting spring that stiffens
    bulk: float
    pressure_scale: float  # (K/μ)², so that it stiffens at a pressure as it does at that shear stress
    lasting: Stiffening
    relaxing: Stiffening
    fibre: wp.vec3  # a unit vector in the body's frame
    fibre_stiffness: float
    # A prestretched skin adds ½ tr(P C̄) + tension × ln J + stored, with P = mean × I + along_normal × (n nᵀ − I/3).
    mean: float
    along_normal: float
    tension: float
    stored: float


@wp.struct
class _Distortion:
    deviator: wp.mat33  # of C̄
    excess: float  # tr C̄ − 3
    dilation: float  # ln J
    scale: float  # J^(−2/3)


@wp.func(inline=True)
def pack(tensor: wp.mat33) -> Packed:
    return Packed(tensor[0, 0], tensor[1, 1], tensor[2, 2], tensor[0, 1], tensor[1, 2], tensor[2, 0])


@wp.func(inline=True)
def _unpack(t: Packed) -> wp.mat33:
    return wp.mat33(t[0], t[3], t[5], t[3], t[1], t[4], t[5], t[4], t[2])


@wp.func(inline=True)
def _distortion(grad_u: wp.mat33) -> _Distortion:
    """The excess is taken from F Fᵀ, which has the same invariants, since a stress needs that and not FᵀF."""
    terms, spatial = volume_terms(volume_change(grad_u)), squared_stretch(grad_u)
    excess = isochoric_excess(deviator(spatial) * terms[1], terms[1] * (1.0 + wp.trace(spatial) * (1.0 / 3.0)))
    return _Distortion(deviator(squared_stretch(wp.transpose(grad_u))) * terms[1], excess, terms[0], terms[1])


@wp.func(inline=True)
def _slack_shape(now: _Distortion) -> Packed:
    """Return C̄⁻¹ − I by Cayley–Hamilton, in terms that keep the digits of a small strain."""
    part, third = now.deviator, now.excess * (1.0 / 3.0)
    level = third * (2.0 + third) - 0.5 * squared_norm(part)
    return pack(symmetric_product(part, part) - part * (1.0 + third) + isotropic(level))


@wp.func(inline=True)
def _traced(tensor: Packed, now: _Distortion) -> float:
    """Return tr(tensor C̄)."""
    diagonal = (tensor[0] + tensor[1] + tensor[2]) * (1.0 + now.excess * (1.0 / 3.0))
    return symmetric_dot(_unpack(tensor), now.deviator) + diagonal


@wp.func(inline=True)
def _creep(point: Point, time: float) -> float:
    """Return the share of its strain that a branch gives up in this substep. It creeps once in every 2ⁿ of them."""
    most = wp.clamp(time * CREEP_STEP / point.substep, 1.0, 1.0e9)
    stride = wp.cast(wp.cast(most, wp.int32) & 0x7F800000, wp.float32)
    span = stride * point.substep / time
    growth = span * (1.0 + 0.5 * span)
    return wp.where(point.substeps & (int(stride) - 1) == 0, growth / (1.0 + growth), 0.0)


@wp.func(inline=True)
def _fibre_tension(point: Point, springs: Springs) -> tuple[wp.mat33, float]:
    """Return the fibres' stress and their energy, k/2 (λ − 1)²."""
    rest = wp.quat_rotate(point.start_rotation, springs.fibre)
    change = point.displacement_gradient * rest
    along, growth = rest + change, wp.dot(change, rest * 2.0 + change)  # λ² − 1
    stretch = wp.sqrt(1.0 + growth)
    per_stretch = wp.where(growth > 0.0, growth / (1.0 + growth + stretch), 0.0)  # (λ − 1)/λ
    strain = per_stretch * stretch
    stiffness = springs.fibre_stiffness
    return wp.outer(along, along) * (stiffness * per_stretch), 0.5 * stiffness * strain * strain


@wp.func(inline=True)
def _base_point(point: Point, springs: Springs) -> Point:
    gradient, rate = point.displacement_gradient, point.velocity_gradient
    shear, bulk = springs.base_shear, springs.base_bulk
    return Point(shear, bulk, gradient, rate, point.start_rotation, point.substep, point.substeps)


@dataclass(frozen=True, kw_only=True)
class Composite(LawFunctions):
    """Its state is the base law's, then the branches' a and A, and last a skin's n nᵀ − I/3, which a reset writes."""

    base: LawFunctions
    parts: Parts


@cache
def composite(base: LawFunctions, parts: Parts) -> Composite:
    branches, stiffens, has_fibres, is_prestretched = parts
    rows = branches + is_prestretched
    base_respond, base_energy, plain_stress = base.respond, base.energy, base.plain_stress
    Series: Any = wp.types.vector(max(branches, 1), float)
    Offsets: Any = wp.types.vector(max(branches * stiffens, 1), float)
    Tensors: Any = wp.types.matrix((max(rows, 1), 6), float)
    BaseParameters, BaseState = base.parameters, base.state

    @wp.struct
    class Parameters:
        base: BaseParameters  # type: ignore[valid-type]
        springs: Springs
        moduli: Series  # Pa
        times: Series  # s

    @wp.struct
    class Memory:
        base: BaseState  # type: ignore[valid-type]
        offsets: Offsets  # each branch's a
        tensors: Tensors

    has_state = bool(rows) or base.state is not Nothing
    State: Any = Memory if has_state else Nothing

    @wp.func(inline=True)
    def memory_of(state: State) -> Memory:
        if wp.static(has_state):
            return state
        else:
            return Memory()

    @wp.func(inline=True)
    def state_of(memory: Memory) -> State:
        if wp.static(has_state):
            return memory
        else:
            return Nothing()

    @wp.func(inline=True)
    def spring(stiffening: Stiffening, strain_squared: float) -> wp.vec2:
        if wp.static(stiffens):
            return stiffened(stiffening, strain_squared)
        else:
            return wp.vec2(1.0, strain_squared)

    @cache
    def creep_of_first(count: int) -> wp.Function:
        @wp.func(inline=True)
        def creep(point: Point, parameters: Parameters, memory: Memory) -> tuple[Memory, float, bool]:
            """Return the memory after this substep, the J/m³ that the branches lose, and whether any has crept."""
            now = _distortion(point.displacement_gradient)
            taut = spring(parameters.springs.relaxing, now.excess)
            slack, offset = _slack_shape(now) * taut[0], taut[0] * now.excess - taut[1]
            offsets, tensors, lost, shares = Offsets(memory.offsets), Tensors(memory.tensors), float(0.0), float(0.0)
            for index in range(count):
                share, shape = _creep(point, parameters.times[index]), memory.tensors[index]
                stored = taut[1] + _traced(shape, now)
                if wp.static(stiffens):
                    stored += memory.offsets[index]
                    offsets[index] = memory.offsets[index] + (offset - memory.offsets[index]) * share
                tensors[index] = shape + (slack - shape) * share
                lost += 0.5 * parameters.moduli[index] * stored * share
                shares += share
            return Memory(memory.base, offsets, tensors), lost, shares > 0.0

        return creep

    creep = creep_of_first(branches)

    @wp.func(inline=True)
    def pull(point: Point, parameters: Parameters, memory: Memory) -> tuple[wp.mat33, wp.vec2]:
        """Return the springs' stress, and their energy as `LawFunctions.energy` splits it."""
        springs, grad_u = parameters.springs, point.displacement_gradient
        now = _distortion(grad_u)
        taut = spring(springs.relaxing, now.excess)
        # The derivative of twice the energy by C̄ is `even` × I + `uneven`.
        even, uneven, tension = float(0.0), Packed(), float(0.0)
        opening, closing = float(0.0), float(0.0)
        for index in range(branches):
            modulus = parameters.moduli[index]
            even += modulus * taut[0]
            uneven += memory.tensors[index] * modulus
            opening += 0.5 * modulus * taut[1]
            if wp.static(stiffens):
                opening += 0.5 * modulus * memory.offsets[index]
        if wp.static(stiffens):
            lasting = stiffened(springs.lasting, now.excess) * springs.shear
            volume = stiffened(springs.lasting, springs.pressure_scale * now.dilation * now.dilation) * springs.bulk
            even += lasting[0]
            tension += volume[0] * now.dilation
            volumetric = 0.5 * volume[1] / springs.pressure_scale
            closing = wp.where(now.dilation > 0.0, 0.0, volumetric)
            opening += 0.5 * lasting[1] + volumetric - closing
        if wp.static(is_prestretched):
            even += springs.mean
            uneven += memory.tensors[branches] * springs.along_normal
            tension += springs.tension
            opening += 0.5 * springs.mean * now.excess + springs.tension * now.dilation + springs.stored
        stress = wp.mat33()
        if wp.static(bool(rows) or stiffens):
            gradient = isotropic(1.0) + grad_u
            squared = squared_stretch(grad_u)
            pushed = add_symmetric_product(squared * even, gradient * _unpack(uneven), gradient)
            stress = deviator(pushed) * now.scale + isotropic(tension)
            opening += 0.5 * _traced(uneven, now)
        if wp.static(has_fibres):
            fibre_stress, fibre_energy = _fibre_tension(point, springs)
            stress += fibre_stress
            opening += fibre_energy
        return stress, wp.vec2(opening, closing)

    def shortcut_of_first(count: int) -> Shortcut:
        """For the substeps in which only so many branches creep."""
        creep_some = creep_of_first(count)

        @wp.func(inline=True)
        def applies(point: Point, parameters: Parameters) -> bool:
            shares = float(0.0)
            for index in range(count, branches):
                shares += _creep(point, parameters.times[index])
            return shares == 0.0

        @wp.func(inline=True)
        def respond(point: Point, parameters: Parameters, state: State) -> tuple[Response, State, bool]:
            springs, grad_u = parameters.springs, point.displacement_gradient
            memory, lost, crept = creep_some(point, parameters, memory_of(state))
            stress, _stored = pull(point, parameters, memory)
            stress += plain_stress(grad_u, springs.base_shear, springs.base_bulk)  # type: ignore[misc]
            return Response(grad_u, stress, lost, 0.0, 0.0, crept), state_of(memory), True

        return Shortcut(applies, respond, floats_in(Memory) - 6 * (rows - count) if count else 0)

    respond_vectorised = shortcut_of_first(branches).respond if plain_stress else None

    @wp.func(inline=True)
    def respond_plainly(point: Point, parameters: Parameters, state: State) -> tuple[Response, State]:
        response, after, _holds = respond_vectorised(point, parameters, state)  # type: ignore[misc]
        return response, after

    @wp.func(inline=True)
    def respond(point: Point, parameters: Parameters, state: State) -> tuple[Response, State]:
        own = _base_point(point, parameters.springs)
        memory, lost, crept = creep(point, parameters, memory_of(state))
        response, after = base_respond(own, parameters.base, memory.base)
        stress, stored = pull(own, parameters, memory)
        if response.changed:  # the base's flow carries the springs along
            own.displacement_gradient = response.displacement_gradient
            stress, left = pull(own, parameters, memory)
            response.stress = response.stress + stress
            response.dissipated = response.dissipated + lost + (stored[0] - left[0]) + (stored[1] - left[1])
            return response, state_of(Memory(after, memory.offsets, memory.tensors))
        unchanged = Response(point.displacement_gradient, response.stress + stress, lost, 0.0, 0.0, crept)
        return unchanged, state_of(memory)

    @wp.func
    def energy(point: Point, parameters: Parameters, state: State) -> wp.vec2:
        memory = memory_of(state)
        _stress, stored = pull(point, parameters, memory)
        return stored + base_energy(_base_point(point, parameters.springs), parameters.base, memory.base)

    if not plain_stress:
        return Composite(respond, energy, Parameters, State, starts_stressed=is_prestretched, base=base, parts=parts)
    return Composite(
        respond_plainly,
        energy,
        Parameters,
        State,
        respond_vectorised,
        starts_stressed=is_prestretched,
        keeps_strain=True,
        shortcuts=tuple(map(shortcut_of_first, range(min(branches, 2)))),  # the quickest creeps most often by far
        base=base,
        parts=parts,
    )
