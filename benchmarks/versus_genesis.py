"""Time `stc-mpm bench block` and the same block in Genesis, turn about, per CPU-second.

Genesis pins its own dependencies, so it gets its own environment:

    python3 -m venv /tmp/genesis && /tmp/genesis/bin/pip install torch genesis-world==1.4.5
    /tmp/genesis/bin/python benchmarks/versus_genesis.py .venv/bin/stc-mpm
"""

import json
import statistics
import subprocess
import sys
import time

import genesis as gs

SIDE, CELL, SUBSTEP, SUBSTEPS = 0.08, 0.004, 6e-5, 20
ROUNDS, STEPS_PER_ROUND = 5, 3


def genesis_block() -> tuple[gs.Scene, int]:
    gs.init(backend=gs.cpu, performance_mode=True, logging_level="error")
    # Its grid is dense, so give it no more than the block needs. Its floor is three cells up.
    half = SIDE / 2 + 6 * CELL
    grid = dict(lower_bound=(-half, -half, -4 * CELL), upper_bound=(half, half, SIDE + 6 * CELL))
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=SUBSTEP * SUBSTEPS, substeps=SUBSTEPS),
        mpm_options=gs.options.MPMOptions(grid_density=1 / CELL, particle_size=CELL / 2, **grid),
    )
    tofu = gs.materials.MPM.Elastic(model="neohooken", E=2e5, nu=0.4, rho=1000, sampler="regular")
    block = scene.add_entity(gs.morphs.Box(size=(SIDE, SIDE, SIDE), pos=(0, 0, SIDE / 2)), material=tofu)
    scene.build()
    scene.step()
    return scene, block.n_particles


def main(command: str) -> None:
    scene, particles = genesis_block()
    ratios = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(STEPS_PER_ROUND):
            scene.step()
        theirs = particles * SUBSTEPS * STEPS_PER_ROUND / (time.process_time() - start)
        bench = json.loads(subprocess.check_output([command, "bench", "block", "--json", "--device", "cpu"]))
        assert bench["particles"] == particles
        ours = bench["particle_steps_per_cpu_second"]
        ratios.append(ours / theirs)
        print(f"particle-steps per CPU-second: STC-MPM {ours:.3g}, Genesis {theirs:.3g}")
    print(f"median ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
