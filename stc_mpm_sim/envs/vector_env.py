"""A task as a gymnasium vector environment: one batched simulation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from stc_mpm_sim.core.arrays import Array, namespace_of, to_numpy
from stc_mpm_sim.core.device import usable_cores
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.envs.env import spaces_of
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task
from stc_mpm_sim.scene.variations import draw_worlds


class TaskVectorEnv(gymnasium.vector.VectorEnv):
    """A world that ends restarts in the same step, and `info["final_obs"]` has its last observation.

    `info` always has the step's `is_success`, `reward_terms`, `ended_by` and `fault`, with a row for every world.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.num_envs = task, task.scene.worlds
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = spaces_of(task)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._seeded = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """World i gets `seed + i`. `options["reset_mask"]` restarts only some worlds."""
        if not (seed is None or (isinstance(seed, int) and seed >= 0)):
            raise InputError(f"seed must be one whole number, zero or more, and world i gets seed + i; not {seed!r}")
        super().reset(seed=seed)
        start = self.np_random if seed is None and not self._seeded else seed
        self._seeded = True
        return self.task.reset((options or {}).get("reset_mask"), seed=start), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        step, xp = self.task.step(actions), self.task.context.xp
        observation, ended = step.observation, step.terminated | step.truncated
        outcome = {
            "is_success": step.success,
            "reward_terms": step.reward_terms,
            "ended_by": step.ended_by,
            "fault": np.array(self.task.context.scene.faults, object),
        }
        info = _masked(outcome, xp.ones_like(ended))
        if ended.any():
            info |= _masked({"final_obs": observation, "final_info": outcome}, ended)
            observation = xp.where(ended[:, None], self.task.reset(to_numpy(ended)), observation)
        return observation, step.reward, step.terminated, step.truncated, info

    def scripted_action(self) -> Array:
        return self.task.scripted_action()


def _masked(info: Mapping[str, Any], mask: Array) -> dict[str, Any]:
    """With gymnasium's `_key` beside each key: the worlds that it holds for."""
    nested = {key: _masked(value, mask) if isinstance(value, dict) else value for key, value in info.items()}
    return nested | {f"_{key}": namespace_of(mask).asarray(mask, copy=True) for key in info}


def make_vector_env(
    task: str | Path,
    *,
    num_envs: int = 1,
    overrides: Sequence[str] = (),
    vary: Mapping[str, Sequence[float]] | None = None,
    vary_seed: int = 0,
    device: str | None = None,
    threads: int | None = None,
    xp: ModuleType = np,
) -> TaskVectorEnv:
    """What `gymnasium.make_vec` calls. See `draw_worlds` for `vary`, and `Task` for `xp`."""
    config = load_task(task, overrides)
    worlds = draw_worlds(config.scene, num_envs, vary or {}, vary_seed)
    return TaskVectorEnv(Task(config, worlds=worlds, device=device, threads=threads or usable_cores(), xp=xp))
