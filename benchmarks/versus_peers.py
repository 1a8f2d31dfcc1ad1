"""Time STC-MPM, Genesis and Newton on the same scenes, turn about in one run. STC-MPM has every core.

The peers pin their own dependencies, so each gets its own environment:

    python3 -m venv /tmp/genesis && /tmp/genesis/bin/pip install torch genesis-world==1.4.5
    python3 -m venv /tmp/newton && /tmp/newton/bin/pip install 'newton==1.9.*'
    .venv/bin/python benchmarks/versus_peers.py /tmp/genesis/bin/python /tmp/newton/bin/python
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def figures_from(*command: str | Path) -> dict[str, float]:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def ours(case: str) -> dict[str, float]:
    return figures_from(Path(sys.executable).with_name("stc-mpm"), "bench", case, "--json", "--device", "cpu")


def compare(title: str, case: str, key: str, *peer: str | Path, suffix: str = "", rounds: int = 1) -> None:
    pairs = [(ours(case), figures_from(*peer)) for _ in range(rounds)]
    own, theirs = pairs[0]
    print(f"{title}, with {own[f'particles{suffix}']} particles against {theirs['particles']}")
    for own, theirs in pairs:
        print(f"  {key}: {own[key + suffix]:.3g} against {theirs[key]:.3g}")
    print(f"  median ratio: {statistics.median(a[key + suffix] / b[key] for a, b in pairs):.3g}", flush=True)


def main(genesis: str, newton: str) -> None:
    for case, rounds in (("block", 3), ("cut", 1)):
        for threads in (os.cpu_count(), 1):  # one is its default, and can be faster
            peer = (genesis, HERE / "genesis_scenes.py", case, str(threads))
            compare(f"Genesis on {threads} threads, {case}", case, "particle_steps_per_second", *peer, rounds=rounds)
    # Newton is implicit, so its steps are not ours, and only simulated time compares.
    compare("Newton, block", "block", "real_time_factor", newton, HERE / "newton_scenes.py", "block")
    title = "Newton, tofu at rest, against our robot cutting it"
    compare(title, "cut_tofu", "real_time_factor", newton, HERE / "newton_scenes.py", "tofu", suffix="_at_8_mm")


if __name__ == "__main__":
    main(*sys.argv[1:])
