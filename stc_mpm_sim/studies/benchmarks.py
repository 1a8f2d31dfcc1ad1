"""Speed benchmarks. Each runs the production solver, and times stepping alone."""

import math
import time
from collections.abc import Callable

from stc_mpm_sim.envs.episode import run_episode
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.managers.scene_config import BodyConfig, SceneConfig
from stc_mpm_sim.managers.task_files import load_task
from stc_mpm_sim.studies.validation.cuts import CHOP_TIME, chops, slicing_keys
from stc_mpm_sim.studies.validation.study import KNIFE, SAMPLE, Study


def _throughput(scene: Scene, simulated: float, wall: float, cpu: float) -> dict[str, float]:
    particles = scene.model.volume.size
    work = particles * round(simulated / scene.timing.substep)
    return {
        "particles": particles,
        "particle_steps_per_second": work / wall,
        "particle_steps_per_cpu_second": work / cpu,
        "real_time_factor": simulated / wall,
    }


def block(device: str | None) -> dict[str, float]:
    """An 80 mm cube of tofu at rest on the table: 64,000 particles on a 4 mm grid."""
    cube = BodyConfig(shape=ShapeConfig(box=[0.08] * 3))
    scene = Scene(SceneConfig(cell_size=0.004, bodies={"block": cube}), device=device)
    scene.step(2)
    start, wall, cpu = scene.time[0], time.perf_counter(), time.process_time()
    scene.step(20)
    simulated = scene.time[0] - start  # reading it waits for the device
    result = _throughput(scene, simulated, time.perf_counter() - wall, time.process_time() - cpu)
    scene.raise_on_fault()
    return result


def cut_tofu(device: str | None) -> dict[str, float]:
    """One scripted episode: the robot, the cut, observations and rewards."""
    task = Task(load_task("cut_tofu"), device=device)
    cpu = time.process_time()
    episode = run_episode(task)
    task.scene.raise_on_fault()
    return _throughput(task.scene, episode.times[-1], episode.stepping_seconds, time.process_time() - cpu)


def many_cuts(device: str | None) -> dict[str, float]:
    """The cost of a step after 40 cuts, over that after the first."""
    grid = [(0.02 * index - 0.19, yaw) for yaw in (0, math.pi / 2) for index in range(20)]
    dice = chops(grid, top=0.02) | {f"{SAMPLE}.shape.box": [0.42, 0.42, 0.02], f"{KNIFE}.shape.blade.length": 0.5}
    rigs = {
        "slices": slicing_keys(40),
        "part_depth": slicing_keys(40, bottom=0.008),
        "dice": dice | {"scene.cell_size": 0.01, "scene.max_speed": 5},
    }
    figures = {}
    for name, keys in rigs.items():
        scene = Scene(Study().load(keys).scene, device=device)
        first, last = (_step_seconds(scene, CHOP_TIME * (cut + 0.7)) for cut in (0, 39))
        figures[f"{name}_cost_ratio"] = last / first
    return figures


def _step_seconds(scene: Scene, at: float) -> float:
    scene.step(round((at - scene.time[0]) / scene.config.rigid_step))
    costs = []
    for _ in range(3):
        start = time.perf_counter()
        scene.step(10)
        scene.raise_on_fault()  # waits for the device
        costs.append(time.perf_counter() - start)
    return min(costs)


CASES: dict[str, Callable[[str | None], dict[str, float]]] = {
    case.__name__: case for case in (block, cut_tofu, many_cuts)
}
