"""The `block` or the `cut` of `stc-mpm bench`, in Genesis. It prints one line of JSON.

The second argument is the count of threads, which Genesis keeps at one unless its environment says otherwise.
"""

import json
import os
import statistics
import sys
import time

import genesis as gs

SIDE, CELL, SUBSTEP, SUBSTEPS = 0.08, 0.004, 6e-5, 20
ROUNDS, STEPS_PER_ROUND = 3, 2


def main(case: str, threads: str) -> None:
    os.environ["QD_NUM_THREADS"] = threads
    if threads != "1":
        os.environ["GS_PARA_LEVEL"] = "2"
    gs.init(backend=gs.cpu, performance_mode=True, logging_level="error")
    # Its grid is dense, so give it no more than the block needs. Its floor is three cells up.
    half = SIDE / 2 + 6 * CELL
    grid = dict(lower_bound=(-half, -half, -4 * CELL), upper_bound=(half, half, SIDE + 6 * CELL))
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=SUBSTEP * SUBSTEPS, substeps=SUBSTEPS),
        mpm_options=gs.options.MPMOptions(
            grid_density=1 / CELL, particle_size=CELL / 2, enable_CPIC=case == "cut", **grid
        ),
    )
    tofu = gs.materials.MPM.Elastic(model="neohooken", E=2e5, nu=0.4, rho=1000, sampler="regular")
    block = scene.add_entity(gs.morphs.Box(size=(SIDE, SIDE, SIDE), pos=(0, 0, SIDE / 2)), material=tofu)
    if case == "cut":  # between two rows of particles, and as deep as ours
        scene.add_entity(gs.morphs.Box(size=(0.2, 0.002, 0.09), pos=(0, 0, 0.035 + 0.045), fixed=True))
    scene.build()
    scene.step()
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(STEPS_PER_ROUND):
            scene.step()
        seconds.append(time.perf_counter() - start)
    work = block.n_particles * SUBSTEPS * STEPS_PER_ROUND
    print(json.dumps({"particles": block.n_particles, "particle_steps_per_second": work / statistics.median(seconds)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
