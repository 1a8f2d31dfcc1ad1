"""Steps of the scripted policy, and the size of the wrenches that it meets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from stc_mpm_sim.core.arrays import to_numpy
from stc_mpm_sim.envs.task import Task


@dataclass
class Demonstrations:
    rows: dict[str, torch.Tensor]  # one per step: observations, actions, returns, complete, wrenches
    success_rate: float  # of the episodes that ended, or NaN


def demonstrate(
    task: Task, periods: int, *, noise: float, discount: float, seed: int, on_step: Callable[[], None]
) -> Demonstrations:
    """The worlds follow the script plus noise, and the script's own action is kept.

    `returns` are discounted, and `complete` marks those whose episode ended in time.
    """
    rng, tool = np.random.default_rng([seed, 2]), task.config.scene.held_tool
    observations, steps, successes = task.reset(seed=seed), [], []
    for _ in range(periods):
        actions = to_numpy(task.scripted_action())
        step = task.step(actions + noise * rng.standard_normal(actions.shape))
        wrenches = to_numpy(task.context.wrenches[tool]) if tool else np.zeros((len(actions), 6))
        wrenches = np.where(task.scene.running[:, None], wrenches, 0)
        ended = to_numpy(step.terminated | step.truncated)
        steps.append((to_numpy(observations), actions, to_numpy(step.reward), ended, wrenches))
        successes += to_numpy(step.success)[ended].tolist()
        observations = task.reset(ended) if ended.any() else step.observation
        on_step()
    observed, actions, returns, ended, wrenches = map(np.array, zip(*steps, strict=True))
    complete = ended.copy()
    for index in reversed(range(periods - 1)):
        returns[index] += discount * returns[index + 1] * ~ended[index]
        complete[index] |= complete[index + 1]
    columns = {
        "observations": observed,
        "actions": actions,
        "returns": returns,
        "complete": complete,
        "wrenches": wrenches,
    }
    count = returns.size
    rows = {name: torch.tensor(array.reshape(count, -1), dtype=torch.float32) for name, array in columns.items()}
    return Demonstrations(rows, float(np.mean(successes)) if successes else np.nan)


def wrench_sizes(wrenches: torch.Tensor, percentile: float) -> list[float]:
    """That percentile of the force and of the torque, over all steps."""
    return np.percentile(wrenches.reshape(-1, 2, 3).norm(dim=2).cpu().numpy(), percentile, axis=0).tolist()
