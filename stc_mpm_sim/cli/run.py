"""stc-mpm run"""

from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from stc_mpm_sim.cli.common import (
    Device,
    Out,
    Overrides,
    Overwrite,
    Policy,
    TaskName,
    Threads,
    console,
    warn,
)
from stc_mpm_sim.cli.folders import ResultsFolder
from stc_mpm_sim.cli.simulation import build_simulation

OUTPUTS = (
    "task.yaml",
    "wrench.csv",
    "wrench.partial.csv",
    "records.csv",
    "summary.json",
    "particles.npz",
    "report.png",
)


def run(
    task: TaskName,
    overrides: Overrides = None,
    out: Out = None,
    overwrite: Overwrite = False,
    policy: Policy = None,
    seed: Annotated[int | None, typer.Option(help="Of the task's random events. The default is 0.")] = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Run one episode of a task, and write its forces, particles and report."""
    from stc_mpm_sim.envs import results
    from stc_mpm_sim.envs.episode import run_episode
    from stc_mpm_sim.managers.task_files import dump_task, load_task

    config = load_task(task, overrides or [])
    config.policy = config.policy if policy is None else policy
    config.seed = config.seed if seed is None else seed
    name = Path(task).stem
    destination = ResultsFolder(out, name, OUTPUTS, overwrite=overwrite)
    simulation = build_simulation(config, device, threads)
    scene = simulation.scene
    with Progress(console=console) as progress:
        bar = progress.add_task("Simulating", total=config.duration)
        episode = run_episode(simulation, lambda time: progress.update(bar, completed=time))
        if scene.running[0]:
            progress.update(bar, total=episode.times[-1])

    folder = destination.create()
    (folder / "task.yaml").write_text(dump_task(config), encoding="utf-8")
    results.write_wrenches(folder / ("wrench.csv" if scene.running[0] else "wrench.partial.csv"), episode)
    scene.raise_on_fault()

    from stc_mpm_sim.viz.report import write_report

    summary = results.summarise(scene, episode)
    results.write_json(folder / "summary.json", summary)
    results.write_records(folder / "records.csv", episode)
    results.write_particles(folder / "particles.npz", scene, episode)
    write_report(folder / "report.png", name, scene, episode)
    print(
        f"{name}: {'success' if episode.success else 'no success'}; pieces: {len(summary['pieces'])}; "
        f"mass lost: {summary['mass_lost']:.3g} kg; {summary['particles']:,} particles for "
        f"{summary['sim_seconds']:g} s at {summary['real_time_factor']:.2g} times real time\nResults are in {folder}"
    )
    warn(summary["warnings"])
