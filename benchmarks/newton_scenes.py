"""The `block` of `stc-mpm bench`, or the `tofu` of cut_tofu on an 8 mm grid, at rest in Newton's implicit MPM."""

import json
import sys
import time

import newton
import warp as wp
from newton.solvers import SolverImplicitMPM

STEP = 0.02  # s: a whole control period, which is where an implicit solver does best
SCENES = {"block": (0.004, (40, 40, 40), 2), "tofu": (0.008, (15, 20, 10), 10)}  # cell, particles, timed steps


def main(name: str) -> None:
    cell, counts, steps = SCENES[name]
    wp.set_device("cpu")
    builder = newton.ModelBuilder()
    SolverImplicitMPM.register_custom_attributes(builder)
    lattice = {f"dim_{axis}": count for axis, count in zip("xyz", counts, strict=True)}
    lattice |= {f"cell_{axis}": cell / 2 for axis in "xyz"}
    pose = dict(pos=wp.vec3(cell / 4), rot=wp.quat_identity(), vel=wp.vec3())
    builder.add_particle_grid(mass=1000 * (cell / 2) ** 3, jitter=0.0, radius_mean=cell / 4, **pose, **lattice)
    builder.add_ground_plane()
    model = builder.finalize()
    elastic_tofu = dict(young_modulus=2e5, poisson_ratio=0.4, yield_stress=1e9, tensile_yield_ratio=1.0)
    for key, value in elastic_tofu.items():
        getattr(model.mpm, key).fill_(value)
    solver = SolverImplicitMPM(model, config=SolverImplicitMPM.Config(voxel_size=cell))

    states, times = [model.state(), model.state()], []
    for _ in range(steps + 1):  # the first compiles
        solver.step(*states, None, None, STEP)
        states.reverse()
        times.append(time.perf_counter())
    print(json.dumps({"particles": model.particle_count, "real_time_factor": steps * STEP / (times[-1] - times[0])}))


if __name__ == "__main__":
    main(sys.argv[1])
