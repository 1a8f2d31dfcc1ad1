"""Liquids in a tank."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import brentq

from stc_mpm_sim.studies.validation.study import SAMPLE, Check, Study, within

MATERIAL = f"{SAMPLE}.material"
DENSITY, RADIUS, WIDTH, DEPTH = 900, 0.016, 0.064, 0.048  # of the liquid, the ball, and the tank that it is let go in


def _tank(width: float, depth: float) -> dict[str, Any]:
    half = width / 2
    places = dict(left=[-half, 0, 0], right=[half, 0, 0], front=[0, -half, 0], back=[0, half, 0])
    walls = {f"scene.walls.{name}.position": place for name, place in places.items()}
    return walls | {f"{SAMPLE}.shape.box": [width, width, depth]}


def still_liquid(study: Study) -> Iterator[Check]:
    """A liquid at rest keeps its level for 10 s, and one that has sloshed comes back to it."""
    axes = study.plot("time (s)", "change of the centroid's height (%)")
    tanks: dict[str, dict[str, Any]] = {"at rest": {}}
    if study.full:
        tanks["walls between the nodes"] = _tank(0.051, 0.03)
        tanks["5 mm grid"] = {"scene.cell_size": 0.005}
        tanks["Poisson's ratio 0.49"] = {f"{MATERIAL}.poisson_ratio": 0.49}
        tanks["after sloshing"] = {f"{SAMPLE}.velocity": [0.2, 0, 0]}
    for name, keys in tanks.items():
        task = study.task(keys, "tank")
        scene, times = task.scene, np.arange(1, 11)
        start, changes = scene.positions[0, :, 2].mean(), []
        for _ in times:
            scene.step(round(1 / scene.config.rigid_step))
            changes.append(100 * (scene.positions[0, :, 2].mean() / start - 1))
        scene.raise_on_fault()
        axes.plot(times, changes, label=name)
        yield within(f"{name}: the level's worst change (%)", max(changes, key=abs), 0, 1)


def _floating_height(density: float, bulk: float) -> float:
    """Of the ball's centre, by Archimedes, in m. The level rises by what the ball displaces, less its own squeeze."""
    displaced = 4 / 3 * np.pi * RADIUS**3 * density / DENSITY
    draught = brentq(lambda depth: np.pi * depth**2 * (RADIUS - depth / 3) - displaced, 0, 2 * RADIUS)
    level = DEPTH + displaced / WIDTH**2 - DENSITY * 9.81 * DEPTH**2 / (2 * bulk)
    return float(level - draught + RADIUS)


def buoyancy(study: Study) -> Iterator[Check]:
    """A ball that is denser than a liquid sinks to the table, and a lighter one floats at Archimedes' depth."""
    axes = study.plot("time (s)", "height of the ball's centre (mm)")
    balls = [(1300, 0.008, 1.5), (450, 0.008, 1.5)]
    if study.full:
        balls += [(1000, 0.008, 6), (230, 0.008, 3), (700, 0.008, 3), (1300, 0.005, 1.5), (450, 0.005, 3)]
    for density, cell_size, duration in balls:
        ball = dict(shape=dict(sphere=RADIUS), mass=density * 4 / 3 * np.pi * RADIUS**3, position=[0, 0, 0.065])
        keys = {"scene.tools.ball": ball, "scene.cell_size": cell_size, f"{MATERIAL}.consistency": 0.3}
        run = study.run(_tank(WIDTH, DEPTH) | keys | {"duration": duration}, "tank")
        heights, name = 1000 * run.position("ball")[:, 2], f"{density} kg/m³, {1000 * cell_size:g} mm grid"
        axes.plot(run.time, heights, label=name)
        if density > DENSITY:
            yield within(f"{name}: it sinks to (mm)", heights[-1], 1000 * RADIUS, 0.1)
        else:  # within a quarter of the particles' spacing
            exact = 1000 * _floating_height(density, run.scene.config.materials[0].bulk_modulus)
            yield within(f"{name}: it floats at (mm)", heights[-25:].mean(), exact, 1000 * cell_size / 8)
