"""The step. Everything here only launches kernels, so it can be captured in a graph."""

from collections.abc import Callable

import warp as wp

from stc_mpm_sim.core.device import arrays_of, with_fields, zero_worlds
from stc_mpm_sim.core.grid import allocate_grid, fullness
from stc_mpm_sim.core.model import STRAIN_DAMAGE, Model, State, place_particles
from stc_mpm_sim.fracture.cohesive.edge import allocate_edges, find_edge_resistance
from stc_mpm_sim.fracture.cuts.bowls import mark_bowl
from stc_mpm_sim.fracture.cuts.marking import mark_cuts, open_and_close_cuts
from stc_mpm_sim.fracture.cuts.notches import cut_notch
from stc_mpm_sim.fracture.cuts.pieces import allocate_components, count_pieces, schedule_count
from stc_mpm_sim.fracture.phase_field.cracks import part_at_cracks
from stc_mpm_sim.fracture.phase_field.field import PhaseFields
from stc_mpm_sim.fracture.strain_damage.process_zone import mark_process_zone
from stc_mpm_sim.materials.laws import VISCOPLASTIC
from stc_mpm_sim.mpm.backends.cpu import cpu_transfer
from stc_mpm_sim.mpm.backends.cpu_batches import BATCH_FLOATS
from stc_mpm_sim.mpm.backends.cuda import cuda_transfer
from stc_mpm_sim.mpm.backends.threads import ALONE, Worker
from stc_mpm_sim.mpm.constitutive.packing import check_packing
from stc_mpm_sim.mpm.constitutive.pressure_sharing import share_pressure
from stc_mpm_sim.mpm.contact.blades import list_blade_contacts, press_blades
from stc_mpm_sim.mpm.contact.colliders import list_collider_contacts, press_colliders
from stc_mpm_sim.mpm.contact.grips import pull_grips
from stc_mpm_sim.mpm.contact.penalty import allocate_contacts, sum_loads
from stc_mpm_sim.mpm.contact.resolved_blades import press_nodes
from stc_mpm_sim.mpm.contact.thin_tools import allocate_neighbours, find_facets, list_neighbours
from stc_mpm_sim.mpm.grid.binning import bin_particles
from stc_mpm_sim.mpm.grid.cut_faces import join_field_blocks
from stc_mpm_sim.mpm.grid.node_weights import collect_weights, prepare_field_blocks, scatter_centroids
from stc_mpm_sim.mpm.grid.update import update_grid
from stc_mpm_sim.mpm.timing import SUBSTEPS_PER_SOLVE


class Solver:
    """Explicit MLS-MPM over a batch of worlds, on Warp's current device.

    Each worker of a team of up to `workers` launches the whole step, and does its share of it.
    """

    def __init__(self, model: Model, state: State, phase_fields: PhaseFields, *, tiles: int, workers: int) -> None:
        self.model, self.state, self.phase_fields, self.workers = model, state, phase_fields, workers
        self.worlds, particles = model.volume.shape
        self.resize(tiles)
        self.contacts = allocate_contacts(model, workers)
        self.neighbours = allocate_neighbours(model)
        self.edges = allocate_edges(model)
        self._has_strain_damage = STRAIN_DAMAGE in model.damage_laws.numpy()["kind"]
        self._has_liquid = VISCOPLASTIC in model.laws.numpy()["kind"]
        # Threads that stride over all particles, and over one contact list.
        self._particle_lanes = 1 if model.lanes == 1 else particles
        self._contact_lanes = 1 if model.lanes == 1 else max(32, particles // 16)

    def advance(self, worker: Worker, substeps: int, move_rigids: Callable[[], None]) -> None:
        """Bin the particles, then take substeps. `move_rigids` takes `state.load` and moves the bodies by one."""
        model = with_fields(self.model, worker=worker.rank, workers=worker.team_size)
        self._mark_particles(model, worker)
        self._build_grid(model, worker)
        self._list_contacts(model)
        self._transfer(model, gathers=False, scatters=True)
        worker.wait()
        for remaining in reversed(range(substeps)):
            self._press_tools(model)
            if model.flows:
                share_pressure(model, self.state, self.grid, lanes=self._particle_lanes, stride=self._tile_lanes)
            worker.wait()
            if worker.leads:
                self._sum_loads()
                move_rigids()
            self._update_grid(model, worker)
            worker.wait()
            self._transfer(model, gathers=True, scatters=remaining > 0)
            if self.phase_fields.fields and remaining % SUBSTEPS_PER_SOLVE == 0:
                self._advance_phase_fields(worker)
        if self._has_liquid:
            check_packing(model, self.state, self.grid, lanes=self._particle_lanes, stride=self._tile_lanes)
        worker.wait()

    def end_step(self, *, recount_every: int) -> None:
        """By the leader, after the last `advance` of a rigid step."""
        self._sum_loads()
        schedule_count(self.state, self.components, every=recount_every)
        count_pieces(self.model, self.state, self.grid, self.components, lanes=self._particle_lanes)
        for field in self.phase_fields.fields:
            part_at_cracks(
                self.model, self.state, self.grid, self.components, field.lattice, lanes=self._particle_lanes
            )

    @property
    def crowded(self) -> bool:
        """Whether a new cut, which can double what is in use, might fill the grid."""
        return fullness(self.grid) > 0.4

    def resize(self, tiles: int) -> None:
        """The state and the results stay the same, but graphs must be captured anew."""
        self.tiles = tiles
        self.grid = allocate_grid(self.model, tiles, self.workers, BATCH_FLOATS)
        self.components = allocate_components(self.grid)
        # Threads that stride over the tiles, and over the blocks.
        self._tile_lanes = 1 if self.model.lanes == 1 else tiles
        self._block_lanes = 1 if self.model.lanes == 1 else self.grid.block_keys.shape[1]

    def fit_grid(self) -> None:
        """Resize to suit a state that was set from outside."""
        faults = wp.clone(self.state.fault)
        self.resize(self.tiles)
        while True:
            self._build_grid(self.model, ALONE)
            wp.copy(self.state.fault, faults)
            if not self.crowded:
                return
            self.resize(2 * self.tiles)

    def reset(self, chosen: wp.array) -> None:
        """Put the chosen worlds' particles back, uncut, where `model.bodies` says."""
        for array in (*dict(arrays_of(self.state)).values(), *self.phase_fields.state_arrays.values()):
            zero_worlds(array, chosen)
        for sums in (self.grid.momentum, self.grid.flow, self.grid.cell_sums):
            zero_worlds(sums, chosen)  # a world that stopped may have left some
        wp.launch(place_particles, self.grid.tile.shape, [self.model, self.state, chosen])
        if notches := len(self.model.notches):
            wp.launch(cut_notch, (self.worlds, notches, self.grid.tile.shape[1]), [self.model, self.state, chosen])
        self._build_grid(self.model, ALONE)
        wp.copy(self.components.due, chosen)
        count_pieces(self.model, self.state, self.grid, self.components, lanes=self._particle_lanes)

    def _mark_particles(self, model: Model, worker: Worker) -> None:
        state, lanes = self.state, self._particle_lanes
        if worker.rank == worker.team_size - 1 and model.blades.size:  # while the leader moves the arm
            find_edge_resistance(model, state, self.grid, self.edges, lanes)
            wp.launch(open_and_close_cuts, self.worlds, [model, state])
        if worker.rank == worker.team_size - 1 and self.neighbours.next.size:
            list_neighbours(model, state, self.neighbours, lanes)
        worker.wait()
        for index in range(model.blades.shape[1]):  # in turn, since they write to the same marks
            wp.launch(mark_cuts, (self.worlds, lanes), [model, state, self.edges, index, lanes])
        for index in range(len(model.bowls)):
            wp.launch(mark_bowl, (self.worlds, lanes), [model, state, index, lanes])
        if self._has_strain_damage:
            wp.launch(mark_process_zone, (self.worlds, lanes), [model, state, lanes])
        worker.wait()
        if worker.leads:
            self.phase_fields.place_patches(model, state)

    def _build_grid(self, model: Model, worker: Worker) -> None:
        state, grid, lanes = self.state, self.grid, self._particle_lanes
        if worker.leads:
            bin_particles(model, state, grid, self.contacts.count, lanes)
            wp.launch(prepare_field_blocks, grid.field_block_keys.shape, [state, grid])
        worker.wait()
        wp.launch(scatter_centroids, (self.worlds, lanes), [model, state, grid, lanes])
        worker.wait()
        self._launch_on_blocks(collect_weights, model, state, grid, self.edges)
        worker.wait()
        if worker.leads:
            wp.launch(join_field_blocks, (*grid.block_keys.shape, model.lanes), [model, state, grid])

    def _list_contacts(self, model: Model) -> None:
        inputs, lanes = [model, self.state, self.grid, self.contacts], self._particle_lanes
        if not self.contacts.count.size:
            return
        self.contacts.count[model.worker].zero_()
        self.contacts.crowding[model.worker].zero_()
        stride = 1 if model.lanes == 1 else self.tiles
        wp.launch(list_collider_contacts, (*model.colliders.shape, stride, model.lanes), [*inputs, stride])
        if self.neighbours.next.size:
            wp.launch(find_facets, (*model.colliders.shape, lanes), [*inputs, self.neighbours, lanes])
        if model.blades.size:
            wp.launch(list_blade_contacts, (*model.blades.shape, lanes), [*inputs, self.edges, lanes])

    def _transfer(self, model: Model, *, gathers: bool, scatters: bool) -> None:
        inputs = [model, self.state, self.grid, gathers, scatters]
        if model.lanes == 1:
            wp.launch(cpu_transfer(bool(model.inelastic)), self.worlds, inputs)
        else:
            threads = (*self.grid.touched.shape, model.lanes)
            wp.launch(cuda_transfer(bool(model.inelastic)), threads, inputs, block_dim=model.lanes)

    def _press_tools(self, model: Model) -> None:
        inputs, lanes = [model, self.state, self.grid, self.contacts], self._contact_lanes
        wp.launch(press_colliders, (*model.colliders.shape, lanes), [*inputs, lanes])
        if model.blades.size:
            wp.launch(press_blades, (*model.blades.shape, lanes), [*inputs, self.edges, lanes])
        if model.held.size:
            wp.launch(pull_grips, (self.worlds, len(model.held)), inputs)

    def _sum_loads(self) -> None:
        wp.launch(sum_loads, self.state.load.shape, [self.model, self.state, self.contacts])

    def _update_grid(self, model: Model, worker: Worker) -> None:
        self._launch_on_blocks(update_grid, model, self.state, self.grid)
        if model.resolved_blades.size:
            worker.wait()  # for the blades to have moved
            self._launch_on_blocks(press_nodes, model, self.state, self.grid, self.contacts)

    def _advance_phase_fields(self, worker: Worker) -> None:
        worker.wait()
        if worker.leads:
            self.phase_fields.advance(self.model, self.state)
        worker.wait()

    def _launch_on_blocks(self, kernel: wp.Kernel, *inputs: object) -> None:
        wp.launch(kernel, (self.worlds, self._block_lanes, self.model.lanes), [*inputs, self._block_lanes])
