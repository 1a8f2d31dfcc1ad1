"""Train with skrl's own PPO and your own models, on one batched simulation.

python examples/own_skrl_script.py [STEPS] [KEY=VALUE...]
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from skrl.agents.torch.ppo import PPO
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from torch import nn

import stc_mpm_sim  # noqa: F401  (registers the tasks)

WORLDS, ROLLOUT = 4, 16
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 256
envs = gymnasium.make_vec("StcMpm/CutTofu-v0", num_envs=WORLDS, overrides=sys.argv[2:])
common = {"observation_space": envs.single_observation_space, "action_space": envs.single_action_space, "device": "cpu"}


class Actor(GaussianMixin, Model):
    def __init__(self) -> None:
        Model.__init__(self, **common)
        GaussianMixin.__init__(self)
        self.net = nn.Sequential(nn.Linear(self.num_observations, 64), nn.Tanh(), nn.Linear(64, self.num_actions))
        self.log_std = nn.Parameter(-torch.ones(self.num_actions))

    def compute(self, inputs: dict[str, Any], role: str = "") -> tuple[torch.Tensor, dict[str, Any]]:
        return self.net(inputs["observations"]), {"log_std": self.log_std}


class Critic(DeterministicMixin, Model):
    def __init__(self) -> None:
        Model.__init__(self, **common)
        DeterministicMixin.__init__(self)
        self.net = nn.Sequential(nn.Linear(self.num_observations, 64), nn.Tanh(), nn.Linear(64, 1))

    def compute(self, inputs: dict[str, Any], role: str = "") -> tuple[torch.Tensor, dict[str, Any]]:
        return self.net(inputs["observations"]), {}


agent = PPO(
    models={"policy": Actor(), "value": Critic()},
    memory=RandomMemory(memory_size=ROLLOUT, num_envs=WORLDS, device="cpu"),
    cfg={"rollouts": ROLLOUT, "time_limit_bootstrap": True, "experiment": {"write_interval": 0}},
    **common,
)
agent.init()
agent.enable_training_mode(True)

observations, _ = envs.reset(seed=0)
for timestep in range(steps):
    clock = {"timestep": timestep, "timesteps": steps}
    with torch.no_grad():
        before = torch.tensor(observations)
        actions, _ = agent.act(before, None, **clock)
        observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
        # skrl's trainers ignore `final_obs`, and so learn wrong values at time limits. Hence this loop.
        after = np.where((terminated | truncated)[:, None], info.get("final_obs", observations), observations)
        agent.record_transition(
            observations=before,
            states=None,
            actions=actions,
            rewards=torch.tensor(rewards[:, None], dtype=torch.float32),
            next_observations=torch.tensor(after),
            next_states=None,
            terminated=torch.tensor(terminated[:, None]),
            truncated=torch.tensor(truncated[:, None]),
            infos=info,
            **clock,
        )
    agent.post_interaction(**clock)
print("value losses:", *(f"{loss:.3g}" for loss in agent.tracking_data["Loss / Value loss"]))
