"""The knife's force, against fracture mechanics and against itself on other grids."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.materials.config import PRESETS
from stc_mpm_sim.studies.validation.study import (
    KNIFE,
    RAZOR,
    SAMPLE,
    WEIGHTLESS,
    Check,
    Run,
    Study,
    near,
    over,
    path,
    under,
)

WIDTH, HEIGHT = 0.024, 0.04  # of the strip, in m
STEADY = (0.3, 0.62)  # s: from 14 to 30 mm deep, with the whole bevel in
FOODS: dict[str, dict[str, Any]] = {
    "tofu": {},
    "potato": {f"{SAMPLE}.material.preset": "potato", "scene.mass_scale": 16},
}
TOFU_EDGE = PRESETS["tofu"]["toughness"] * WIDTH  # N


def steady_force(run: Run) -> np.ndarray:
    return run.force()[run.between(*STEADY)].mean(axis=0)


def ripple(run: Run) -> float:
    """The standard deviation over the mean, about a line, since friction rightly grows with depth."""
    time, force = run.time[run.between(*STEADY)], run.force()[run.between(*STEADY), 2]
    return float((force - np.polyval(np.polyfit(time, force, 1), time)).std() / force.mean())


def depth(run: Run) -> np.ndarray:
    return 1000 * (HEIGHT - run.position()[:, 2])


def razor(study: Study) -> Iterator[Check]:
    """A thin frictionless blade needs toughness × width, from the true surface on."""
    axes = study.plot("depth (mm)", "force (N)")
    axes.axhline(TOFU_EDGE, color="0.3", ls=":", label="toughness × width")
    approach = {f"{KNIFE}.path": path((0, (0, 0, 0.055)), (0.66, (0, 0, 0.022))), "control_period": 0.002}
    for cell in (0.01, 0.005):
        run = study.run(RAZOR | approach | {"scene.cell_size": cell})
        axes.plot(depth(run), run.force()[:, 2], label=f"{1000 * cell:g} mm grid")
        yield near(f"force on a {1000 * cell:g} mm grid (N)", run.force()[depth(run) > 2, 2].mean(), TOFU_EDGE, 0.01)
        touch = depth(run)[run.force().any(axis=1).argmax()]
        yield under("  first force, from the surface (mm)", abs(touch), 0.25)


def grids(study: Study) -> Iterator[Check]:
    """A real blade's force does not depend on the cell size."""
    axes = study.plot("depth (mm)", "force (N)")
    axes.set_yscale("log")
    cells = (8, 4, 2) if study.full else (8, 4)
    for (food, keys), (hold, clamp) in product(FOODS.items(), (("clamped", 0.0), ("free", None))):
        runs = [study.run(keys | {"scene.cell_size": cell / 1000, f"{SAMPLE}.fixed_below": clamp}) for cell in cells]
        mean = np.mean([steady_force(run)[2] for run in runs])
        for cell, run in zip(cells, runs, strict=True):
            axes.plot(depth(run)[3:], run.force()[3:, 2], label=f"{food}, {hold}, {cell} mm")
            yield near(f"{food}, {hold}, {cell} mm, against the grids' mean (N)", steady_force(run)[2], mean, 0.015)
        yield under("  the worst ripple", max(map(ripple, runs)), 0.06)


def angles(study: Study) -> Iterator[Check]:
    """Nor on the blade's angle: turned through a round sample and its lattice, or leaning with the whole rig."""
    axes = study.plot("time (s)", "force along the cut, over that at 0°")
    for (food, keys), (motion, rig) in product(FOODS.items(), (("turned", _turned), ("leaning", _leaning))):
        square = 0.0
        for degrees in (0, 17, 45):
            rig_keys, up = rig(np.radians(degrees))
            run = study.run(keys | rig_keys)
            square = square or steady_force(run) @ up
            axes.plot(run.time, run.force() @ up / square, label=f"{food}, {motion} {degrees}°")
            if degrees:
                yield near(f"{food}, {motion} {degrees}°, against 0° (N)", steady_force(run) @ up, square, 0.015)


def _turned(angle: float) -> tuple[dict[str, Any], np.ndarray]:
    return {f"{SAMPLE}.shape.cylinder": [0.032, HEIGHT], f"{KNIFE}.orientation": [0, 0, angle]}, np.array([0, 0, 1.0])


def _leaning(angle: float) -> tuple[dict[str, Any], np.ndarray]:
    up = Rotation.from_euler("x", angle).apply([0, 0, 1])
    return WEIGHTLESS | {
        f"{SAMPLE}.position": (up * HEIGHT / 2).tolist(),
        f"{SAMPLE}.orientation": [angle, 0, 0],
        f"{SAMPLE}.grips.base": {"shape": {"box": [1, 1, 0.008]}, "position": [0, 0, -HEIGHT / 2]},
        f"{KNIFE}.path": path((0, up * 0.041, (angle, 0, 0)), (0.66, up * 0.008)),
    }, up


def bluntness(study: Study) -> Iterator[Check]:
    """A blunter edge needs more force."""
    axes = study.plot("depth (mm)", "force (N)")
    sharper = 0.0
    for radius in (0, 0.05, 0.2):
        run = study.run({f"{KNIFE}.edge.radius": radius / 1000})
        axes.plot(depth(run), run.force()[:, 2], label=f"edge radius {radius} mm")
        if radius:
            yield over(f"radius {radius} mm, against the next sharper (N)", steady_force(run)[2], sharper)
        sharper = steady_force(run)[2]


def atkins(study: Study) -> Iterator[Check]:
    """With ξ = slice / push speed, push = toughness × width / (1 + ξ²), and slice = ξ × push."""
    axes = study.plot("slice / push ratio", "force (N)")
    ratios = np.linspace(0, 3.2)
    axes.plot(ratios, TOFU_EDGE / (1 + ratios**2), "C0", label="push, by Atkins' law")
    axes.plot(ratios, TOFU_EDGE * ratios / (1 + ratios**2), "C1", label="slice, by Atkins' law")
    fine = {"scene.cell_size": 0.005}  # with less numerical damping to hide vibration
    for ratio in (0, 0.5, 1, 3):
        stroke = path((0, (0.0165 * ratio, 0, 0.041)), (0.66, (-0.0165 * ratio, 0, 0.008)))
        slicing, _, push = steady_force(study.run(RAZOR | fine | {f"{KNIFE}.path": stroke}))
        axes.plot(ratio, push, "C0o", ratio, slicing, "C1o")
        yield near(f"push at ratio {ratio} (N)", push, TOFU_EDGE / (1 + ratio**2), 0.01)
        if ratio:
            yield near(f"slice at ratio {ratio} (N)", slicing, TOFU_EDGE * ratio / (1 + ratio**2), 0.01)


def mass_scaling(study: Study) -> Iterator[Check]:
    """Scaling a stiff food's inertia leaves its force."""
    axes = study.plot("depth (mm)", "force (N)")
    runs = {scale: study.run(FOODS["potato"] | {"scene.mass_scale": scale}) for scale in (1, 16, 100)}
    for scale, run in runs.items():
        axes.plot(depth(run), run.force()[:, 2], label=f"inertia × {scale}")
        if run.episode.inertia_ratio is not None:
            yield near(
                f"potato with inertia × {scale}, against × 1 (N)", steady_force(run)[2], steady_force(runs[1])[2], 0.025
            )
            yield under("  inertia over the cutting force", run.episode.inertia_ratio, 0.1)


def regions(study: Study) -> Iterator[Check]:
    """A razor's force is the sum of toughness × length over what its edge lies in."""
    skin, core, radius = 0.001, 100.0, 0.008
    layers = {
        "peel": {"skin": skin, "material": {"toughness": 150, "youngs_modulus": 2e6}},
        "core": {"shape": {"sphere": radius}, "material": {"toughness": core, "youngs_modulus": 2e6}},
    }
    stiff = {f"{SAMPLE}.material.youngs_modulus": 2e6, "scene.mass_scale": 10, "control_period": 0.002}
    run = study.run(RAZOR | stiff | {f"{SAMPLE}.regions": layers})
    below = depth(run) / 1000
    chord = 2 * np.sqrt(np.maximum(0, radius**2 - (below - HEIGHT / 2) ** 2))
    flesh = PRESETS["tofu"]["toughness"]
    exact = np.select(
        [below < 0, below < skin], [0, 150 * WIDTH], 150 * 2 * skin + core * chord + flesh * (WIDTH - 2 * skin - chord)
    )
    axes = study.plot("depth (mm)", "force (N)")
    axes.plot(depth(run), exact, "k:", label="exact")
    axes.plot(depth(run), run.force()[:, 2], label="8 mm grid")
    for name, start, end in (
        ("a 1 mm skin", 0.0004, 0.001),
        ("flesh, with skin at its sides", 0.004, 0.01),
        ("a tough core", 0.016, 0.024),
    ):
        within = (below > start) & (below < end)
        yield near(f"through {name} (N)", run.force()[within, 2].mean(), exact[within].mean(), 0.025)
