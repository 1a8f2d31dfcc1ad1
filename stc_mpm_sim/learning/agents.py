"""skrl's PPO and SAC over our networks, and the loop that feeds them."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from skrl.agents.torch.ppo import PPO
from skrl.agents.torch.sac import SAC
from skrl.memories.torch import RandomMemory

from stc_mpm_sim.core.arrays import Array, namespace_of, to_numpy
from stc_mpm_sim.learning.config import StageConfig, TrainConfig
from stc_mpm_sim.learning.networks import Networks
from stc_mpm_sim.learning.ranks import Ranks


class SharedKlLimit:
    """Stands in for skrl's `kl_threshold`, so that all ranks compare the mean of their KLs and stop together."""

    def __init__(self, limit: float, ranks: Ranks) -> None:
        self._limit, self._ranks = limit, ranks
        self.stops = 0

    def __lt__(self, kl: torch.Tensor) -> bool:
        """Python turns skrl's `kl > limit` into this."""
        over = bool(self._ranks.gather(kl[None]).mean() > self._limit)
        self.stops += over
        return over


class Learner:
    """One stage's skrl agent, on a vector environment with SAME_STEP autoreset."""

    def __init__(self, networks: Networks, config: TrainConfig, stage: StageConfig, ranks: Ranks) -> None:
        self.periods = max(2, stage.rollout // stage.worlds)  # steps of the whole batch in a rollout
        self.skipped_batches = 0
        self.kl_limit = SharedKlLimit(config.ppo.kl_threshold, ranks)
        self._device, self._timestep = networks.device, 0
        settings: dict[str, Any] = {
            "discount_factor": config.discount_factor,
            "learning_rate": stage.learning_rate,
            "observation_preprocessor": lambda: networks.observation_normaliser,
            "experiment": {"write_interval": 0, "checkpoint_interval": 0},  # the log writes these
        }
        if config.algorithm == "ppo":
            settings |= asdict(config.ppo) | {
                "rollouts": self.periods,
                "kl_threshold": self.kl_limit,
                "value_clip": 0.0,
                "value_preprocessor": lambda: networks.value_normaliser,
                "time_limit_bootstrap": True,
            }
            settings["mini_batches"] = max(1, self.periods * stage.worlds // settings.pop("batch_size"))
            kind, rows = PPO, self.periods
        else:
            settings |= asdict(config.sac) | {"learning_starts": self.periods}
            kind, rows = SAC, max(1, min(settings.pop("memory_size"), stage.steps) // stage.worlds)
        self.agent = kind(
            models={"policy": networks.actor, **networks.critics},
            memory=RandomMemory(memory_size=rows, num_envs=stage.worlds, device=self._device, replacement=kind is SAC),
            cfg=settings,
            device=self._device,
            **networks.architecture.spaces,
        )
        self.agent.init()
        self.agent.enable_training_mode(True)
        modules = self.agent.checkpoint_modules
        self._optimisers = {name: module for name, module in modules.items() if name.endswith("optimizer")}
        for optimiser in self._optimisers.values():
            optimiser.register_step_pre_hook(self._skip_if_not_finite)
        if kind is SAC and ranks.count > 1:  # skrl leaves each rank its own entropy weight
            self.agent.log_entropy_coefficient.register_hook(lambda slope: ranks.gather(slope).mean(0, keepdim=True))

    def step(self, env: Any, observations: Array) -> tuple[Any, ...]:
        """Act, record, and update if that is due. Returns what `env.step` did."""
        clock = {"timestep": self._timestep, "timesteps": 0}
        with torch.no_grad():
            before = self._tensor(observations)
            actions, _ = self.agent.act(before, None, **clock)
            after, rewards, terminated, truncated, info = outcome = env.step(
                actions if torch.is_tensor(observations) else to_numpy(actions)
            )
            # skrl ignores autoreset, and would value a time limit by the next episode's first observation.
            if "final_obs" in info:
                after = namespace_of(after).where(info["_final_obs"][:, None], info["final_obs"], after)
            self.agent.record_transition(
                observations=before,
                states=None,
                actions=actions,
                rewards=self._tensor(rewards[:, None]),
                next_observations=self._tensor(after),
                next_states=None,
                terminated=self._tensor(terminated[:, None], torch.bool),
                truncated=self._tensor(truncated[:, None], torch.bool),
                infos=info,
                **clock,
            )
        self.agent.post_interaction(**clock)
        self._timestep += 1
        return outcome

    def take_curves(self) -> dict[str, float]:
        """Losses and counts since the last call."""
        curves = {tag.replace(" / ", "/"): float(np.mean(values)) for tag, values in self.agent.tracking_data.items()}
        curves |= {"Stats/KL stops": self.kl_limit.stops, "Stats/Skipped batches": self.skipped_batches}
        self.agent.tracking_data.clear()
        self.kl_limit.stops = self.skipped_batches = 0
        return curves

    def state(self) -> dict[str, Any]:
        """What it has beside the networks, except SAC's replay memory."""
        state = {name: optimiser.state_dict() for name, optimiser in self._optimisers.items()}
        if isinstance(self.agent, SAC):
            state["log_entropy"] = self.agent.log_entropy_coefficient.detach()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        for name, optimiser in self._optimisers.items():  # with this run's learning rate
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state[name]["state"]})
        if isinstance(self.agent, SAC):
            self.agent.log_entropy_coefficient.data.copy_(state["log_entropy"])
            self.agent._entropy_coefficient = self.agent.log_entropy_coefficient.detach().exp()

    def _tensor(self, array: Array, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A copy, since skrl adds to the rewards in place."""
        return torch.asarray(array, dtype=dtype, device=self._device, copy=True)

    def _skip_if_not_finite(self, optimiser: torch.optim.Optimizer, *_: Any) -> None:
        """Gradients are averaged over the ranks by now, so all of them skip alike."""
        slopes = [p.grad for group in optimiser.param_groups for p in group["params"] if p.grad is not None]
        if not torch.stack([slope.sum() for slope in slopes]).isfinite().all():
            optimiser.zero_grad(set_to_none=True)
            self.skipped_batches += 1
