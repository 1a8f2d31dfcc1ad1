"""What the studies of learning share: train by the command, and score the result on unseen episodes."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stc_mpm_sim.api import Task
from stc_mpm_sim.learning.policy import load_policy

FIRST_TEST_SEED = 1000


def train(task: str, out: Path, seed: int, *arguments: object) -> None:
    """It takes one thread, and keeps a training that `out` already holds."""
    if not (out / "summary.json").exists():
        command = [Path(sys.executable).with_name("stc-mpm"), "train", task, "train.validation_episodes=1", *arguments]
        subprocess.run([*map(str, [*command, "--out", out, "--seed", seed, "--threads", 1])], check=True)


def score(task: Task, checkpoint: Path, episodes: int, measure: Callable[[], np.ndarray]) -> dict[str, np.ndarray]:
    """By episode, as `stc-mpm eval --seed 1000` runs them but in a batch. `measure` is read as each one ends."""
    load_policy(checkpoint, threads=1).attach(task)
    worlds, scores = task.scene.worlds, np.zeros((5, episodes + task.scene.worlds))
    success, total, force, board, measured = scores
    own = np.arange(worlds)  # each world's episode; those past the last are run only to fill the batch
    task.reset(seed=FIRST_TEST_SEED)
    while own.min() < episodes:
        step = task.step(task.policy_action())
        total[own] += step.reward
        force[own] = np.fmax(force[own], np.linalg.norm(task.context.wrenches["knife"][:, :3], axis=1))
        board[own] = np.fmax(board[own], task.context.rigid_force)
        success[own], measured[own] = step.success, measure()
        if (ended := (step.terminated | step.truncated) & (own < episodes)).any():
            own[ended] = own.max() + 1 + np.arange(ended.sum())
            task.reset(ended, seed=(FIRST_TEST_SEED + own).tolist())
    return dict(zip(("success", "return", "force", "board", "measured"), scores[:, :episodes], strict=True))
