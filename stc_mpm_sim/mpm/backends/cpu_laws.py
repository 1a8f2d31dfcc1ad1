"""The stress of a batch on the CPU. In an inelastic scene a batch is of one material.

A law's form with no branches answers for all the members in one vectorised loop. Those for which it does not hold, and
those that strain damage is at work on, then go one by one through `inelastic_stress`, as all do on CUDA.
"""

from functools import cache

import warp as wp

from stc_mpm_sim.core.device import lowest_bit, without_lowest_bit
from stc_mpm_sim.core.grid import NONE, Grid
from stc_mpm_sim.core.model import NO_DAMAGE, PHASE_FIELD, DamageLaw, Model, State, law_of, material_of
from stc_mpm_sim.fracture.degradation import SHREDDED, damage_law_of, degradation, degrade
from stc_mpm_sim.fracture.phase_field.drive import drive_of, raise_drive
from stc_mpm_sim.fracture.strain_damage.evolution import green_strain
from stc_mpm_sim.materials.dispatch import LawSet, floats_in, point_of, struct_access
from stc_mpm_sim.materials.law import LawFunctions, Point, Response
from stc_mpm_sim.materials.stretches import squared_norm
from stc_mpm_sim.mpm.backends.cpu_batches import (
    BULK,
    CHANGED,
    DILATION,
    DISSIPATED,
    GRAD_U,
    LAW_STATE,
    SCRATCH,
    SHEAR,
    SLIP,
    UNANSWERED,
    VOLUME,
    add_floats,
    entry,
    load_floats,
    matrix_entry,
    members_over,
    on_batch,
    padded,
    particle_in,
    row_movers,
    set_entry,
    set_matrix_entry,
    set_stress_entry,
    stress_entry,
    velocity_gradient_entry,
)
from stc_mpm_sim.mpm.backends.cpu_flow import clear_flow, offer_batch_volume
from stc_mpm_sim.mpm.constitutive.inelastic import damped, inelastic_stress

_HISTORY, _DAMAGE, _DRIVE = (SCRATCH + row for row in range(3))
_NEXT_GRAD_U = SCRATCH
_NOTHING, _STATE, _STRAIN = range(3)  # what a law has changed in a batch; each includes the last


@wp.func(inline=True)
def _row_entry(batch: wp.uint64, first_row: int, member: int, index: int) -> float:
    return entry(batch, first_row + index, member)


@wp.func(inline=True)
def _set_row_entry(batch: wp.uint64, first_row: int, member: int, index: int, value: float) -> None:
    set_entry(batch, first_row + index, member, value)


@wp.func(inline=True)
def _fill_row(batch: wp.uint64, count: int, row: int, value: float) -> None:
    member = int(0)
    while member < padded(count):
        set_entry(batch, row, member, value)
        member += 1


@wp.func_native(
    on_batch(f"""
    for (int first = 0; first < count; first += 4)
        for (int n = first; n < first + 4; ++n) rows[{_DAMAGE}][n] = (float)damage.data[ids[n]];
    return 0;
""")
)
def _load_damage(batch: wp.uint64, count: int, damage: wp.array[wp.float64]) -> int: ...  # type: ignore[empty-body]


@wp.func(inline=True)
def _set_aside_damaged(state: State, law: DamageLaw, world: int, batch: wp.uint64, count: int) -> None:
    """Mark as UNANSWERED the members whose damage may change them before their law sees them."""
    member = int(0)
    if law.kind == NO_DAMAGE:
        _fill_row(batch, count, UNANSWERED, 0.0)
    elif law.kind == PHASE_FIELD:
        while member < padded(count):
            grad_u = matrix_entry(batch, GRAD_U, member)
            set_entry(batch, UNANSWERED, member, wp.where(wp.ddot(grad_u, grad_u) > SHREDDED, 1.0, 0.0))
            member += 1
    else:  # a strain's norm bounds its largest eigenvalue
        load_floats(batch, count, _HISTORY, state.history[world].ptr, 1)
        critical = law.critical_strain * law.critical_strain
        while member < padded(count):
            is_slight = squared_norm(green_strain(matrix_entry(batch, GRAD_U, member))) < critical
            set_entry(batch, UNANSWERED, member, wp.where(is_slight, entry(batch, _HISTORY, member), 1.0))
            member += 1


@wp.func(inline=True)
def _apply_phase_field(model: Model, state: State, law: DamageLaw, world: int, batch: wp.uint64, count: int) -> None:
    """Raise the answered members' drive, and degrade their responses."""
    material = material_of(model, world, particle_in(batch, 0))
    load_floats(batch, count, _HISTORY, state.history[world].ptr, 1)
    _load_damage(batch, count, state.damage[world])
    member = int(0)
    while member < padded(count):
        stress, damage = stress_entry(batch, member), entry(batch, _DAMAGE, member)
        drive, share = drive_of(law, material, stress), wp.where(damage > 0.0, degradation(law, damage), 1.0)
        set_entry(batch, _DRIVE, member, drive)
        set_entry(batch, _HISTORY, member, drive - entry(batch, _HISTORY, member))
        set_stress_entry(batch, member, degrade(stress, share))
        set_entry(batch, DISSIPATED, member, share * entry(batch, DISSIPATED, member))
        set_entry(batch, SLIP, member, wp.where(share == 1.0, 1.0, 0.0) * entry(batch, SLIP, member))
        member += 1
    todo = members_over(batch, count, _HISTORY, 0.0) & ~members_over(batch, count, UNANSWERED, 0.0)
    while todo != wp.uint64(0):
        raise_drive(state, world, particle_in(batch, lowest_bit(todo)), entry(batch, _DRIVE, lowest_bit(todo)))
        todo = without_lowest_bit(todo)


@wp.func(inline=True)
def damp_grains(model: Model, world: int, batch: wp.uint64, count: int) -> None:
    substep, member = float(model.substep), int(0)
    if model.granular[int(model.body[world, particle_in(batch, 0)])]:
        while member < padded(count):
            stress, affine = stress_entry(batch, member), velocity_gradient_entry(batch, member, substep)
            set_stress_entry(batch, member, damped(stress, affine, entry(batch, BULK, member), substep))
            member += 1


@wp.func(inline=True)
def _find_plain_stress(batch: wp.uint64, count: int, plain_stress: wp.Function) -> None:
    member = int(0)
    while member < padded(count):
        grad_u = matrix_entry(batch, GRAD_U, member)
        set_stress_entry(batch, member, plain_stress(grad_u, entry(batch, SHEAR, member), entry(batch, BULK, member)))
        member += 1


@wp.func_native(
    on_batch(f"""
    for (int first = 0; first < count; first += 4)
        for (int n = 0; n < height; ++n)
            four(row + n, first) = four({CHANGED}, first) > 0.0f ? four(new_row + n, first) : four(row + n, first);
    return 0;
""")
)
def _take_changes(  # type: ignore[empty-body]
    batch: wp.uint64, count: int, row: int, height: int, new_row: int
) -> int:
    """Copy so many rows over others, for the members that have CHANGED."""
    ...


@wp.func(inline=True)
def _point_entry(batch: wp.uint64, member: int, common: Point) -> Point:
    grad_u, rate = matrix_entry(batch, GRAD_U, member), velocity_gradient_entry(batch, member, common.substep)
    return Point(common.shear, common.bulk, grad_u, rate, common.start_rotation, common.substep, common.substeps)


@wp.func(inline=True)
def _set_answer(batch: wp.uint64, member: int, response: Response, holds: bool) -> bool:
    """Keep a response's stress, and tell whether it stands."""
    unanswered = wp.where(holds, entry(batch, UNANSWERED, member), 1.0)
    set_stress_entry(batch, member, response.stress)
    set_entry(batch, UNANSWERED, member, unanswered)
    return unanswered == 0.0


@wp.func(inline=True)
def _answer_none(model: Model, state: State, world: int, batch: wp.uint64, count: int) -> int:
    _fill_row(batch, count, UNANSWERED, 1.0)
    return _NOTHING


@cache
def _law_runner(law: LawFunctions, rank: int = 0) -> wp.Function:
    """Build a function that runs a law on a batch, and returns what it changed.

    It takes the first shortcut from this `rank` on that applies. It keeps the members' next state, and leaves the rest
    of their responses in the rows.
    """
    is_short, floats = rank < len(law.shortcuts), floats_in(law.state)
    may_flow = not (is_short or law.keeps_strain)
    applies, respond, kept = law.shortcuts[rank] if is_short else (None, law.respond_vectorised, floats)
    longer, store_state = _law_runner(law, rank + 1) if is_short else None, row_movers(max(kept, 1))[1]
    read_rows, write_rows = struct_access(law.state, wp.uint64, _row_entry, _set_row_entry, kept)
    next_state, Parameters = LAW_STATE + floats, law.parameters

    @wp.func(inline=True)
    def run_law(
        model: Model,
        state: State,
        world: int,
        batch: wp.uint64,
        count: int,
        point: Point,
        parameters: Parameters,  # type: ignore[valid-type]
    ) -> int:
        if wp.static(is_short):  # noqa: SIM102
            if not applies(point, parameters):  # type: ignore[misc]
                return longer(model, state, world, batch, count, point, parameters)  # type: ignore[misc]
        member = int(0)
        while member < padded(count):
            at = _point_entry(batch, member, point)
            response, after, holds = respond(at, parameters, read_rows(batch, LAW_STATE, member))  # type: ignore[misc]
            is_changed = _set_answer(batch, member, response, holds) and response.changed
            if wp.static(kept > 0):
                write_rows(batch, next_state, member, after)
            if wp.static(may_flow):
                set_matrix_entry(batch, _NEXT_GRAD_U, member, response.displacement_gradient)
                set_entry(batch, SLIP, member, wp.where(is_changed, response.slip, 0.0))
                set_entry(batch, DILATION, member, response.dilation)
            set_entry(batch, DISSIPATED, member, wp.where(is_changed, response.dissipated, 0.0))
            set_entry(batch, CHANGED, member, wp.where(is_changed, 1.0, 0.0))
            member += 1
        changed = members_over(batch, count, CHANGED, 0.0)
        if changed == wp.uint64(0):
            return _NOTHING
        if wp.static(kept > 0):
            row = int(next_state)
            if int(wp.bit_count(changed)) < count:
                _take_changes(batch, count, LAW_STATE, kept, next_state)
                row = LAW_STATE
            store_state(batch, count, row, state.law_state[world].ptr, model.law_state_floats)
        if wp.static(may_flow):
            _take_changes(batch, count, GRAD_U, 9, _NEXT_GRAD_U)
            return _STRAIN
        else:
            return _STATE

    return run_law


@cache
def _responder(laws: tuple[LawFunctions, ...], kind: int = 0) -> wp.Function:
    """Build a function that runs a batch's law, if that is from this kind on, and returns what it changed."""
    if kind == len(laws):
        return _answer_none
    law, others = laws[kind], _responder(laws, kind + 1)
    if law.respond_vectorised is None:
        return others
    floats, run_law = floats_in(law.state), _law_runner(law)
    read_parameters, load_state = struct_access(law.parameters)[0], row_movers(max(floats, 1))[0]

    @wp.func(inline=True)
    def respond_to_batch(model: Model, state: State, world: int, batch: wp.uint64, count: int) -> int:
        first = particle_in(batch, 0)
        if law_of(model, world, first).kind != kind:
            return others(model, state, world, batch, count)
        point = point_of(model, state, world, first, wp.mat33())
        parameters = read_parameters(model.law_parameters, world, int(model.material[world, first]))
        if wp.static(floats > 0):
            load_state(batch, count, LAW_STATE, state.law_state[world].ptr, model.law_state_floats)
        return run_law(model, state, world, batch, count, point, parameters)

    return respond_to_batch


@cache
def stress_finder(laws: LawSet, inelastic: bool, flows: bool) -> wp.Function:
    """Build the function that advances a batch's laws and damage by a substep, and fills STRESS.

    It tells whether GRAD_U may now differ from what the particles hold, and zeroes the VOLUME of a member that erodes.
    """
    respond, energy, plain_stress, has_plain = laws.respond, laws.energy, laws.plain_stress, laws.plain is not None
    respond_to_batch = _responder(laws.laws)

    @wp.func(inline=True)
    def find_plain(
        model: Model, state: State, grid: Grid, world: int, tile: int, batch: wp.uint64, count: int, has_flowed: bool
    ) -> bool:
        _find_plain_stress(batch, count, plain_stress)
        return False

    @wp.func(inline=True)
    def find(
        model: Model, state: State, grid: Grid, world: int, tile: int, batch: wp.uint64, count: int, has_flowed: bool
    ) -> bool:
        damage_law, changed = damage_law_of(model, world, particle_in(batch, 0)), int(_NOTHING)
        _set_aside_damaged(state, damage_law, world, batch, count)
        if not law_of(model, world, particle_in(batch, 0)).plain:
            changed = respond_to_batch(model, state, world, batch, count)
        elif wp.static(has_plain):
            _find_plain_stress(batch, count, plain_stress)
        if damage_law.kind == PHASE_FIELD:
            _apply_phase_field(model, state, damage_law, world, batch, count)
        if changed != _NOTHING:
            add_floats(batch, count, DISSIPATED, state.dissipated[world].ptr, 1)
        if wp.static(flows):
            if changed == _STRAIN:
                offer_batch_volume(model, state, grid, world, tile, batch, count)
            elif has_flowed:
                clear_flow(grid, world, batch, count)

        todo = members_over(batch, count, UNANSWERED, 0.0)
        while todo != wp.uint64(0):
            member = lowest_bit(todo)
            particle, affine = particle_in(batch, member), velocity_gradient_entry(batch, member, model.substep)
            state.displacement_gradient[world, particle] = matrix_entry(batch, GRAD_U, member)
            stress = inelastic_stress(model, state, grid, world, particle, affine, respond, energy)
            set_stress_entry(batch, member, stress)
            set_matrix_entry(batch, GRAD_U, member, state.displacement_gradient[world, particle])
            if grid.tile[world, particle] == NONE:
                set_entry(batch, VOLUME, member, 0.0)
                if wp.static(flows):
                    grid.flow[world, particle] = wp.vec3()
            todo = without_lowest_bit(todo)
        return changed == _STRAIN

    return find if inelastic else find_plain
