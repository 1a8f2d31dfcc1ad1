"""A tool that is moved by hand."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.envs.episode import run_episode
from stc_mpm_sim.envs.steering import MAX_SPEED, Steering

COARSE = ["scene.cell_size=0.01"]


def follow(task, steering, seconds, shift=(0, 0, 0), turn=(0, 0, 0)):
    """The goal jumps. Returns where the knife is after each period."""
    steering.goal = task.scene.tool_pose("knife")[0]
    steering.goal[:3, 3] += shift
    steering.goal[:3, :3] = Rotation.from_euler("xyz", turn).as_matrix() @ steering.goal[:3, :3]
    positions = []
    for _ in range(round(seconds / task.config.control_period)):
        steering.steer()
        task.step(task.policy_action())
        positions.append(task.scene.tool_pose("knife")[0, :3, 3])
    return np.array(positions)


@pytest.mark.parametrize("name", ["knife_test", "cut_tofu"])
def test_a_jerk_through_the_table_cuts_slowly_down_to_it(name):
    task = Task(load_task(name, COARSE))
    positions = follow(task, Steering(task, "knife"), 1.3, shift=(0, 0, -100))
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 1.1 * MAX_SPEED * 0.02
    assert positions[-1, 2] == pytest.approx(0, abs=1e-3) and np.ptp(positions[:, :2], axis=0).max() < 2e-3
    assert task.scene.faults == [None] and len(task.scene.piece_masses()) == 2


def test_the_flat_of_the_blade_stops_short_of_crushing_the_food_and_can_back_off():
    flat = "scene.tools.knife.path=[{time: 0, position: [0, 0.02, 0.045], orientation: [1.5708, 0, 0]}]"
    task = Task(load_task("knife_test", [*COARSE, flat]))
    steering = Steering(task, "knife")
    pressed = follow(task, steering, 0.6, shift=(0, 0, -1))
    assert task.scene.faults == [None] and 0.015 < pressed[-1, 2] < 0.035
    assert follow(task, steering, 0.4, shift=(0, 0, 0.03))[-1, 2] == pytest.approx(pressed[-1, 2] + 0.03, abs=1e-4)


def test_the_tool_turns_to_its_goal_and_has_its_path_back_when_released():
    task = Task(load_task("knife_test", [*COARSE, "duration=0.2"]))
    before = run_episode(task).rows["knife"]
    task.reset()
    steering = Steering(task, "knife")
    follow(task, steering, 0.5, shift=(0.01, 0, 0.01), turn=(0.1, 0, -0.2))
    np.testing.assert_allclose(task.scene.tool_pose("knife")[0], steering.goal, atol=1e-5)
    assert not steering.steer()
    steering.release()
    task.reset()
    np.testing.assert_allclose(run_episode(task).rows["knife"], before, atol=1e-3)
