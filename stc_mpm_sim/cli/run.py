"""stc-mpm run"""

from pathlib import Path
from typing import Annotated

import typer

from stc_mpm_sim.cli.common import Device, Out, Overrides, Overwrite, Policy, Port, TaskName, Threads
from stc_mpm_sim.cli.simulation import build_simulation
from stc_mpm_sim.core.extras import require_extra


def run(
    task: TaskName,
    overrides: Overrides = None,
    out: Out = None,
    overwrite: Overwrite = False,
    policy: Policy = None,
    seed: Annotated[int | None, typer.Option(help="Of the task's random events. The default is 0.")] = None,
    device: Device = None,
    threads: Threads = None,
    view: Annotated[bool, typer.Option("--view", help="Watch it in a browser, and drag the tool.")] = False,
    port: Port = 8080,
) -> None:
    """Run one episode of a task, and write its forces, particles, recording and report."""
    from stc_mpm_sim.envs.task_files import load_task
    from stc_mpm_sim.terms.pinning import pin_overridden_values

    config = load_task(task, overrides or [])
    pin_overridden_values(config, overrides or [])
    config.policy = config.policy if policy is None else policy
    config.seed = config.seed if seed is None else seed
    if view:
        require_extra("view", "--view", "viser")

    from stc_mpm_sim.cli.recorded_run import RecordedRun
    from stc_mpm_sim.cli.run_folder import RunFolder

    name = Path(task).stem
    destination = RunFolder(out, name, overwrite=overwrite)
    RecordedRun(build_simulation(config, device, threads), name, port=port if view else None).run(destination)
