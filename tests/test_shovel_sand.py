import gymnasium
import numpy as np

from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task
from stc_mpm_sim.terms.heaping import heap_mass, heaped

GOAL = dict(body="sand", ahead=0.06, radius=0.07)


def test_the_script_heaps_the_sand_in_front_of_the_plate_and_the_heap_stays():
    env = gymnasium.make("StcMpm/ShovelSand-v0")
    env.reset(seed=1)
    scene, total, terminated, truncated = env.unwrapped.task.scene, 0, False, False
    while not (terminated or truncated):
        _, reward, terminated, truncated, info = env.step(env.unwrapped.scripted_action())
        total += reward
    assert terminated and info["is_success"] and total > 13 - scene.time[0]
    bed = scene.body_start_pose("sand")[0]
    x, y, z = ((scene.positions[0] - [*bed[:2, 3], 0]) @ bed[:3, :3]).T
    lane = (np.abs(x) < 0.03) & (z < 0.07)  # under the grains that ride on the shovel
    assert z[lane & (y > 0.03)].max() > 0.045 and z[lane & (np.abs(y + 0.06) < 0.01)].max() < 0.025
    built = heap_mass(env.unwrapped.task.context, **GOAL)[0]
    scene.step(round(2 / scene.config.rigid_step))
    assert heap_mass(env.unwrapped.task.context, **GOAL)[0] > 0.97 * built


def test_the_scripts_motion_above_the_bed_earns_nothing():
    stroke = "[{position: [0, -0.1, 0.05]}, {position: [0, 0.03, 0.05]}, {position: [0, -0.1, 0.06]}]"
    overrides = [
        f"script.params.waypoints={stroke}",
        "events.placement=null",
        "scene.cell_size=0.011",
        "rewards.time=null",
    ]
    task = Task(load_task("shovel_sand", [*overrides, "scene.bodies.sand.shape.box=[0.1,0.12,0.035]"]))
    steps = [task.step(task.scripted_action()) for _ in range(70)]
    assert not any(step.success[0] for step in steps)
    assert abs(sum(step.reward[0] for step in steps[20:])) < 0.1  # once the bed's sides have slumped


def test_only_sand_at_rest_above_the_bed_and_near_the_goal_is_a_heap():
    task = Task(load_task("shovel_sand", ["events.placement=null"]), worlds=4)
    scene = task.scene
    positions, velocities = scene.positions, scene.velocities
    lump = np.linalg.norm(positions[0, :, :2] - [0.5, 0.06], axis=1) < 0.03
    positions[1:, lump, 2] += 0.035
    positions[2, lump, 1] -= 0.12
    velocities[3, lump, 2] = 0.5
    scene.state.position.assign(positions)
    scene.state.velocity.assign(velocities)
    np.testing.assert_allclose(
        heap_mass(task.context, **GOAL), scene.masses[0, lump].sum() * np.array([0, 1, 0, 1]), atol=1e-6
    )
    assert heaped(task.context, **GOAL, mass=0.1).tolist() == [False, True, False, False]
