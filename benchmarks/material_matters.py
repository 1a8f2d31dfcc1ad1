"""Does a policy need the material? Train with it, without it, and with no sense of its force.

python benchmarks/material_matters.py OUT [--seeds N] [--episodes N] [--tasks NAME...]
"""

import argparse
from pathlib import Path

import numpy as np
from trainings import score, train

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.terms.stopping import Remaining

STEPS = {"cut_to_stone": 24576, "score_rind": 49152, "score_meat": 24576}  # of PPO in full physics
BLIND = ["observations.wrist=null"]
# By name: the task's overrides, the arguments of `train`, and the checkpoint.
POLICIES = {
    "PPO in full physics": ([], ["--agent", "physics"], "full/finetune.pt"),
    "the script's clone": ([], ["--agent", "physics"], "full/clone.pt"),
    "PPO in rigid worlds": ([], ["--stage", "clone", "--stage", "rigid"], "rigid/rigid.pt"),
    "PPO in full physics, blind to force": (BLIND, ["--agent", "physics"], "blind/finetune.pt"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--tasks", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()

    for name in options.tasks:
        for policy, (keys, arguments, checkpoint) in POLICIES.items():
            task, scores = Task(load_task(name, keys), worlds=10), []
            remaining = Remaining(task.context, **task.config.success.params)
            for seed in range(options.seeds):
                path = options.out / name / str(seed) / checkpoint
                train(name, path.parent, seed, f"train.finetune.steps={STEPS[name]}", *keys, *arguments)
                scores.append(score(task, path, options.episodes, remaining))
            rates = ", ".join(f"{one['success'].mean():.0%}" for one in scores)
            miss, force, board = (np.array([one[key] for one in scores]) for key in ("measured", "force", "board"))
            print(
                f"| {name} | {policy} | {rates} | miss {1000 * abs(miss).mean():.1f} mm "
                f"| peak {force.mean():.1f} N | board {board.max():.1f} N |",
                flush=True,
            )


if __name__ == "__main__":
    main()
