"""Join a scene's laws into the functions that its kernels call, so that it compiles and pays for no other law."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import warp as wp

from stc_mpm_sim.core.model import Model, State, law_of, material_of
from stc_mpm_sim.materials.law import LawFunctions, Nothing, Point, Response


def floats_in(struct: Any) -> int:
    """The size of a law's parameters or state."""
    return 0 if struct is Nothing else wp.types.type_size_in_bytes(struct) // 4


@dataclass(frozen=True)
class LawSet:
    """The laws of a scene. `Law.kind` is a place in `laws`."""

    laws: tuple[LawFunctions, ...]

    @property
    def parameter_floats(self) -> int:
        return max(floats_in(law.parameters) for law in self.laws)

    @property
    def state_floats(self) -> int:
        return max(floats_in(law.state) for law in self.laws)

    @property
    def plain(self) -> LawFunctions | None:
        """The law whose `plain_stress` is found for every particle, ahead of any other."""
        return next((law for law in self.laws if law.plain_stress), None)

    @property
    def plain_stress(self) -> Any:
        """That law's function, or None."""
        return self.plain and self.plain.plain_stress

    @property
    def respond(self) -> wp.Function:
        """(model, state, world, particle, Point, whether to keep the law's next state) → Response."""
        return _respond(self.laws, 0)

    @property
    def energy(self) -> wp.Function:
        """(model, state, world, particle) → J/m³ of undamaged material, split as in `LawFunctions.energy`."""
        return _energy(self.laws, 0, False)

    @property
    def initial_energy(self) -> wp.Function:
        """As `energy`, but what the particle held before it was deformed: that of a prestretch."""
        return _energy(self.laws, 0, True)

    @property
    def number(self) -> int:
        """For `Model.law_set`, since a Warp struct cannot hold functions. It means nothing to another process."""
        if self not in _NUMBERED:
            _NUMBERED.append(self)
        return _NUMBERED.index(self)


_NUMBERED: list[LawSet] = []


def law_set_of(model: Model) -> LawSet:
    return _NUMBERED[model.law_set]


@wp.func(inline=True)
def point_of(model: Model, state: State, world: int, particle: int, velocity_gradient: wp.mat33) -> Point:
    material, gradient = material_of(model, world, particle), state.displacement_gradient[world, particle]
    rotation = model.bodies[world, int(model.body[world, particle])].rotation
    substeps = int(wp.int64(state.time[world] / wp.float64(model.substep) + wp.float64(0.5)))
    return Point(material.shear, material.bulk, gradient, velocity_gradient, rotation, model.substep, substeps)


@wp.func(inline=True)
def _float_at(floats: wp.array3d[float], world: int, row: int, index: int) -> float:
    return floats[world, row, index]


@wp.func(inline=True)
def _set_float_at(floats: wp.array3d[float], world: int, row: int, index: int, value: float) -> None:
    floats[world, row, index] = value


@cache
def struct_access(
    struct: Any,
    storage: Any = wp.array3d[float],
    get: Callable = _float_at,
    put: Callable = _set_float_at,
    written: int | None = None,
) -> tuple[wp.Function, wp.Function]:
    """Functions that read and write a struct that is stored as floats, at two indices of a `storage`.

    If a number is to be `written`, only so many of its first floats are.
    """
    size = floats_in(struct)
    written = size if written is None else written
    floats = wp.types.vector(max(size, 1), float)

    @wp.func(inline=True)
    def read(stored: storage, first: int, second: int) -> struct:
        values = floats()
        for index in range(size):  # `static` unrolls it at any size, or a loop that calls this would not vectorise
            values[index] = get(stored, first, second, wp.static(index))
        return wp.cast(values, struct)

    @wp.func(inline=True)
    def write(stored: storage, first: int, second: int, value: struct) -> None:
        values = wp.cast(value, floats)
        for index in range(written):
            put(stored, first, second, wp.static(index), values[index])

    return read, write


@cache
def _respond(laws: tuple[LawFunctions, ...], kind: int) -> wp.Function:
    """For the laws from this kind on."""
    law, is_last = laws[kind], kind == len(laws) - 1
    own, others = law.respond, None if is_last else _respond(laws, kind + 1)
    (read_parameters, _), (read_state, write_state) = struct_access(law.parameters), struct_access(law.state)

    @wp.func(inline=True)
    def respond(model: Model, state: State, world: int, particle: int, point: Point, keep: bool) -> Response:
        if wp.static(not is_last):  # noqa: SIM102
            if law_of(model, world, particle).kind != kind:
                return others(model, state, world, particle, point, keep)  # type: ignore[misc]
        parameters = read_parameters(model.law_parameters, world, int(model.material[world, particle]))
        response, after = own(point, parameters, read_state(state.law_state, world, particle))
        if keep and response.changed:
            write_state(state.law_state, world, particle, after)
        return response

    return respond


@cache
def _energy(laws: tuple[LawFunctions, ...], kind: int, initial: bool) -> wp.Function:
    """For the laws from this kind on."""
    law, is_last = laws[kind], kind == len(laws) - 1
    own, others = law.energy, None if is_last else _energy(laws, kind + 1, initial)
    LawState = law.state
    read_parameters, read_state = struct_access(law.parameters)[0], struct_access(law.state)[0]

    @wp.func
    def energy(model: Model, state: State, world: int, particle: int) -> wp.vec2:
        if wp.static(not is_last):  # noqa: SIM102
            if law_of(model, world, particle).kind != kind:
                return others(model, state, world, particle)  # type: ignore[misc]
        point = point_of(model, state, world, particle, wp.mat33())
        parameters = read_parameters(model.law_parameters, world, int(model.material[world, particle]))
        if wp.static(not initial):
            return own(point, parameters, read_state(state.law_state, world, particle))
        elif wp.static(law.starts_stressed):
            point.displacement_gradient = wp.mat33()
            return own(point, parameters, LawState())
        else:
            return wp.vec2()

    return energy
