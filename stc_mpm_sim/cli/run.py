"""stc-mpm run"""

import os
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from stc_mpm_sim.cli.common import PREPARING, Device, Threads, console
from stc_mpm_sim.errors import InputError

OUTPUTS = ("task.yaml", "wrench.csv", "wrench.partial.csv", "summary.json", "particles.npz", "report.png")


def run(
    task: Annotated[str, typer.Argument(help="A shipped name or a YAML file.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="KEY=VALUE, such as scene.cell_size=0.005.")] = None,
    out: Annotated[Path | None, typer.Option(help="The results' folder. The default is a new one in runs/.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")] = False,
    policy: Annotated[str | None, typer.Option(help="scripted (the default) or zero.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the task's random events. The default is 0.")] = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Run one episode of a task, and write its forces, particles and report."""
    from stc_mpm_sim.device import quieten_warp
    from stc_mpm_sim.envs import results
    from stc_mpm_sim.envs.episode import run_episode
    from stc_mpm_sim.envs.task import Task
    from stc_mpm_sim.managers.task_files import dump_task, load_task

    quieten_warp()
    config = load_task(task, overrides or [])
    config.policy = config.policy if policy is None else policy
    config.seed = config.seed if seed is None else seed
    name = Path(task).stem
    if out:
        _check_folder(out, overwrite)
    with console.status(PREPARING):
        simulation = Task(config, device=device)
    scene = simulation.scene
    folder = out or _new_folder(name)
    with Progress(console=console) as progress:
        bar = progress.add_task("Simulating", total=config.duration)
        episode = run_episode(simulation, lambda time: progress.update(bar, completed=time))
        if scene.running[0]:
            progress.update(bar, total=episode.times[-1])

    folder.mkdir(parents=True, exist_ok=True)
    for output in OUTPUTS:
        (folder / output).unlink(missing_ok=True)
    (folder / "task.yaml").write_text(dump_task(config), encoding="utf-8")
    results.write_wrenches(folder / ("wrench.csv" if scene.running[0] else "wrench.partial.csv"), episode)
    scene.raise_on_fault()

    from stc_mpm_sim.viz.report import write_report

    summary = results.summarise(scene, episode)
    results.write_summary(folder / "summary.json", summary)
    results.write_particles(folder / "particles.npz", scene, episode)
    write_report(folder / "report.png", name, scene, episode)
    print(
        f"{name}: {'success' if episode.success else 'no success'}; pieces: {len(summary['pieces'])}; "
        f"mass lost: {summary['mass_lost']:.3g} kg; {summary['particles']:,} particles for "
        f"{summary['sim_seconds']:g} s at {summary['real_time_factor']:.2g} times real time\nResults are in {folder}"
    )


def _check_folder(folder: Path, overwrite: bool) -> None:
    """Before the run, so that its results cannot be lost at the end."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"cannot write results to {folder}: {existing} is not a writable folder; choose another --out")
    if not overwrite and (taken := [name for name in OUTPUTS if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {', '.join(taken)}; choose another --out, or add --overwrite")


def _new_folder(name: str) -> Path:
    _check_folder(Path("runs"), overwrite=True)
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:  # another run began in the same second
            continue
    return folder
