"""The one world that `run` and `eval` step, with its policy."""

from pathlib import Path
from typing import TYPE_CHECKING

from stc_mpm_sim.cli.compiling import showing_compiles

if TYPE_CHECKING:
    from stc_mpm_sim.envs.task import Task
    from stc_mpm_sim.managers.config import TaskConfig


def build_simulation(config: "TaskConfig", device: str | None, threads: int | None) -> "Task":
    """A checkpoint's path is made absolute in `config`, so that the resolved task repeats from any folder."""
    from stc_mpm_sim.core.device import usable_cores
    from stc_mpm_sim.envs.task import Task

    policy = None
    if config.names_checkpoint:
        from stc_mpm_sim.learning.policy import load_policy

        config.policy = str(Path(config.policy).expanduser().resolve())
        policy = load_policy(config.policy, threads=1)  # one observation at a time gains nothing from more
    with showing_compiles("Building the scene"):
        simulation = Task(config, device=device, threads=threads or usable_cores())
    if policy:
        policy.attach(simulation)
    return simulation
