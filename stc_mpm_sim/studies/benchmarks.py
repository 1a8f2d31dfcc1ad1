"""Speed benchmarks. Each runs the production solver, and times stepping alone."""

import time
from collections.abc import Callable

from stc_mpm_sim.envs.episode import run_episode
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.managers.scene_config import BodyConfig, SceneConfig
from stc_mpm_sim.managers.task_files import load_task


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


CASES: dict[str, Callable[[str | None], dict[str, float]]] = {"block": block, "cut_tofu": cut_tofu}
