"""The actor and critics as skrl models, and the normalisers that go with them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
import torch
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from torch import nn

Outputs = tuple[torch.Tensor, dict[str, Any]]

# What barely varies in the data is not magnified into noise: 1 cm or 0.01 rad, and one unit of return.
LEAST_OBSERVATION_SCALE, LEAST_VALUE_SCALE = 0.01, 1.0
MOST_DEVIATIONS = 10.0  # of a normalised observation


@dataclass
class Architecture:
    algorithm: str
    observations: dict[str, int]  # each term's size, in order
    actions: dict[str, int]
    hidden: list[int]

    @property
    def spaces(self) -> dict[str, gymnasium.spaces.Box]:
        return {
            "observation_space": gymnasium.spaces.Box(-np.inf, np.inf, (sum(self.observations.values()),)),
            "action_space": gymnasium.spaces.Box(-1.0, 1.0, (sum(self.actions.values()),)),
        }


class Normaliser(nn.Module):
    """A skrl preprocessor that is fitted once and then frozen.

    skrl's own moves before the KL check, which stops a cloned actor's updates, and it differs between ranks.
    """

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, size: int, *, least_scale: float, limit: float = math.inf) -> None:
        super().__init__()
        self._least_scale, self._limit = least_scale, limit
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, samples: torch.Tensor) -> None:
        self.mean.copy_(samples.mean(dim=0))
        self.scale.copy_(samples.std(dim=0, correction=0).clamp(min=self._least_scale))

    def forward(self, values: torch.Tensor, *, train: bool = False, inverse: bool = False) -> torch.Tensor:
        if inverse:
            return values * self.scale + self.mean
        return ((values - self.mean) / self.scale).clamp(-self._limit, self._limit)


def _perceptron(sizes: Sequence[int], head_gain: float) -> nn.Sequential:
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, head_gain if layer is layers[-1] else math.sqrt(2))
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*[module for layer in layers for module in (layer, nn.Tanh())][:-1])


class _Network(Model):
    def broadcast_parameters(self, *, rank: int = 0) -> None:
        """As tensors. skrl's would have each rank unpickle what arrives."""
        for tensor in self.state_dict().values():
            torch.distributed.broadcast(tensor, rank)


class Actor(GaussianMixin, _Network):
    """A Gaussian whose spread does not depend on the observation. The task clips its actions."""

    def __init__(self, architecture: Architecture, device: str, log_std: float) -> None:
        Model.__init__(self, **architecture.spaces, device=device)
        GaussianMixin.__init__(self)
        self.net = _perceptron([self.num_observations, *architecture.hidden, self.num_actions], head_gain=0.01)
        self.log_std = nn.Parameter(torch.full((self.num_actions,), log_std))

    def compute(self, inputs: dict[str, Any], role: str = "") -> Outputs:
        return self.net(inputs["observations"]), {"log_std": self.log_std}

    def likeliest(self, observations: torch.Tensor) -> torch.Tensor:
        return self.net(observations).clamp(-1, 1)


class SquashedActor(Actor):
    """For SAC, whose critics must never be asked about actions outside [−1, 1]."""

    def act(self, inputs: dict[str, Any], *, role: str = "") -> Outputs:
        raw, outputs = super().act(inputs, role=role)
        log_slope = 2 * (math.log(2) - raw - nn.functional.softplus(-2 * raw))  # of tanh, without overflow
        return raw.tanh(), outputs | {"log_prob": outputs["log_prob"] - log_slope.sum(dim=1, keepdim=True)}

    def likeliest(self, observations: torch.Tensor) -> torch.Tensor:
        return self.net(observations).tanh()


class Critic(DeterministicMixin, _Network):
    """PPO's value of an observation, or SAC's value of an observation and an action."""

    def __init__(self, architecture: Architecture, device: str) -> None:
        Model.__init__(self, **architecture.spaces, device=device)
        DeterministicMixin.__init__(self)
        self._inputs = ["observations", "taken_actions"] if architecture.algorithm == "sac" else ["observations"]
        size = self.num_observations + self.num_actions * ("taken_actions" in self._inputs)
        self.net = _perceptron([size, *architecture.hidden, 1], head_gain=1.0)

    def compute(self, inputs: dict[str, Any], role: str = "") -> Outputs:
        return self.net(torch.cat([inputs[name] for name in self._inputs], dim=1)), {}


class Networks(nn.Module):
    """All that is learnt. Calling it gives the noiseless actions for raw observations."""

    def __init__(self, architecture: Architecture, *, device: str = "cpu", log_std: float = 0.0) -> None:
        super().__init__()
        self.architecture, self.device = architecture, device
        is_sac, size = architecture.algorithm == "sac", sum(architecture.observations.values())
        self.actor = (SquashedActor if is_sac else Actor)(architecture, device, log_std)
        names = ("critic_1", "critic_2", "target_critic_1", "target_critic_2") if is_sac else ("value",)
        self.critics = nn.ModuleDict({name: Critic(architecture, device) for name in names})
        self.observation_normaliser = Normaliser(size, least_scale=LEAST_OBSERVATION_SCALE, limit=MOST_DEVIATIONS)
        self.value_normaliser = Normaliser(1, least_scale=LEAST_VALUE_SCALE)
        self.to(device)

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.actor.likeliest(self.observation_normaliser(observation))

    def digest(self) -> str:
        weights = b"".join(tensor.cpu().numpy().tobytes() for tensor in self.state_dict().values())
        return hashlib.sha256(weights).hexdigest()[:16]
