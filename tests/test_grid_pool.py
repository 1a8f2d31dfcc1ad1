"""The worlds of a batch draw on one pool of tiles and blocks."""

import gc

import numpy as np
import pytest
import warp as wp
from scenes import block, make_scene, run

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.core.grid import SORTED, SPRINGS, TILES, usage
from stc_mpm_sim.mpm.grid.room import TileEstimate, first_room, grown_room, needed_room
from stc_mpm_sim.rigid import world as rigid_world
from stc_mpm_sim.scene import solver_model

CUT_IN_TWO = [42, 60, 18, 36, 160, 520, 1632]  # a row of `Grid.used`


@pytest.fixture(autouse=True)
def on_the_cpu():
    """CUDA's atomics do not repeat bit for bit."""
    with wp.ScopedDevice("cpu"):
        yield


def test_one_diced_world_takes_its_room_from_the_margin_of_the_others():
    room = first_room(TileEstimate(16, 0), 1024, 1536, is_sparse=False)
    used = np.tile(CUT_IN_TWO, (1024, 1))
    assert (needed_room(used) <= room).all()
    used[7, :-1] *= 20
    grown = grown_room(room, used, is_sparse=False)
    assert (grown >= needed_room(used)).all() and (grown < 1.3 * room).all()


def sliding_blocks(worlds):
    return make_scene(worlds, bodies=dict(a=block(velocity=[0.2, 0, 0])))


def spread_out(scene, world, factor):
    positions = scene.state.position.numpy()[world]
    positions *= factor


def test_a_world_that_scatters_past_the_pools_room_stops_no_other():
    alone, batch = sliding_blocks(1), sliding_blocks(3)
    run(alone, 0.02)
    spread_out(batch, 0, 20)
    batch.step(round(0.02 / batch.config.rigid_step))
    assert "faster than the grid could grow" in batch.faults[0] and batch.faults[1:] == [None, None]
    np.testing.assert_array_equal(batch.positions[1:], np.repeat(alone.positions, 2, axis=0))


def test_the_pool_grows_for_a_world_that_fills_it_and_no_result_changes():
    alone, batch = sliding_blocks(1), sliding_blocks(3)
    solver = batch.material.stepper._parts[0].solver
    room = solver.room
    spread_out(batch, 1, 5)
    run(alone, 0.06)
    run(batch, 0.06)
    assert usage(solver.grid)[1, TILES] > 5 * usage(solver.grid)[0, TILES] and solver.room[TILES] > room[TILES]
    np.testing.assert_array_equal(batch.positions[[0, 2]], np.repeat(alone.positions, 2, axis=0))


def allocated_bytes():
    """Of all the arrays that own their memory, with the scratch that a graph holds."""
    gc.collect()
    return sum(one.capacity for one in gc.get_objects() if type(one) is wp.array and one.deleter is not None)


def test_1024_worlds_of_tofu_fit_in_4_gib_on_cuda_though_all_are_cut_at_once(monkeypatch):
    config = load_task("cut_tofu")
    cutting, most = Task(config, worlds=4, threads=1), 0
    for _ in range(90):
        cutting.step(cutting.scripted_action())
        solvers = [part.solver for part in cutting.scene.material.stepper._parts]
        used = np.concatenate([usage(solver.grid) for solver in solvers])
        listed = [solver.contacts.count.numpy().sum(axis=(0, 2)) for solver in solvers]
        used[:, SPRINGS] = np.concatenate(listed)  # which the CPU does not pool
        most = np.maximum(most, used)
    assert len(cutting.scene.piece_masses()) == 2

    for module in (solver_model, rigid_world):
        monkeypatch.setattr(module, "device_lanes", lambda: 64)
    sizes = {}
    for worlds in (64, 128):  # from here on, each array's size is a straight line
        before = allocated_bytes()
        task = Task(config, worlds=worlds)
        stepper = task.scene.material.stepper
        stepper.reserve(most[:, SORTED].max())
        solver = stepper._parts[0].solver
        solver.resize(grown_room(solver.room, most.repeat(worlds // len(most), axis=0), is_sparse=False))
        stepper.capture()
        task.reset()
        sizes[worlds] = allocated_bytes() - before
        del task, stepper, solver
    total = sizes[128] + (sizes[128] - sizes[64]) * (1024 - 128) / 64
    print(f"{total / 2**30:.2f} GiB")
    assert 2**31 < total < 2**32


def test_a_reset_bins_only_the_worlds_that_restart_and_changes_no_other():
    alone, batch = sliding_blocks(1), sliding_blocks(3)
    (part,) = batch.material.stepper._parts
    run(alone, 0.04)
    run(batch, 0.02)
    batch.reset(np.array([False, True, False]))
    assert usage(part.solver.grid)[:, SORTED].tolist() == [0, batch.positions.shape[1], 0]
    run(batch, 0.02)
    np.testing.assert_array_equal(batch.positions[[0, 2]], np.repeat(alone.positions, 2, axis=0))
