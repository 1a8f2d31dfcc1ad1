"""The MG-CD-MPM paper's Table 4: train in the full and the simplified damage model, and test each policy in both.

python benchmarks/damage_fidelity.py OUT [--seeds N] [--steps N] [--episodes N]
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from trainings import score, train

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.terms.cutting import Coverage

TASK, BODY = "paper/fidelity", "scene.bodies.tofu"
PARTS = [BODY, *(f"{BODY}.regions.{name}" for name in load_task(TASK).scene.bodies["tofu"].regions)]
MODELS = {
    "full": [],
    "simplified": ["scene.tools.knife.edge.model=sweep", *(f"{part}.material.damage.model=none" for part in PARTS)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    for name, default in {"seeds": 3, "steps": 10240, "episodes": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()

    budget = f"train.finetune={{steps: {options.steps}, rollout: 2048, learning_rate: 3e-4, validate_every: 1000000}}"
    for seed in range(options.seeds):
        start = options.out / f"clone_{seed}"
        train(TASK, start, seed, "--stage", "clone")
        for name, keys in MODELS.items():
            settings = [*keys, budget, "--stage", "finetune", "--init-checkpoint", start / "latest.pt"]
            train(TASK, options.out / f"{name}_{seed}", seed, *settings)

    tests = {name: Task(load_task(TASK, keys), worlds=4) for name, keys in MODELS.items()}
    columns = ["Trained in", "Tested in", "Success by seed", "Coverage", "Return", "Peak force (N)", "On the board (N)"]
    print(f"| {' | '.join(columns)} |", "|---" * len(columns) + "|", sep="\n")
    for trained, tested in itertools.product([*MODELS, "clone"], MODELS):
        checkpoints = [options.out / f"{trained}_{seed}" / "latest.pt" for seed in range(options.seeds)]
        measure = Coverage(tests[tested].context, body="tofu")
        scores = [score(tests[tested], one, options.episodes, measure) for one in checkpoints]
        success, coverage, total, force = (
            np.array([one[key].mean() for one in scores]) for key in ("success", "measured", "return", "force")
        )
        print(
            f"| {trained} | {tested} | {', '.join(f'{rate:.0%}' for rate in success)} "
            f"| {100 * coverage.mean():.1f} ± {100 * coverage.std():.1f}% | {total.mean():.2f} | {force.mean():.1f} "
            f"| {max(one['board'].max() for one in scores):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
