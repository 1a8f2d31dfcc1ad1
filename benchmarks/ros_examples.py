"""Judge the ROS example nodes over several seeds of cut_tofu. With ROS sourced and the package installed:

python benchmarks/ros_examples.py lockstep|real_time SEEDS NEWTONS|POLICY.onnx...
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import rclpy

sys.path.append(str(Path(__file__).parents[1] / "tests/ros"))
from client import launched
from episodes import policy_in_gymnasium, policy_over_ros, slice_forces


def judge_slice(sim: Any, force: float, **options: Any) -> str:
    errors = slice_forces(sim, force, **options)[0] / force - 1
    worst = np.abs(np.convolve(errors, np.full(10, 0.1), "valid")).max()
    return (
        f"{force} N, mean {errors.mean():+.1%}, worst 0.1 s {worst:.1%}, "
        f"{(np.abs(errors) < 0.15).mean():.0%} of readings within 15%, {len(set(sim.cloud['piece']))} pieces"
    )


def judge_policy(sim: Any, policy: str, **options: Any) -> str:
    ours, success = policy_over_ros(sim, policy, **options)
    theirs, expected = policy_in_gymnasium(policy, options["seed"])
    return (
        f"success {success} in {len(ours) - 1} periods; in gymnasium {expected} in {len(theirs) - 1}; "
        f"identical observations: {np.array_equal(ours, theirs)}"
    )


def main(pace: str, seeds: str, *cases: str) -> None:
    rclpy.init()
    arguments = "paused:=true", "lockstep_timeout:=1000"
    with tempfile.TemporaryDirectory() as folder, launched(Path(folder, "log"), *arguments, namespace="judged") as sim:
        sim.connect()
        for case in cases:
            for seed in range(int(seeds)):
                options = {"seed": seed, "lockstep": pace == "lockstep"}
                is_policy = case.endswith(".onnx")
                verdict = judge_policy(sim, case, **options) if is_policy else judge_slice(sim, float(case), **options)
                print(f"seed {seed}: {verdict}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("lockstep", "real_time"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
