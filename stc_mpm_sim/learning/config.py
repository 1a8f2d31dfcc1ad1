"""An agent file: the algorithm, the stages and their budgets. The defaults are in tasks/agents/ppo.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stc_mpm_sim.catalog import shipped_agents
from stc_mpm_sim.errors import InputError, require_choice, require_within
from stc_mpm_sim.managers.variants import leaves

FORMAT_VERSION = 1
STAGES = ("wrench", "clone", "rigid", "finetune")

# By a key's last name. Any other number is a count.
_RANGES = {
    "seed": (0, 2**63),
    "worlds": (1, 1e5),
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
        for key, value in leaves(self, "train"):
            if isinstance(value, int | float) and not key.startswith("train.vary."):
                require_within(key, value, *_RANGES.get(key.rpartition(".")[2], (1, 1e12)))
        for name, own in (("rigid", self.rigid), ("finetune", self.finetune)):
            require_within(f"train.{name}.rollout", own.rollout, 2, 1e7)


def load_agent(agent: str | Path, overrides: Sequence[str] = ()) -> TrainConfig:
    """A shipped name or a YAML path, over the defaults, with KEY=VALUE overrides."""
    shipped = shipped_agents()
    path = shipped.get(str(agent), Path(agent))
    if not path.is_file():
        raise InputError(f"no agent named {agent}; give a YAML file or one of: {', '.join(shipped)}")
    try:
        layers = OmegaConf.load(shipped["ppo"]), OmegaConf.load(path), OmegaConf.from_dotlist(list(overrides))
        config = cast(TrainConfig, OmegaConf.to_object(OmegaConf.merge(TrainConfig, *layers)))
    except (OmegaConfBaseException, yaml.YAMLError, OSError, TypeError, ValueError) as error:
        key = getattr(error, "full_key", None)
        where = f"train.{key}" if key else f"{path} or a train. override"
        raise InputError(f"{where}: {str(error).splitlines()[0]}") from error
    config.check()
    return config
