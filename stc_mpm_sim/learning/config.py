"""An agent file: the algorithm, the stages and their budgets. The defaults are in tasks/agents/ppo.yaml."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from omegaconf.errors import OmegaConfBaseException

from stc_mpm_sim.core.catalog import shipped_agents
from stc_mpm_sim.core.errors import InputError, require_choice, require_within
from stc_mpm_sim.core.schema import build_config
from stc_mpm_sim.core.yaml_files import apply_override, explain, plain_keys, read_yaml
from stc_mpm_sim.scene.variants import leaves

FORMAT_VERSION = 1
STAGES = ("wrench", "clone", "rigid", "finetune")
MAX_KEPT_STEPS = 10_000_000  # that are all in memory at once
MAX_WEIGHTS = 100_000_000  # between the hidden layers of one network

# By a key's last name. Any other number is a count.
_RANGES = {
    "seed": (0, 2**63),
    **dict.fromkeys(("worlds", "validation_episodes"), (1, 1e5)),
    **dict.fromkeys(("memory_size", "batch_size", "physics_steps"), (1, MAX_KEPT_STEPS)),
    "log_std": (-10, 1),
    "percentile": (0, 100),
    "learning_rate": (1e-12, 1),
    **dict.fromkeys(("discount_factor", "gae_lambda", "noise", "polyak"), (0, 1)),
    **dict.fromkeys(("ratio_clip", "value_loss_scale", "entropy_loss_scale", "grad_norm_clip"), (0, 1e3)),
    **dict.fromkeys(("kl_threshold", "initial_entropy_value"), (1e-12, 1e6)),
}


@dataclass
class WrenchConfig:
    steps: int
    percentile: float


@dataclass
class CloneConfig:
    steps: int
    physics_steps: int
    noise: float
    epochs: int
    physics_epochs: int
    batch_size: int
    learning_rate: float
    log_std: float


@dataclass
class StageConfig:
    steps: int
    worlds: int
    rollout: int
    learning_rate: float
    validate_every: int


@dataclass
class PpoConfig:
    learning_epochs: int
    batch_size: int
    gae_lambda: float
    ratio_clip: float
    value_loss_scale: float
    entropy_loss_scale: float
    grad_norm_clip: float
    kl_threshold: float


@dataclass
class SacConfig:
    memory_size: int
    batch_size: int
    gradient_steps: int
    polyak: float
    initial_entropy_value: float


@dataclass
class TrainConfig:
    format_version: int
    algorithm: str
    seed: int
    stages: list[str]
    hidden: list[int]
    log_std: float
    discount_factor: float
    validation_episodes: int
    vary: dict[str, list[float]]
    wrench: WrenchConfig
    clone: CloneConfig
    rigid: StageConfig
    finetune: StageConfig
    ppo: PpoConfig
    sac: SacConfig

    def check(self) -> None:
        require_choice("train.format_version", self.format_version, [FORMAT_VERSION])
        require_choice("train.algorithm", self.algorithm, ["ppo", "sac"])
        for stage in self.stages or [""]:
            require_choice("a stage", stage, STAGES)
        if self.algorithm == "sac" and "clone" in self.stages:
            raise InputError("the clone stage fits PPO's actor and critic; leave it out of train.stages for SAC")
        require_within("the number of train.hidden layers", len(self.hidden), 1, 16)
        for width in self.hidden:
            require_within("each of train.hidden", width, 1, 8192)
        weights = sum(inputs * outputs for inputs, outputs in pairwise(self.hidden))
        require_within("the number of weights between train.hidden layers", weights, 0, MAX_WEIGHTS)
        for key, value in leaves(self, "train"):
            if isinstance(value, int | float) and not key.startswith("train.vary."):
                require_within(key, value, *_RANGES.get(key.rpartition(".")[2], (1, 1e12)))
        for name, own in (("rigid", self.rigid), ("finetune", self.finetune)):
            require_within(f"train.{name}.rollout", own.rollout, 2, MAX_KEPT_STEPS)
        for name, steps in (("wrench", self.wrench.steps), ("clone", self.clone.steps)):
            require_within(f"train.{name}.steps", steps, 1, MAX_KEPT_STEPS)


def load_agent(agent: str | Path, overrides: Sequence[str] = ()) -> TrainConfig:
    """A shipped name or a YAML path, over the defaults, with KEY=VALUE overrides."""
    shipped = shipped_agents()
    path = shipped.get(str(agent), Path(agent))
    if not os.path.isfile(path):
        raise InputError(f"no agent named {agent}; give a YAML file or one of: {', '.join(shipped)}")
    written = read_yaml(shipped["ppo"])
    try:
        written.merge_with(read_yaml(path))
    except (OmegaConfBaseException, TypeError) as error:  # a list in place of a block, or the reverse
        raise InputError(f"{path}: {explain(error)}; give each key the form that it has in ppo.yaml") from error
    for override in overrides:
        apply_override(written, override)
    config = build_config(TrainConfig, plain_keys(written), "train")
    config.check()
    return config
