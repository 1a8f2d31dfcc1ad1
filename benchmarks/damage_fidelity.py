"""The MG-CD-MPM paper's Table 4: train in the full and the simplified damage model, and test each policy in both.

python benchmarks/damage_fidelity.py OUT [--seeds N] [--steps N] [--episodes N] [--threads N]
"""

import argparse
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.envs.evaluation import score_episode
from stc_mpm_sim.learning.policy import load_policy
from stc_mpm_sim.terms.cutting import Coverage

TASK, BODY, FIRST_TEST_SEED = "paper/fidelity", "scene.bodies.tofu", 1000
PARTS = [BODY, *(f"{BODY}.regions.{name}" for name in load_task(TASK).scene.bodies["tofu"].regions)]
MODELS = {
    "full": [],
    "simplified": ["scene.tools.knife.edge.model=sweep", *(f"{part}.material.damage.model=none" for part in PARTS)],
}


def train(out: Path, seed: int, threads: int, *arguments: object) -> None:
    command = [Path(sys.executable).with_name("stc-mpm"), "train", TASK, "train.validation_episodes=1", *arguments]
    subprocess.run([*map(str, [*command, "--out", out, "--seed", seed, "--threads", threads])], check=True)


def score(task: Task, checkpoint: Path, episodes: int) -> np.ndarray:
    """The mean success, coverage, return and peak force."""
    load_policy(checkpoint, threads=1).attach(task)
    coverage, rows = Coverage(task.context, body="tofu"), []
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + episodes):
        one = score_episode(task, seed)
        rows.append([one.success, coverage()[0], one.episode_return, one.peak_force])
    return np.mean(rows, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    for name, default in {"seeds": 3, "steps": 10240, "episodes": 6, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    budget = f"train.finetune={{steps: {options.steps}, rollout: 2048, learning_rate: 3e-4, validate_every: 1000000}}"
    for seed in range(options.seeds):
        start = options.out / f"clone_{seed}"
        train(start, seed, options.threads, "--stage", "clone")
        for name, keys in MODELS.items():
            settings = [*keys, budget, "--stage", "finetune", "--init-checkpoint", start / "latest.pt"]
            train(options.out / f"{name}_{seed}", seed, options.threads, *settings)

    tests = {name: Task(load_task(TASK, keys), threads=options.threads) for name, keys in MODELS.items()}
    print(
        "| Trained in | Tested in | Success by seed | Coverage | Return | Peak force (N) |", "|---" * 6 + "|", sep="\n"
    )
    for trained, tested in itertools.product([*MODELS, "clone"], MODELS):
        checkpoints = [options.out / f"{trained}_{seed}" / "latest.pt" for seed in range(options.seeds)]
        success, coverage, total, force = np.transpose([score(tests[tested], c, options.episodes) for c in checkpoints])
        print(
            f"| {trained} | {tested} | {', '.join(f'{rate:.0%}' for rate in success)} "
            f"| {100 * coverage.mean():.1f} ± {100 * coverage.std():.1f}% | {total.mean():.2f} | {force.mean():.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
