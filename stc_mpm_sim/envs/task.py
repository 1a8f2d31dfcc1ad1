"""A task over a batch of worlds: the scene and its managers, one control period at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from stc_mpm_sim.core.arrays import Array, as_float, to_numpy
from stc_mpm_sim.core.errors import InputError, require_choice
from stc_mpm_sim.managers.action import ActionManager
from stc_mpm_sim.managers.config import TaskConfig
from stc_mpm_sim.managers.context import Context, build_term, per_world, reset_term
from stc_mpm_sim.managers.event import EventManager
from stc_mpm_sim.managers.observation import ObservationManager
from stc_mpm_sim.managers.reward import RewardManager
from stc_mpm_sim.managers.termination import TerminationManager
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.scene import Scene


@dataclass
class Transition:
    """The world is the first index of each array."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array  # by the time limit, or by a fault
    success: Array
    reward_terms: dict[str, Array]
    ended_by: np.ndarray  # on the host: a termination's name, "duration", "fault", or None while it goes on


class Task:
    """A world that faults is truncated with no reward, and repeats its last sound observation."""

    def __init__(
        self,
        config: TaskConfig,
        *,
        worlds: int | Sequence[SceneConfig] = 1,
        device: str | None = None,
        threads: int = 1,
        xp: ModuleType = np,
        scene: Scene | None = None,
    ) -> None:
        """With `xp=torch`, it takes and gives tensors on the scene's device.

        A ready `scene` takes the place of the one that `worlds`, `device` and `threads` would build.
        """
        require_choice("xp", getattr(xp, "__name__", repr(xp)), ["numpy", "torch"])
        config.check()
        self.config = config
        self.scene = scene or Scene(config.scene, worlds=worlds, device=device, threads=threads)
        self.trained_policy: Callable[[Array], Array] | None = None  # from observations to actions
        self.context = context = Context(self.scene.seen_with(xp), config.control_period)
        self.actions = ActionManager(config.actions, context)
        self.observations = ObservationManager(config.observations, context)
        self.rewards = RewardManager(config.rewards, context)
        self.terminations = TerminationManager(config.terminations, context)
        self.events = EventManager(config.events, context)
        self._success = build_term("success", config.success, context) if config.success else None
        self._script = build_term("script", config.script, context) if config.script else None
        self.reset(seed=config.seed)

    def reset(self, chosen: np.ndarray | None = None, *, seed: int | np.random.Generator | None = None) -> Array:
        """Restart all worlds, or those of a (worlds,) mask. Returns every world's observation.

        World i is seeded with `seed + i`.
        """
        chosen, context = self.scene.mask(chosen), self.context
        if seed is not None:
            context.seed(seed)
            if self.scene.sensors:
                self.scene.seed_sensors(int(seed.integers(2**31)) if isinstance(seed, np.random.Generator) else seed)
        self.events.apply(chosen)
        context.scene.reset(chosen)
        context.forget_period(chosen)
        for manager in (self.actions, self.observations, self.rewards, self.terminations):
            manager.reset(chosen)
        for term in (self._success, self._script):
            reset_term(term, chosen)
        return self._observe()

    def step(self, action: Array) -> Transition:
        """`action` is (worlds, actions.size), and is clipped to [−1, 1]."""
        context, scene, xp = self.context, self.context.scene, self.context.xp
        self.actions.apply(as_float(context.arrays.take(action)))
        self._advance()
        running = scene.running
        context.success = running & self.succeeded()
        rewards = {name: xp.where(running, value, 0) for name, value in self.rewards.compute().items()}
        terminated = running & self.terminations.compute()
        truncated = ~running | ((self._steps_left() <= 0) & ~terminated)
        reward = sum(rewards.values(), context.arrays.zeros(scene.worlds))
        success, ended_by = xp.asarray(context.success, copy=True), self._ended_by(terminated, truncated)
        return Transition(self._observe(), reward, terminated, truncated, success, rewards, ended_by)

    def scripted_action(self) -> Array:
        """Zero for a task with no script."""
        return self.actions.join(self._script() if self._script else {})

    def policy_action(self) -> Array:
        """Of `trained_policy` if it is set, and else of the policy that the task names."""
        if self.trained_policy:
            return self.trained_policy(self._observation)
        if self.config.names_checkpoint:
            raise InputError(f"policy: only `run` and `eval` load {self.config.policy}; set policy=scripted here")
        return self.scripted_action() if self.config.policy == "scripted" else self.actions.join({})

    def succeeded(self) -> Array:
        """With no success test, by lasting to the end."""
        if not self._success:
            return self._steps_left() <= 0
        return per_world("success", self.context.arrays.take(self._success()), self.scene.worlds) != 0

    def _ended_by(self, terminated: Array, truncated: Array) -> np.ndarray:
        if not (terminated | truncated).any():
            return np.full(self.scene.worlds, None)
        causes = self.terminations.causes()
        causes[to_numpy(truncated)] = "duration"
        causes[~to_numpy(self.context.scene.running)] = "fault"
        return causes

    def _steps_left(self) -> Array:
        return ((self.config.duration - self.context.scene.time) / self.config.scene.rigid_step).round()

    def _advance(self) -> None:
        """One period, or what is left of the duration."""
        scene, rigid_step = self.context.scene, self.config.scene.rigid_step
        steps = round(self.config.control_period / rigid_step)
        if 0 < (left := self._steps_left().max()) < steps:
            steps = int(left)
        self.context.begin_period()
        scene.step(steps)
        self.context.end_period(steps * rigid_step)

    def _observe(self) -> Array:
        observation, running = self.observations.compute(), self.context.scene.running
        if not running.all():
            observation[~running] = self._observation[~running]
        self._observation: Array = observation
        return self.context.xp.asarray(observation, copy=True)
