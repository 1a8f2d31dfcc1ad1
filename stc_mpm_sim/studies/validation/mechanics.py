"""Conservation, invariance, and the coupling to the arm."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stc_mpm_sim.managers.scene import Scene
from stc_mpm_sim.studies.validation.forces import steady_force
from stc_mpm_sim.studies.validation.study import KNIFE, SAMPLE, WEIGHTLESS, Check, Run, Study, near, path, under


def momenta(scene: Scene, box: str) -> tuple[np.ndarray, np.ndarray]:
    """Linear, and angular about the world's origin, of the particles and one free box."""
    mass, velocity = scene.masses[0, :, None], scene.velocities[0].astype(float)
    # An APIC particle also carries the spin of its velocity gradient, with an inertia of Δx²/4.
    gradient = scene.state.affine.numpy()[0].astype(float)
    spin = (gradient - gradient.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] * scene.config.cell_size**2 / 4
    tool, rigid = scene.config.tools[box], scene.state.rigids.numpy()[0, scene.part_index(box)]
    assert tool.mass and tool.shape.box
    axes, sides = scene.tool_pose(box)[0, :3, :3], np.square(tool.shape.box)
    inertia = axes @ np.diag(tool.mass * (sides.sum() - sides) / 12) @ axes.T
    linear = (mass * velocity).sum(axis=0) + tool.mass * rigid["velocity"]
    angular = (mass * (np.cross(scene.positions[0], velocity) + spin)).sum(axis=0)
    return linear, angular + tool.mass * np.cross(rigid["position"], rigid["velocity"]) + inertia @ rigid["spin"]


def momentum(study: Study) -> Iterator[Check]:
    """A block that hits a free 2 kg box at 1.5 m/s conserves both momenta."""
    axes = study.plot("time (ms)", "momentum along x (kg m/s)")
    box = {"shape": {"box": [0.1, 0.12, 0.08]}, "position": [0, 0, 0.1], "mass": 2.0, "friction": 0.5}
    for name, offset in (("centred", 0), ("3.5 cm off centre", 0.035)):
        block = {"shape": {"box": [0.04] * 3}, "position": [-0.08, offset, 0.1], "velocity": [1.5, 0, 0]}
        config = study.load(WEIGHTLESS | {SAMPLE: block, "scene.tools.box": box}).scene
        del config.tools["knife"]
        scene = Scene(config, device=study.device)
        before, history = momenta(scene, "box"), []
        for _ in range(25):
            scene.step()
            history.append((1000 * scene.time[0], scene.tool_impulse("box")[0, 0]))
        scene.raise_on_fault()
        axes.plot(*np.transpose(history), label=f"given to the box, {name}")
        for kind, old, new in zip(("linear", "angular"), before, momenta(scene, "box"), strict=True):
            yield under(
                f"{name}: relative change of {kind} momentum",
                float(np.linalg.norm(new - old) / np.linalg.norm(old)),
                1e-5,
            )


def precision(study: Study) -> Iterator[Check]:
    """Neither distance from the origin nor slowness is lost to float32."""
    far = {f"{SAMPLE}.position": [1, 1, 1.02], f"{SAMPLE}.fixed_below": 1.0}
    far_path = path((0, (1, 1, 1.041)), (0.66, (1, 1, 1.008)))
    runs = study.run({}), study.run(far | {f"{KNIFE}.path": far_path})
    axes = study.plot("time (s)", "force (N)")
    for run, style, name in zip(runs, ("-", "--"), ("at the origin", "moved by (1, 1, 1) m"), strict=True):
        axes.plot(run.time, run.force()[:, 2], style, label=name)
    yield near(
        "force with the scene moved 1 m on each axis (N)", steady_force(runs[1])[2], steady_force(runs[0])[2], 0.01
    )
    run = study.run(far | WEIGHTLESS | {f"{SAMPLE}.velocity": [1e-4, 0, 0]})
    speed = (run.scene.positions[0] - run.episode.initial_positions)[:, 0].mean() / run.time[-1]
    yield near("a drift of 0.1 mm/s, there (mm/s)", 1000 * speed, 0.1, 0.01)


def _mean_over_depth(run: Run) -> float:
    heights, forces = run.position()[:, 2], run.force()[:, 2]
    down = slice(heights.argmin(), None, -1)
    return float(np.interp(np.linspace(0.005, 0.035, 100), heights[down], forces[down]).mean())


def coupling(study: Study) -> Iterator[Check]:
    """With the robot holding the knife, halving the rigid step or the substep leaves the force."""
    axes = study.plot("the edge's height (mm)", "force (N)")
    halvings: dict[str, dict[str, Any]] = {"rigid step": {"scene.rigid_step": 0.001}, "substep": {"scene.cfl": 0.25}}
    for food in ("tofu", "potato"):
        keys = {"scene.bodies.tofu.material.preset": food, "duration": 1.5}
        runs = {name: study.run(keys | halvings.get(name, {}), "cut_tofu") for name in ("", *halvings)}
        for name, run in runs.items():
            axes.plot(1000 * run.position()[:, 2], run.force()[:, 2], label=f"{food}{name and ', half the '}{name}")
            if name:
                yield near(f"{food}, with half the {name} (N)", _mean_over_depth(run), _mean_over_depth(runs[""]), 0.05)
