"""stc-mpm eval"""

import json
from dataclasses import asdict
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import Progress

from stc_mpm_sim.cli.common import Device, Overrides, Policy, TaskName, Threads, console, warn
from stc_mpm_sim.cli.simulation import build_simulation
from stc_mpm_sim.core.errors import SimulationError

if TYPE_CHECKING:
    from stc_mpm_sim.envs.evaluation import Score


def evaluate(
    task: TaskName,
    overrides: Overrides = None,
    policy: Policy = None,
    episodes: Annotated[int, typer.Option(min=1, help="Each has the next seed.")] = 10,
    seed: Annotated[int | None, typer.Option(help="Of the first episode. The default is 0.")] = None,
    device: Device = None,
    threads: Threads = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure a policy's success rate and return. Exits 1 if an episode diverges."""
    from stc_mpm_sim.envs.evaluation import score_episode
    from stc_mpm_sim.envs.task_files import load_task
    from stc_mpm_sim.terms.pinning import pin_overridden_values

    config = load_task(task, overrides or [])
    pin_overridden_values(config, overrides or [])
    config.policy = config.policy if policy is None else policy
    config.seed = config.seed if seed is None else seed
    simulation = build_simulation(config, device, threads)
    scores = []
    try:
        with Progress(console=console) as progress:
            for one in progress.track(range(config.seed, config.seed + episodes), description="Evaluating"):
                scores.append(score_episode(simulation, one, judged=True))
    except KeyboardInterrupt:
        if scores:
            _print_figures(scores, as_json)
        console.print(f"Stopped after {len(scores)} of {episodes} episodes.")
        raise
    _print_figures(scores, as_json)
    if faulted := [score for score in scores if score.fault]:
        raise SimulationError(f"{len(faulted)} episodes stopped; with seed {faulted[0].seed} it {faulted[0].fault}")


def _print_figures(scores: list["Score"], as_json: bool) -> None:
    figures = {
        "success_rate": fmean(score.success for score in scores),
        "mean_return": fmean(score.episode_return for score in scores),
        "mean_peak_force": fmean(score.peak_force for score in scores),
        "peak_rigid_force": max(score.peak_rigid_force for score in scores),
        "mean_sim_seconds": fmean(score.sim_seconds for score in scores),
        "most_wall_seconds": max(score.wall_seconds for score in scores),
    }
    if as_json:
        print(json.dumps(figures | {"episodes": [asdict(score) for score in scores]}))
    else:
        print("\n".join(f"{name:20} {value:.3g}" for name, value in figures.items()))
    if objected := [score for score in scores if score.objections]:
        others = f"; {len(objected) - 1} more episodes are no success for such reasons" * (len(objected) > 1)
        warn([f"with seed {objected[0].seed}, {objected[0].objections[0]}{others}"])
