"""The step. Everything here only launches kernels, so it can be captured in a graph."""

from collections.abc import Callable

import warp as wp

from stc_mpm_sim.device import arrays_of, zero_worlds
from stc_mpm_sim.fracture.blade_forces import press_blades
from stc_mpm_sim.fracture.cracks import part_at_cracks
from stc_mpm_sim.fracture.cut_faces import find_cut_faces
from stc_mpm_sim.fracture.cuts import record_cuts
from stc_mpm_sim.fracture.edge import allocate_edges, find_edge_resistance
from stc_mpm_sim.fracture.notches import cut_notch
from stc_mpm_sim.fracture.phase_field import PhaseFields, PhaseFieldSettings
from stc_mpm_sim.fracture.pieces import allocate_census, count_pieces, schedule_census
from stc_mpm_sim.fracture.process_zone import mark_process_zone
from stc_mpm_sim.fracture.resolved_blades import press_nodes
from stc_mpm_sim.mpm import inelastic, transfers
from stc_mpm_sim.mpm.binning import bin_particles
from stc_mpm_sim.mpm.contact import allocate_contacts, list_collider_contacts, press_colliders
from stc_mpm_sim.mpm.grid import allocate_grid, fullness
from stc_mpm_sim.mpm.grid_update import update_grid
from stc_mpm_sim.mpm.grips import pull_grips
from stc_mpm_sim.mpm.model import Model, allocate_state, place_particles
from stc_mpm_sim.mpm.timing import SUBSTEPS_PER_SOLVE


class Solver:
    """Explicit MLS-MPM over a batch of worlds, on Warp's current device."""

    def __init__(self, model: Model, *, tiles: int, phase_fields: list[PhaseFieldSettings]) -> None:
        worlds, particles = model.volume.shape
        self.model = model
        self.state = allocate_state(model)
        self.resize(tiles)
        self.contacts = allocate_contacts(model)
        self.edges = allocate_edges(model)
        self.phase_fields = PhaseFields(phase_fields, worlds)
        self._transfers = inelastic if model.inelastic else transfers
        self._has_damage = bool(model.damage_laws.numpy()["kind"].any())
        # Threads that stride over all particles, and over one contact list.
        self._particle_lanes = 1 if model.lanes == 1 else particles
        self._contact_lanes = 1 if model.lanes == 1 else max(32, particles // 16)

    def advance(self, substeps: int, move_rigids: Callable[[], None]) -> None:
        """Bin the particles, then take substeps. `move_rigids` takes `state.load` and moves the bodies by one."""
        model, state, grid = self.model, self.state, self.grid
        self._meet_tools()
        self._build_grid()
        wp.launch(self._transfers.particles_to_grid, grid.tile.shape, [model, state, grid])
        for remaining in reversed(range(substeps)):
            self._press_tools()
            move_rigids()
            wp.launch(update_grid, (*grid.block_keys.shape, model.lanes), [model, grid])
            if model.resolved_blades.size:
                wp.launch(press_nodes, (*grid.block_keys.shape, model.lanes), [model, state, grid])
            transfer = self._transfers.grid_to_particles_to_grid if remaining else transfers.grid_to_particles
            wp.launch(transfer, grid.tile.shape, [model, state, grid])
            if self.phase_fields.fields and remaining % SUBSTEPS_PER_SOLVE == 0:
                self.phase_fields.advance(model, state)

    def end_step(self, *, recount_every: int) -> None:
        """After the last `advance` of a rigid step."""
        schedule_census(self.state, self.census, every=recount_every)
        count_pieces(self.model, self.state, self.grid, self.census, lanes=self._particle_lanes)
        for field in self.phase_fields.fields:
            part_at_cracks(self.model, self.state, self.grid, self.census, field.lattice, lanes=self._particle_lanes)

    @property
    def state_arrays(self) -> dict[str, wp.array]:
        """All that stepping changes and that lasts."""
        return dict(arrays_of(self.state)) | self.phase_fields.state_arrays

    @property
    def crowded(self) -> bool:
        """Whether a new cut, which can double what is in use, might fill the grid."""
        return fullness(self.grid) > 0.4

    def resize(self, tiles: int) -> None:
        """The state and the results stay the same, but graphs must be captured anew."""
        worlds, particles = self.model.volume.shape
        self.tiles = tiles
        self.grid = allocate_grid(worlds, particles, tiles)
        self.census = allocate_census(self.grid)

    def fit_grid(self) -> None:
        """Resize to suit a state that was set from outside."""
        faults = wp.clone(self.state.fault)
        self.resize(self.tiles)
        while True:
            self._build_grid()
            wp.copy(self.state.fault, faults)
            if not self.crowded:
                return
            self.resize(2 * self.tiles)

    def reset(self, chosen: wp.array) -> None:
        """Put the chosen worlds' particles back, uncut, where `model.bodies` says."""
        for array in self.state_arrays.values():
            zero_worlds(array, chosen)
        zero_worlds(self.grid.momentum, chosen)  # a world that stopped may have left some
        wp.launch(place_particles, self.grid.tile.shape, [self.model, self.state, chosen])
        if notches := len(self.model.notches):
            wp.launch(cut_notch, (len(chosen), notches, self.grid.tile.shape[1]), [self.model, self.state, chosen])
        self._build_grid()
        wp.copy(self.census.due, chosen)
        count_pieces(self.model, self.state, self.grid, self.census, lanes=self._particle_lanes)

    def _meet_tools(self) -> None:
        model, state, contacts, lanes = self.model, self.state, self.contacts, self._particle_lanes
        contacts.count.zero_()
        contacts.crowding.zero_()
        wp.launch(list_collider_contacts, (*state.friction_spring.shape[:2], lanes), [model, state, contacts, lanes])
        if model.blades.size:
            find_edge_resistance(model, state, self.edges, lanes)
            record_cuts(model, state, self.edges, contacts, lanes)
        if self._has_damage:
            wp.launch(mark_process_zone, state.in_zone.shape, [model, state])
            self.phase_fields.place_patches(model, state)

    def _build_grid(self) -> None:
        bin_particles(self.model, self.state, self.grid)
        find_cut_faces(self.model, self.state, self.grid, self.edges)

    def _press_tools(self) -> None:
        model, state, grid, contacts, lanes = self.model, self.state, self.grid, self.contacts, self._contact_lanes
        wp.launch(press_colliders, (*state.friction_spring.shape[:2], lanes), [model, state, grid, contacts, lanes])
        if model.blades.size:
            wp.launch(press_blades, (*state.strokes.shape, lanes), [model, state, grid, self.edges, contacts, lanes])
        if model.held.size:
            wp.launch(pull_grips, (len(state.time), len(model.held)), [model, state, grid])
