"""A task over a batch of worlds: the scene and its managers, one control period at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stc_mpm_sim.errors import InputError
from stc_mpm_sim.managers.action import ActionManager
from stc_mpm_sim.managers.context import Context, build_term, reset_term
from stc_mpm_sim.managers.event import EventManager
from stc_mpm_sim.managers.observation import ObservationManager
from stc_mpm_sim.managers.reward import RewardManager
from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.managers.scene_config import SceneConfig
from stc_mpm_sim.managers.task_config import TaskConfig
from stc_mpm_sim.managers.termination import TerminationManager


@dataclass
class Transition:
    """The world is the first index of each array."""

    observation: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray  # by the time limit, or by a fault
    success: np.ndarray
    reward_terms: dict[str, np.ndarray]


class Task:
    """A world that faults is truncated with no reward, and repeats its last sound observation."""

    def __init__(
        self,
        config: TaskConfig,
        *,
        worlds: int | Sequence[SceneConfig] = 1,
        device: str | None = None,
        threads: int = 1,
        scene: Scene | None = None,
    ) -> None:
        """A ready `scene` takes the place of the one that `worlds`, `device` and `threads` would build."""
        config.check()
        self.config = config
        self.scene = scene or Scene(config.scene, worlds=worlds, device=device, threads=threads)
        self.trained_policy: Callable[[np.ndarray], np.ndarray] | None = None  # from observations to actions
        self.context = context = Context(self.scene, config.control_period)
        self.actions = ActionManager(config.actions, context)
        self.observations = ObservationManager(config.observations, context)
        self.rewards = RewardManager(config.rewards, context)
        self.terminations = TerminationManager(config.terminations, context)
        self.events = EventManager(config.events, context)
        self._success = build_term("success", config.success, context) if config.success else None
        self._script = build_term("script", config.script, context) if config.script else None
        self.reset(seed=config.seed)

    def reset(self, chosen: np.ndarray | None = None, *, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Restart all worlds, or those of a (worlds,) mask. Returns every world's observation.

        World i is seeded with `seed + i`.
        """
        chosen = self.scene.mask(chosen)
        if seed is not None:
            self.context.seed(seed)
        self.events.apply(chosen)
        self.scene.reset(chosen)
        self.context.success = self.context.success & ~chosen
        self.context.wrenches = {name: np.where(chosen[:, None], 0, w) for name, w in self.context.wrenches.items()}
        for manager in (self.actions, self.observations, self.rewards, self.terminations):
            manager.reset(chosen)
        for term in (self._success, self._script):
            reset_term(term, chosen)
        return self._observe()

    def step(self, action: np.ndarray) -> Transition:
        """`action` is (worlds, actions.size), and is clipped to [−1, 1]."""
        scene, context = self.scene, self.context
        self.actions.apply(np.asarray(action, float))
        self._advance()
        running = scene.running
        context.success = running & (self._success() if self._success else self._steps_left() <= 0)
        rewards = {name: np.where(running, value, 0) for name, value in self.rewards.compute().items()}
        terminated = running & self.terminations.compute()
        truncated = ~running | ((self._steps_left() <= 0) & ~terminated)
        reward = sum(rewards.values(), np.zeros(scene.worlds))
        return Transition(self._observe(), reward, terminated, truncated, context.success.copy(), rewards)

    def scripted_action(self) -> np.ndarray:
        """Zero for a task with no script."""
        return self.actions.join(self._script() if self._script else {})

    def policy_action(self) -> np.ndarray:
        """Of `trained_policy` if it is set, and else of the policy that the task names."""
        if self.trained_policy:
            return self.trained_policy(self._observation)
        if self.config.names_checkpoint:
            raise InputError(f"policy: only `run` and `eval` load {self.config.policy}; set policy=scripted here")
        return self.scripted_action() if self.config.policy == "scripted" else self.actions.join({})

    def _steps_left(self) -> np.ndarray:
        return np.round((self.config.duration - self.scene.time) / self.config.scene.rigid_step).astype(int)

    def _advance(self) -> None:
        """One period, or what is left of the duration."""
        rigid_step = self.config.scene.rigid_step
        steps = round(self.config.control_period / rigid_step)
        if 0 < (left := self._steps_left().max()) < steps:
            steps = left
        before = {name: self.scene.tool_impulse(name) for name in self.context.wrenches}
        self.scene.step(steps)
        for name, impulse in before.items():
            self.context.wrenches[name] = (self.scene.tool_impulse(name) - impulse) / (steps * rigid_step)

    def _observe(self) -> np.ndarray:
        observation, running = self.observations.compute(), self.scene.running
        if not running.all():
            observation[~running] = self._observation[~running]
        self._observation: np.ndarray = observation
        return observation.copy()
