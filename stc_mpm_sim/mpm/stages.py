"""The stages of `step`: which kernels each one launches, on which CPU threads, and where those threads meet.

A worker owns some tiles with their particles, and some blocks. It needs a barrier only before it reads what another
worker wrote, so a substep has two: before the grid update, and after it. On CUDA, or with one thread, a barrier
launches nothing. A stage that a scene has no use for launches nothing either.
"""

import warp as wp

from stc_mpm_sim.core.thread_blocks import launch_blocks
from stc_mpm_sim.fracture.cohesive.edge import find_edge_resistance, share_resistance
from stc_mpm_sim.fracture.cuts.bowls import mark_bowl
from stc_mpm_sim.fracture.cuts.marking import mark_cuts, open_and_close_cuts
from stc_mpm_sim.fracture.cuts.pieces import count_pieces, schedule_count
from stc_mpm_sim.fracture.cuts.splitting import split_at_edge, split_at_edges
from stc_mpm_sim.fracture.phase_field.cracks import part_at_cracks
from stc_mpm_sim.fracture.strain_damage.process_zone import mark_process_zone
from stc_mpm_sim.materials.dispatch import law_set_of
from stc_mpm_sim.mpm.backends.cpu import cpu_transfer
from stc_mpm_sim.mpm.backends.cpu_stencil import sort_tiles
from stc_mpm_sim.mpm.backends.cuda import cuda_centroids, cuda_transfer
from stc_mpm_sim.mpm.backends.cuda_faces import cuda_faces
from stc_mpm_sim.mpm.constitutive.packing import check_packing
from stc_mpm_sim.mpm.constitutive.pressure_sharing import share_pressure
from stc_mpm_sim.mpm.contact.blades import list_blade_contacts, press_blades
from stc_mpm_sim.mpm.contact.colliders import list_collider_contacts, press_colliders
from stc_mpm_sim.mpm.contact.grips import pull_grips
from stc_mpm_sim.mpm.contact.penalty import sum_loads, take_springs, unload_springs
from stc_mpm_sim.mpm.contact.prongs import list_prong_contacts, press_prongs, weigh_stations
from stc_mpm_sim.mpm.contact.resolved_blades import press_nodes
from stc_mpm_sim.mpm.contact.tethers import pull_tethers
from stc_mpm_sim.mpm.contact.thin_tools import find_facets, list_neighbours
from stc_mpm_sim.mpm.grid.binning import bin_particles, empty_stopped_tiles
from stc_mpm_sim.mpm.grid.cut_faces import join_field_blocks
from stc_mpm_sim.mpm.grid.face_normals import align_normals
from stc_mpm_sim.mpm.grid.node_weights import collect_weights, prepare_field_blocks, scatter_centroids
from stc_mpm_sim.mpm.grid.update import update_blocks
from stc_mpm_sim.mpm.scaling import faces, nodes, sleep, springs
from stc_mpm_sim.mpm.scaling.pieces import SOLVES, weigh_pieces
from stc_mpm_sim.mpm.solver import Solver
from stc_mpm_sim.mpm.timing import SUBSTEPS_PER_SOLVE


def slow_to_compile(*, cuts: bool, scales: bool) -> list[wp.Module]:
    """Return the large modules that a scene will most likely need, to compile while it is built."""
    kernels = [press_colliders, join_field_blocks, collect_weights]
    kernels += [share_resistance, press_blades, split_at_edge, mark_cuts] * cuts
    kernels += [springs.sum_springs, faces.resolve_faces, sleep.rest_tiles, nodes.begin_blocks] * scales
    return [kernel.module for kernel in kernels]


def record_cuts(solver: Solver) -> None:
    """Find each edge's resistance, split the particles in its way, and mark its cut and where damage may start."""
    model, state, worker, lanes = solver.model, solver.state, solver.worker, solver.particle_lanes
    if worker.is_last:  # while the leader moves the arm
        if model.blades.size:
            find_edge_resistance(model, state, solver.grid, solver.edges, lanes)
            wp.launch(open_and_close_cuts, solver.worlds, [model, state])
        if model.splits:
            split_at_edges(model, state, solver.edges, solver.columns, lanes)
        if solver.neighbours.next.size:
            list_neighbours(model, state, solver.neighbours, lanes)
        if solver.prongs.colliders.size:
            weigh_stations(model, state, solver.prongs, lanes)
    worker.wait()
    for index in range(model.blades.shape[1]):  # in turn, since they write to the same marks
        wp.launch(mark_cuts, (solver.worlds, lanes), [model, state, solver.edges, index, lanes])
    for index in range(len(model.bowls)):
        wp.launch(mark_bowl, (solver.worlds, lanes), [model, state, index, lanes])
    if solver.has_strain_damage:
        wp.launch(mark_process_zone, (solver.worlds, lanes), [model, state, lanes])
    worker.wait()
    if worker.leads:
        solver.phase_fields.place_patches(model, state)


def build_grid(solver: Solver, only: wp.array | None = None) -> None:
    """Bin the particles into a new sparse grid, and decide at each node which velocity fields move as one.

    Given a (worlds,) mask, it is a grid of `only` those worlds.
    """
    model, state, grid, worker, lanes = solver.model, solver.state, solver.grid, solver.worker, solver.particle_lanes
    if worker.leads:
        bin_particles(model, state, grid, solver.contacts.count, only, lanes=lanes, pool_lanes=solver.pool_lanes)
        _launch_on_blocks(solver, prepare_field_blocks)
        if model.selective:
            weigh_pieces(model, state, grid, solver.scaling, lanes=lanes, pool_lanes=solver.pool_lanes)
    worker.wait()
    if model.lanes == 1:
        wp.launch(sort_tiles, solver.worlds, [model, grid])
        wp.launch(scatter_centroids, solver.worlds, [model, state, grid])
    else:
        launch_blocks(cuda_centroids, (solver.pool_blocks,), model.lanes, [model, state, grid, solver.pool_blocks])
    worker.wait()
    _launch_on_blocks(solver, collect_weights, solver.edges)
    worker.wait()
    if worker.leads:
        _launch_on_blocks(solver, join_field_blocks)
        align_normals(grid, solver.pool_lanes)
        if model.selective:
            faces.list_faces(model, state, grid, solver.scaling, solver.pool_blocks)


def keep_grid(solver: Solver) -> None:
    """Go on with the last rigid step's grid, once the proxies have been steered for this one."""
    solver.worker.wait()


def list_contacts(solver: Solver) -> None:
    """List, for each collider and blade, the particles that could touch it before the next binning."""
    model, contacts, lanes = solver.model, solver.contacts, solver.particle_lanes
    if not contacts.count.size:
        return
    contacts.count[model.worker].zero_()
    contacts.crowding[model.worker].zero_()
    inputs, stride = [model, solver.state, solver.grid, contacts], solver.world_blocks
    wp.launch(list_collider_contacts, (*model.colliders.shape, stride, model.lanes), [*inputs, stride])
    if solver.neighbours.next.size:
        wp.launch(find_facets, (*model.colliders.shape, lanes), [*inputs, solver.neighbours, lanes])
    if prongs := solver.prongs.colliders.size:
        wp.launch(list_prong_contacts, (solver.worlds, prongs, lanes), [*inputs, solver.prongs, lanes])
    if model.blades.size:
        wp.launch(list_blade_contacts, (*model.blades.shape, lanes), [*inputs, solver.edges, lanes])
    if solver.pools_springs:
        wp.launch(take_springs, contacts.first_spring.shape, inputs[1:])
        wp.launch(unload_springs, solver.pool_lanes, [solver.grid, contacts, solver.pool_lanes])


def p2g(solver: Solver) -> None:
    """Particles to grid: update each particle's stress, and scatter its mass, momentum and stress to the nodes."""
    if solver.model.sleeps:
        stride = solver.world_lanes
        wp.launch(sleep.rest_tiles, (solver.worlds, stride), [solver.model, solver.state, solver.grid, stride])
    _transfer(solver, gathers=False, scatters=True)
    solver.worker.wait()  # contact reads every worker's `crowding`
    if solver.model.selective and solver.model.workers > 1 and solver.worker.leads:
        wp.launch(
            springs.merge_lists, len(solver.contacts.merged), [solver.model, solver.state, solver.grid, solver.contacts]
        )


def apply_tool_contact(solver: Solver) -> None:
    """Add the impulses of colliders, blades, prongs and grips to the grid's momentum, and keep their reactions."""
    model, lanes = solver.model, solver.contact_lanes
    inputs = [model, solver.state, solver.grid, solver.contacts]
    wp.launch(press_colliders, (*model.colliders.shape, lanes), [*inputs, lanes])
    if model.blades.size:
        wp.launch(press_blades, (*model.blades.shape, lanes), [*inputs, solver.edges, lanes])
    if prongs := solver.prongs.colliders.size:
        wp.launch(press_prongs, (solver.worlds, prongs, lanes), [*inputs, solver.prongs, lanes])
    if model.held.size:
        wp.launch(pull_grips, (solver.worlds, lanes), [*inputs, lanes])


def hold_bonds(solver: Solver) -> None:
    """Add the impulses of the tethers that bond regions to their bodies."""
    if solver.model.tethers.size:
        solver.worker.wait()  # a tether's other end may be another worker's
        lanes = solver.contact_lanes
        wp.launch(pull_tethers, (solver.worlds, lanes), [solver.model, solver.state, solver.grid, lanes])


def average_pressure(solver: Solver) -> None:
    """Even out the pressure of flowing particles within each cell, against volumetric locking."""
    if solver.model.flows and solver.model.lanes > 1:  # the CPU's transfer does it, as it next loads each particle
        share_pressure(solver.model, solver.state, solver.grid, lanes=solver.particle_lanes, stride=solver.world_blocks)


def accelerate_free_pieces(solver: Solver) -> None:
    """Under selective mass scaling, begin the grid update, and solve for the free pieces' rigid motion."""
    model, state, scaling, lanes, stride = (
        solver.model,
        solver.state,
        solver.scaling,
        solver.contact_lanes,
        solver.world_lanes,
    )
    if not model.selective:
        return
    solver.worker.wait()
    _launch_on_blocks(solver, nodes.begin_blocks, scaling)
    solver.worker.wait()
    if solver.worker.leads:
        lists, inputs = (
            (*solver.contacts.first_spring.shape, lanes),
            [model, state, solver.grid, solver.contacts, scaling, lanes],
        )
        wp.launch(springs.move_pieces, (solver.worlds, stride), [model, state, scaling, stride])
        for solve in range(SOLVES):
            wp.launch(springs.sum_springs, lists, [*inputs, solve])
            wp.launch(springs.accelerate_pieces, (solver.worlds, stride), [model, state, scaling, stride, solve])
        if model.lanes == 1:
            wp.launch(faces.resolve_faces, solver.worlds, [model, state, solver.grid, scaling])
        else:
            launch_blocks(cuda_faces, (solver.worlds,), model.lanes, [model, state, solver.grid, scaling])
        wp.launch(springs.relieve_springs, lists, inputs)


def advance_rigid_proxies(solver: Solver) -> None:
    """Move the rigid bodies by one substep under the material's reactions."""
    solver.worker.wait()  # for every reaction, and for every tile's momentum, which the grid update sums next
    if solver.worker.leads:
        _sum_loads(solver)
        solver.move_rigids()


def update_grid(solver: Solver) -> None:
    """Turn the nodes' momentum into velocity, with gravity, clamps, contact between fields, and resolved blades."""
    if solver.model.selective:
        _launch_on_blocks(solver, nodes.finish_blocks, solver.scaling)
    else:
        _launch_on_blocks(solver, update_blocks)
    if solver.model.resolved_blades.size:
        solver.worker.wait()  # for the blades to have moved
        _launch_on_blocks(solver, press_nodes, solver.contacts)
    solver.worker.wait()


def g2p2g(solver: Solver) -> None:
    """Run G2P, the stress update and the next substep's P2G in one pass, which reads each particle once."""
    _transfer(solver, gathers=True, scatters=True)


def g2p(solver: Solver) -> None:
    """Grid to particles: gather velocity and its gradient, move and deform, and leave nothing needed on the grid."""
    _transfer(solver, gathers=True, scatters=False)


def solve_phase_fields(solver: Solver, remaining: int) -> None:
    """Solve for the damage where its drive has grown, every few substeps and when none is `remaining`."""
    if solver.phase_fields.fields and remaining % SUBSTEPS_PER_SOLVE == 0:
        solver.worker.wait()
        if solver.worker.leads:
            solver.phase_fields.advance(solver.model, solver.state)
        solver.worker.wait()


def update_sleep(solver: Solver) -> None:
    """Put the free pieces that have come to rest to sleep, and wake those that have been disturbed."""
    if solver.model.sleeps and solver.worker.leads:
        sleep.update_naps(solver.model, solver.state, solver.scaling, solver.world_lanes)


def correct_liquid_volume(solver: Solver) -> None:
    """Set liquid that is packed too closely to swell."""
    if solver.has_liquid:
        check_packing(solver.model, solver.state, solver.grid, lanes=solver.particle_lanes, stride=solver.world_blocks)


def release_grid(solver: Solver) -> None:
    """Leave every tile empty for the next binning. It is the last stage on a grid, so all workers meet first."""
    solver.worker.wait()
    if solver.worker.leads:
        wp.launch(empty_stopped_tiles, (solver.worlds, solver.model.lanes), [solver.model, solver.state, solver.grid])


def find_pieces(solver: Solver, rigid_steps: int) -> None:
    """Label the connected components of the material, in the worlds where that is due after so many more steps."""
    model, state, grid, components = solver.model, solver.state, solver.grid, solver.components
    if solver.worker.leads:
        _sum_loads(solver)  # resolved blades pushed after the last substep's sum
        schedule_count(state, components, rigid_steps, every=solver.recount_every)
        count_pieces(model, state, grid, components, lanes=solver.particle_lanes, stride=solver.pool_blocks)
        for field in solver.phase_fields.fields:
            part_at_cracks(model, state, grid, components, field.lattice, lanes=solver.particle_lanes)
    solver.worker.wait()


def _transfer(solver: Solver, *, gathers: bool, scatters: bool) -> None:
    model = solver.model
    inputs = [model, solver.state, solver.grid, gathers, scatters]
    if model.lanes == 1:
        wp.launch(cpu_transfer(law_set_of(model), bool(model.inelastic), bool(model.flows)), solver.worlds, inputs)
    else:
        kernel, blocks = cuda_transfer(law_set_of(model), bool(model.inelastic)), solver.pool_blocks
        launch_blocks(kernel, (blocks,), model.lanes, [*inputs, blocks])


def _sum_loads(solver: Solver) -> None:
    wp.launch(sum_loads, solver.state.load.shape, [solver.model, solver.state, solver.contacts])


def _launch_on_blocks(solver: Solver, kernel: wp.Kernel, *others: object) -> None:
    inputs = [solver.model, solver.state, solver.grid, *others, solver.pool_blocks]
    wp.launch(kernel, (solver.pool_blocks, solver.model.lanes), inputs)
