"""The shipped scripts and the ROS example land the knife on the board gently, and the rewards mind it if it is not."""

import numpy as np
import pytest
from scenes import UNGUARDED

from stc_mpm_ros.description import make_urdf
from stc_mpm_ros.examples.chain import Chain
from stc_mpm_ros.examples.slicer import Slicer
from stc_mpm_ros.robot_frames import name_all_frames
from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.core.catalog import shipped_tasks
from stc_mpm_sim.envs.evaluation import score_episode
from stc_mpm_sim.scene.rigid_only import make_rigid_only_scene

FOOD, GENTLE = "scene.bodies.tofu", 20  # N
SLAB = [f"{FOOD}.shape.box=[0.06,0.02,0.02]"]
# About 50 N, which winds the arm up by 5 mm, and lets go just above the board.
TOUGH = [
    *SLAB,
    f"{FOOD}.material={{preset: potato, toughness: 700}}",
    "scene.mass_scale=50",
    "scene.robot.grip.pad_length=0.05",
]
FIXED = ["events.toughness=null"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("cut_tofu", [*SLAB, "script.params.speed=0.25"]),
        ("cut_tofu", [*TOUGH, *FIXED, "scene.cell_size=0.006"]),
        ("cut_tofu", [*TOUGH, *FIXED, "control_period=0.004"]),
        ("paper/cut_tofu", [*TOUGH, "duration=2.4"]),
        ("cut_tofu", [*SLAB, "scene.tools.knife.shape.blade={length: 0.12, height: 0.017}"]),
    ],
    ids=["fast", "tough", "short periods", "in joint space", "a handle that hangs below the edge"],
)
def test_a_script_cuts_through_without_ramming_the_board(name, keys):
    score = score_episode(Task(load_task(name, keys)), seed=4)
    assert score.success and score.peak_rigid_force < GENTLE


@pytest.mark.parametrize("key", ["scene.tools.knife.shape.blade.height=0.015", "scene.robot.grip.force=4"])
def test_nor_does_it_ram_the_board_with_the_fingers_or_once_the_knife_is_lost(key):
    """The short blade has its handle so low that the fingers land first."""
    keys = [*SLAB, *FIXED, f"{FOOD}.material.toughness=100", "terminations.dropped=null", "duration=2"]
    score = score_episode(Task(load_task("cut_tofu", [*keys, "scene.tools.knife.handle=[0.1,0.018,0.02]", key])), 0)
    assert not score.success and score.peak_rigid_force < GENTLE


@pytest.mark.parametrize(("force", "keys"), [(5, SLAB), (60, TOUGH)])
def test_the_ros_example_lands_gently(force, keys, tmp_path):
    task = Task(load_task("cut_tofu", [*keys, *FIXED, "events.placement=null", "control_period=0.01"]))
    scene, context, period = task.scene, task.context, task.config.control_period
    chain = Chain(make_urdf(name_all_frames([scene.arm.robot]), tmp_path))
    slicer, peak = Slicer(chain, force, scene.positions[0]), 0
    while slicer.phase != "done":
        pressing = context.wrenches["knife"][0, 2] + context.rigid_force[0]
        scene.arm.command_velocities(slice(0, 7), slicer.joint_velocities(scene.arm.positions[0, :7], pressing, period))
        context.begin_period()
        scene.step(5)
        context.end_period(period)
        peak = max(peak, context.rigid_force[0])
        assert scene.time[0] < 5
    assert len(scene.piece_masses()) == 2 and peak < GENTLE


def test_ramming_the_board_costs_more_than_the_time_that_it_saves():
    def episode_return(act):
        task, total = Task(load_task("cut_tofu", [*SLAB, *FIXED, "events.placement=null", UNGUARDED])), 0
        while True:
            step = task.step(act(task))
            total += step.reward[0]
            if step.ended_by[0]:
                assert step.success[0]
                return total

    def ram(task):
        """As the script, but at its full speed until the knife is on the board."""
        action = task.scripted_action()
        heights.append(task.scene.tool_pose("knife")[0, 2, 3])
        if 3e-4 < min(heights) < 0.015:
            action[0, 2] = -0.2
        return action

    heights = []
    assert episode_return(ram) < episode_return(Task.scripted_action) - 0.5


def plunge(name, keys, actions):
    """Each world's peak force on the board, and the least height of a corner of its blade, under a steady action."""
    config = load_task(name, keys)
    task = Task(config, scene=make_rigid_only_scene(config.scene, worlds=len(actions), jitter=[0, 0], seed=0))
    peak = 0
    for period in range(50):
        task.step(actions * np.where(period < 12, 1, np.arange(actions.shape[1]) < (3 if name == "cut_tofu" else 8)))
        peak = np.maximum(peak, task.context.rigid_force)
    corners = [[x, y, 0, 1] for x in (-0.08, 0.08) for y in (-0.001, 0.001)]
    return peak, (task.scene.tool_pose("knife")[:, 2] @ np.transpose(corners)).min(axis=1)


def test_the_guard_lands_a_knife_that_is_sent_down_at_full_speed_level_or_by_its_heel_tip_or_side():
    turns = [[0, 0, 0], [0, -0.4, 0], [0, 1, 0], [1, 0, 0], *np.random.default_rng(0).uniform(-0.4, 0.4, (8, 3))]
    actions = np.array([[0, 0, -1, *turn] for turn in turns])
    peak, height = plunge("cut_tofu", [], actions)
    assert peak.max() < GENTLE and abs(height).max() < 5e-4
    assert plunge("cut_tofu", [UNGUARDED], actions)[0].min() > 5 * GENTLE


def test_the_guard_lands_a_knife_whose_joint_targets_are_under_the_board():
    actions = np.array([[0, lean, 0, 0, 0, 0.85 * lean, 0, -1] for lean in (0.18, 0.25)])
    peak, height = plunge("paper/cut_tofu", [], actions)
    assert peak.max() < GENTLE and abs(height).max() < 5e-4
    plain = ["actions.arm.func=stc_mpm_sim.terms.actions.JointTargets"]
    assert plunge("paper/cut_tofu", plain, actions)[0].min() > 5 * GENTLE


def test_the_guard_unwinds_an_arm_whose_knife_is_stuck_in_the_food_and_pitches_onto_the_board():
    """The tough inclusion holds the blade up, and may let go at once. The board's push then looks like the food's."""
    task = Task(load_task("paper/fidelity", [f"{FOOD}.shape.box=[0.06,0.04,0.04]"]), worlds=8)
    task.reset(seed=0)
    actions, board, food = np.tile([0, 0, -0.5, 0, 0, 0], (8, 1)), 0, 0
    for _ in range(90):
        actions[:, 4] = (task.scene.tool_pose("knife")[:, 2, 3] < 0.015) * np.linspace(-1, 1, 8)
        task.step(actions)
        board, food = (
            np.maximum(board, task.context.rigid_force),
            np.maximum(food, task.context.wrenches["knife"][:, 2]),
        )
    assert 0 < board.max() < GENTLE < food.min()


def test_there_is_no_guard_with_no_board():
    keys = ["scene.table=null", f"{FOOD}.position=[0.5,0,0.02]"]
    assert plunge("cut_tofu", keys, np.array([[0, 0, -1.0, 0, 0, 0]]))[1] < -0.1


def test_every_shipped_robot_task_pays_for_the_boards_force():
    names = [*shipped_tasks(), "paper/cut_tofu", "paper/cut_peanut_brittle", "paper/fidelity"]
    boards = [config.rewards["board"] for config in map(load_task, names) if config.scene.robot]
    assert len(boards) >= 10 and all(board.func.endswith("rigid_impulse") and board.weight < 0 for board in boards)
