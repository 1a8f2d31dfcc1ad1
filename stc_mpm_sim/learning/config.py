"""An agent file: the algorithm, the stages and their budgets. The defaults are in tasks/agents/ppo.yaml."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from omegaconf.errors import OmegaConfBaseException

from stc_mpm_sim.core.catalog import shipped_agents
from stc_mpm_sim.core.constraints import Fraction, OneOf, numbers, within
from stc_mpm_sim.core.errors import InputError, require_within
from stc_mpm_sim.core.schema import build_config, check_fields
from stc_mpm_sim.core.yaml_files import apply_override, explain, plain_keys, read_yaml

FORMAT_VERSION = 1
STAGES = ("wrench", "clone", "rigid", "finetune")
MAX_KEPT_STEPS = 10_000_000  # that are all in memory at once
MAX_WEIGHTS = 100_000_000  # between the hidden layers of one network

Count = Annotated[int, within(1, 10**12)]
KeptSteps = Annotated[int, within(1, MAX_KEPT_STEPS)]
Worlds = Annotated[int, within(1, 100_000)]
LearningRate = Annotated[float, within(1e-12, 1)]
LogStd = Annotated[float, within(-10, 1)]
Gain = Annotated[float, within(0, 1e3)]


@dataclass
class WrenchConfig:
    steps: KeptSteps
    percentile: Annotated[float, within(0, 100)]


@dataclass
class CloneConfig:
    steps: KeptSteps
    physics_steps: KeptSteps
    noise: Fraction
    epochs: Count
    physics_epochs: Count
    batch_size: KeptSteps
    learning_rate: LearningRate
    log_std: LogStd


@dataclass
class StageConfig:
    steps: Count
    worlds: Worlds
    rollout: Annotated[int, within(2, MAX_KEPT_STEPS)]
    learning_rate: LearningRate
    validate_every: Count


@dataclass
class PpoConfig:
    learning_epochs: Count
    batch_size: KeptSteps
    gae_lambda: Fraction
    ratio_clip: Gain
    value_loss_scale: Gain
    entropy_loss_scale: Gain
    grad_norm_clip: Gain
    kl_threshold: Annotated[float, within(1e-12, 1e6)]


@dataclass
class SacConfig:
    memory_size: KeptSteps
    batch_size: KeptSteps
    gradient_steps: Count
    polyak: Fraction
    initial_entropy_value: Annotated[float, within(1e-12, 1e6)]


@dataclass
class TrainConfig:
    format_version: Annotated[int, OneOf([FORMAT_VERSION])]
    algorithm: Annotated[str, OneOf(["ppo", "sac"])]
    seed: Annotated[int, within(0, 2**63)]
    stages: list[Annotated[str, OneOf(STAGES)]]
    hidden: Annotated[list[Annotated[int, within(1, 8192)]], numbers(1, 16)]
    log_std: LogStd
    discount_factor: Fraction
    validation_episodes: Worlds
    vary: dict[str, list[float]]
    wrench: WrenchConfig
    clone: CloneConfig
    rigid: StageConfig
    finetune: StageConfig
    ppo: PpoConfig
    sac: SacConfig

    def check(self) -> None:
        check_fields(self, "train")
        if not self.stages:
            raise InputError(f"train.stages is empty; choose from: {', '.join(STAGES)}")
        if self.algorithm == "sac" and "clone" in self.stages:
            raise InputError("the clone stage fits PPO's actor and critic; leave it out of train.stages for SAC")
        weights = sum(inputs * outputs for inputs, outputs in pairwise(self.hidden))
        require_within("the number of weights between train.hidden layers", weights, 0, MAX_WEIGHTS)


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
