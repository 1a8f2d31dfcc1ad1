"""Batches: worlds do not touch each other, and a reset leaves nothing behind."""

import numpy as np
import pytest
import warp as wp
from scenes import block, make_scene, run

from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task

NO_EVENTS = ["events.placement=null", "events.toughness=null"]
SMALL = ["scene.bodies.tofu.shape.box=[0.03,0.04,0.06]", *NO_EVENTS, "script.params.speed=0.2"]
MID_CUT = 28


@pytest.fixture(autouse=True)
def on_the_cpu():
    """CUDA's atomics do not repeat bit for bit."""
    with wp.ScopedDevice("cpu"):
        yield


def advance(task, steps):
    return [task.step(task.scripted_action()) for _ in range(steps)][-1]


def snapshot(task, world):
    scene = task.scene
    return np.concatenate(
        [a[world].ravel() for a in (scene.positions, scene.arm.positions, scene.tool_impulse("knife"), scene.pieces)]
    )


@pytest.fixture(scope="module")
def alone():
    task = Task(load_task("cut_tofu", SMALL))
    advance(task, MID_CUT)
    assert task.context.wrenches["knife"][0, 2] > 0.5
    return snapshot(task, 0)


def test_a_nan_stops_its_own_world_and_a_reset_renews_it(alone):
    task = Task(load_task("cut_tofu", SMALL), worlds=3)
    advance(task, MID_CUT - 3)
    task.scene.state.velocity.numpy()[1, 7] = np.nan
    step = advance(task, 3)
    assert [fault is None for fault in task.scene.faults] == [True, False, True]
    assert "diverged" in task.scene.faults[1]
    assert step.truncated.tolist() == [False, True, False]
    assert np.isfinite(step.observation).all() and step.reward[1] == 0
    np.testing.assert_array_equal(snapshot(task, 0), alone)

    task.reset(np.array([False, True, True]))  # one that diverged, and one in mid-cut
    np.testing.assert_array_equal(snapshot(task, 0), alone)
    advance(task, MID_CUT)
    np.testing.assert_array_equal(snapshot(task, 1), alone)
    np.testing.assert_array_equal(snapshot(task, 2), alone)


def test_events_give_each_world_its_own_food():
    toughness = "events.food={func: stc_mpm_sim.terms.events.vary_toughness, params: {body: sample, factor: 3}}"
    razor = ["scene.tools.knife.friction=0", "scene.tools.knife.shape.blade.thickness=1e-4"]
    task = Task(load_task("knife_test", ["scene.cell_size=0.01", toughness, *razor]), worlds=3)
    forces = advance(task, 10).observation[:, 2]
    assert np.ptp(forces) > 0.1
    np.testing.assert_allclose(forces, 0.06 * task.scene.model.materials.numpy()["toughness"][:, 0], rtol=0.02)


def test_a_piece_thrown_sideways_meets_no_wall_and_is_counted_as_lost():
    size = [0.02] * 3
    bodies = dict(thrown=block(size, velocity=[10, 0, 0]), still=block(size, position=[0, 0.1, 0.02]))
    scene = make_scene(bodies=bodies, table=None, gravity=[0, 0, 0])
    thrown = scene.body_particles("thrown")
    run(scene, 0.98)
    assert scene.active.all() and scene.positions[0, thrown, 0].mean() == pytest.approx(9.8, rel=1e-3)
    run(scene, 0.04)
    assert scene.masses[~scene.active].sum() == pytest.approx(0.008) and scene.piece_masses() == pytest.approx([0.008])
