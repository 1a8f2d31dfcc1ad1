"""The tasks in which only the force tells where to stop."""

import numpy as np
import pytest

from stc_mpm_sim.api import InputError, Task, load_task
from stc_mpm_sim.scene.variations import draw_worlds

RADIUS = "scene.bodies.fruit.regions.stone.shape.sphere"


def play(task, act=Task.scripted_action):
    """Each world's success, ending and last height of the knife, and the forces in each period."""
    live, forces = np.ones(task.scene.worlds, bool), []
    success, endings, heights = ~live, np.full(len(live), None), np.zeros(len(live))
    while live.any():
        step = task.step(act(task))
        success[live], endings[live] = step.success[live], step.ended_by[live]
        heights[live] = task.scene.tool_pose("knife")[live, 2, 3]
        forces.append(task.context.wrenches["knife"][:, 2])
        live &= ~(step.terminated | step.truncated)
    return success, endings, heights, np.array(forces)


@pytest.mark.parametrize("by", ["episode", "world"])
def test_the_knife_rests_on_a_stone_of_any_size_and_feels_it(by):
    config = load_task("cut_to_stone", ["scene.variants=8", "events.toughness=null"])
    ranges = config.scene.vary
    if by == "world":
        config.scene.vary = {}
    task = Task(config, worlds=3 if by == "episode" else draw_worlds(config.scene, 3, ranges, seed=1))
    own = [world.bodies["fruit"].regions["stone"].shape.sphere for world in task.scene.world_configs]
    radii = np.array(task.context.drawn.get(RADIUS, own))
    success, _, heights, forces = play(task)
    assert success.all() and np.ptp(radii) > 0.004
    np.testing.assert_allclose(heights, 0.03 + radii - 0.001, atol=2e-4)
    assert (forces[-1] > 1.5 * 100 * 0.06).all()  # the flesh alone takes its toughness times its width at most


def test_tougher_meat_must_be_pressed_further_and_harder_for_the_same_cut():
    task = Task(load_task("score_meat"), worlds=6)
    toughness = task.context.drawn["scene.bodies.meat.material.toughness"]
    success, _, heights, forces = play(task)
    order = toughness.argsort()
    assert success.all() and (np.diff(heights[order]) < 0).all() and (np.diff(forces[-1, order]) > 0).all()
    assert heights.max() < 0.05 - 0.015 and np.ptp(heights) > 2 * 0.004  # so no one height is within the tolerance


def test_the_force_falls_where_a_rind_of_any_thickness_ends():
    task = Task(load_task("score_rind", ["scene.variants=8"]), worlds=4)
    toughness = task.context.drawn["scene.bodies.melon.material.toughness"].copy()
    flesh_tops = task.context.drawn["scene.bodies.melon.regions.flesh.shape.box.2"] / 2
    success, _, heights, forces = play(task)
    assert success.all() and np.ptp(flesh_tops) > 0.004
    np.testing.assert_allclose(heights, flesh_tops - 0.002, atol=3e-4)
    assert (forces.max(axis=0) > toughness * 0.04).all() and (forces[-1] < 0.3 * forces.max(axis=0)).all()


def test_to_lift_the_knife_ends_the_cut_wherever_it_is():
    def act(task):
        action = task.scripted_action()
        action[0, 2] = 1 if task.scene.time[0] > 0.1 else action[0, 2]
        action[1, 2] = 1 if task.context.success[1] else action[1, 2]
        return action

    success, endings, *_ = play(Task(load_task("score_rind", ["scene.variants=2"]), worlds=2), act)
    assert success.tolist() == [False, True] and endings.tolist() == ["withdrawn"] * 2


@pytest.mark.parametrize("name", ["cut_to_stone", "score_meat", "score_rind"])
def test_to_press_on_to_hover_or_to_cut_askew_is_no_success(name):
    def act(task):
        action = task.scripted_action()
        action[0], action[1], action[2, 3:] = [0, 0, -0.6, 0, 0, 0], 0, [0, 1, 0]
        return action

    success, endings, *_ = play(Task(load_task(name, ["scene.variants=2"]), worlds=4), act)
    assert success.tolist() == [False, False, False, True] and endings[:2].tolist() == ["overshot", "duration"]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("success.params.depth=0", "depth"),
        ("success.params.region=pip", "pip"),
        ("scene.bodies.fruit.regions.stone.shape={cylinder: [0.01, 0.01]}", "sphere or an upright box"),
        ("success.params.tolerance=0", "tolerance"),
        ("success.params.tolerence=0.001", "tolerence"),
    ],
)
def test_a_wrong_aim_is_refused(key, message):
    with pytest.raises(InputError, match=message):
        config = load_task("cut_to_stone", [key])
        config.scene.vary = {}
        Task(config)
