"""Conservation, invariance, and the coupling to the arm."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.studies.validation.forces import steady_force
from stc_mpm_sim.studies.validation.study import (
    KNIFE,
    SAMPLE,
    WEIGHTLESS,
    Check,
    Run,
    Study,
    known_miss,
    near,
    over,
    path,
    under,
)

# The greatest errors of the MG-CD-MPM paper's Table 3, and the bounds on our misses of them. They are float32's
# rounding, so the bounds leave room for another processor's.
TABLE_3 = {"e_P": (1.53e-6, 2.0), "e_L": (1.33e-6, 2.5), "step P": (6.5e-7, None), "step L": (5.69e-7, None)}


def particle_momenta(scene: Scene) -> np.ndarray:
    """(2, 3): linear, and angular about the world's origin."""
    mass, velocity = scene.masses[0, :, None], scene.velocities[0].astype(float)
    # An APIC particle also carries the spin of its velocity gradient, with an inertia of Δx²/4.
    gradient = scene.state.affine.numpy()[0].astype(float)
    spin = (gradient - gradient.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] * scene.config.cell_size**2 / 4
    return (mass * np.array([velocity, np.cross(scene.positions[0], velocity) + spin])).sum(axis=1)


def _box_momenta(scene: Scene) -> np.ndarray:
    tool, rigid = scene.config.tools["box"], scene.state.rigids.numpy()[0, scene.part_index("box")]
    assert tool.mass and tool.shape.box
    axes, sides = scene.tool_pose("box")[0, :3, :3], np.square(tool.shape.box)
    inertia = axes @ np.diag(tool.mass * (sides.sum() - sides) / 12) @ axes.T
    linear = tool.mass * rigid["velocity"]
    return np.array([linear, np.cross(rigid["position"], linear) + inertia @ rigid["spin"]])


def total_momenta(scene: Scene) -> np.ndarray:
    """Of the particles and a free tool named box."""
    return particle_momenta(scene) + _box_momenta(scene)


def _collide(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Per step: the box's momentum along x; and the paper's e_P, e_L, step P and step L."""
    start = particles = particle_momenta(scene)
    linear, angular = np.linalg.norm(start, axis=1)
    scales = np.tile([linear, max(angular, linear * max(np.linalg.norm(scene.tool_pose("box")[0, :3, 3]), 0.1))], 2)
    given, errors = [], []
    while scene.time[0] < 0.03:
        last, centre, before = particles, scene.tool_pose("box")[0, :3, 3], scene.tool_impulse("box")[0]
        scene.step()
        scene.raise_on_fault()
        particles = particle_momenta(scene)
        impulse, moment = (scene.tool_impulse("box")[0] - before).reshape(2, 3)
        exchange = particles - last + [impulse, np.cross(centre, impulse) + moment]
        errors.append(np.linalg.norm([*(total_momenta(scene) - start), *exchange], axis=1) / scales)
        given.append(_box_momenta(scene)[0, 0])
    return np.array(given), np.array(errors)


def momentum(study: Study) -> Iterator[Check]:
    """The MG-CD-MPM paper's Table 3: a block hits a free 2 kg box at 1.5 m/s, on three grids at two steps."""
    axes = study.plot("time (ms)", "momentum given to the box (kg m/s)")
    box = {"shape": {"box": [0.1, 0.12, 0.08]}, "position": [0, 0, 0.1], "mass": 2.0, "friction": 0.5}
    for name, offset, color in (("centred", 1e-4, "C0"), ("3.5 cm off centre", 0.035, "C1")):
        block = {"shape": {"box": [0.04] * 3}, "position": [-0.08, offset, 0.1], "velocity": [1.5, 0, 0]}
        worst = np.zeros(4)
        for cell, step in product((0.012, 0.01, 0.008), (2e-4, 1e-4)):
            timing = {"scene.cell_size": cell, "scene.rigid_step": step, "scene.cfl": 0.6}  # one substep a step
            config = study.load(WEIGHTLESS | timing | {SAMPLE: block, "scene.tools.box": box}).scene
            del config.tools["knife"]
            given, errors = _collide(Scene(config, device=study.device))
            axes.plot(1000 * step * np.arange(len(given)), given, color, label=None if worst.any() else name)
            worst = np.maximum(worst, errors.max(axis=0))
        yield over(f"{name}: momentum given to the box (kg m/s)", given[-1], 0.04**3 * 1000 * 1.5)
        for (error, (paper, bound)), value in zip(TABLE_3.items(), worst, strict=True):
            yield known_miss(under(f"  {error}, the worst of six runs", value, paper), bound)


def precision(study: Study) -> Iterator[Check]:
    """Neither distance from the origin nor slowness is lost to float32."""
    far = {f"{SAMPLE}.position": [1, 1, 1.02], f"{SAMPLE}.fixed_below": 1.0}
    far_path = path((0, (1, 1, 1.041)), (0.66, (1, 1, 1.008)))
    runs = study.run({}), study.run(far | {f"{KNIFE}.path": far_path})
    axes = study.plot("time (s)", "force (N)")
    for run, style, name in zip(runs, ("-", "--"), ("at the origin", "moved by (1, 1, 1) m"), strict=True):
        axes.plot(run.time, run.force()[:, 2], style, label=name)
    yield near(
        "force with the scene moved 1 m on each axis (N)", steady_force(runs[1])[2], steady_force(runs[0])[2], 0.002
    )
    run = study.run(far | WEIGHTLESS | {f"{SAMPLE}.velocity": [1e-4, 0, 0]})
    speed = (run.scene.positions[0] - run.episode.initial_positions)[:, 0].mean() / run.time[-1]
    yield near("a drift of 0.1 mm/s, there (mm/s)", 1000 * speed, 0.1, 0.002)


def _mean_over_depth(run: Run) -> float:
    heights, forces = run.position()[:, 2], run.force()[:, 2]
    down = slice(heights.argmin(), None, -1)
    return float(np.interp(np.linspace(0.005, 0.035, 100), heights[down], forces[down]).mean())


def coupling(study: Study) -> Iterator[Check]:
    """With the robot holding the knife, halving the rigid step or the substep leaves the force."""
    axes = study.plot("the edge's height (mm)", "force (N)")
    halvings: dict[str, dict[str, Any]] = {"rigid step": {"scene.rigid_step": 0.001}, "substep": {"scene.cfl": 0.25}}
    for food in ("tofu", "potato"):
        keys = {"scene.bodies.tofu.material.preset": food, "duration": 1.5, "events.toughness": None}
        keys |= {"events.placement.params.shift": 0.01, "events.placement.params.yaw": 0.1}  # so that it ends in time
        runs = {name: study.run(keys | halvings.get(name, {}), "cut_tofu") for name in ("", *halvings)}
        for name, run in runs.items():
            axes.plot(1000 * run.position()[:, 2], run.force()[:, 2], label=f"{food}{name and ', half the '}{name}")
            if name:
                yield near(
                    f"{food}, with half the {name} (N)", _mean_over_depth(run), _mean_over_depth(runs[""]), 0.015
                )
