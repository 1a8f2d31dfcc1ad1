"""A tool that is moved by hand."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.envs.steering import AT_TABLE, MAX_SPEED, OVERSTRETCHED, Steering
from stc_mpm_sim.recording.episode import run_episode

COARSE = ["scene.cell_size=0.01"]


def aim(task, steering, shift, turn):
    steering.goal = task.scene.tool_pose("knife")[0]
    steering.goal[:3, 3] += shift
    steering.goal[:3, :3] = Rotation.from_euler("xyz", turn).as_matrix() @ steering.goal[:3, :3]


def follow(task, steering, seconds, shift=(0, 0, 0), turn=(0, 0, 0)):
    """The goal jumps. Returns where the knife is after each period."""
    aim(task, steering, shift, turn)
    positions = []
    for _ in range(round(seconds / task.config.control_period)):
        steering.steer()
        task.step(task.policy_action())
        positions.append(task.scene.tool_pose("knife")[0, :3, 3])
    return np.array(positions)


@pytest.mark.parametrize("name", ["knife_test", "cut_tofu"])
def test_a_jerk_through_the_table_cuts_slowly_down_to_it(name):
    task = Task(load_task(name, COARSE))
    steering = Steering(task, "knife")
    positions = follow(task, steering, 1.3, shift=(0, 0, -100))
    assert steering.obstacle == AT_TABLE
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 1.1 * MAX_SPEED * 0.02
    assert positions[-1, 2] == pytest.approx(0, abs=1e-3) and np.ptp(positions[:, :2], axis=0).max() < 2e-3
    assert task.scene.faults == [None] and len(task.scene.piece_masses()) == 2


def test_the_flat_of_the_blade_stops_at_food_that_will_not_give_way_and_can_back_off():
    flat = "scene.tools.knife.path=[{time: 0, position: [0, 0.02, 0.045], orientation: [1.5708, 0, 0]}]"
    task = Task(load_task("knife_test", [*COARSE, flat, "scene.bodies.sample.material.strength=1e7"]))
    steering = Steering(task, "knife")
    pressed = follow(task, steering, 0.6, shift=(0, 0, -1))
    assert task.scene.faults == [None] and 0.015 < pressed[-1, 2] < 0.035 and steering.obstacle == OVERSTRETCHED
    assert follow(task, steering, 0.4, shift=(0, 0, 0.03))[-1, 2] == pytest.approx(pressed[-1, 2] + 0.03, abs=1e-4)
    assert steering.obstacle is None


def obstacles_on_the_way(steering):
    """Steer to rest with no stepping, which for an arm tries its kinematics alone."""
    met = set()
    for _ in range(1000):
        is_moving = steering.steer()
        met.add(steering.obstacle)
        if not is_moving:
            return met - {None}
    pytest.fail("it never came to rest")


def test_an_arm_stops_where_it_cannot_follow_says_why_and_can_go_back():
    task = Task(load_task("cut_tofu", COARSE))
    steering = Steering(task, "knife")
    home = steering.commanded
    assert steering.shortfall() is None
    for shift, turn, reason in [((2, 0, 0), (0, 0, 0), "reach"), ((0, 0, 0.1), (0, -1.5, 0), "joint 6")]:
        aim(task, steering, shift, turn)
        (obstacle,) = obstacles_on_the_way(steering)
        assert reason in obstacle and steering.commanded[2, 3] > home[2, 3] - 1e-3
        assert "mm from the handle" in steering.shortfall()
        steering.goal = home
        assert not obstacles_on_the_way(steering)
        np.testing.assert_allclose(steering.commanded, home, atol=1e-3)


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
