"""Things that are finer than the grid: tines, rods, steep bevels and skins. Their forces belong to the food."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stc_mpm_sim.studies.validation.study import KNIFE, SAMPLE, Check, Study, known_miss, near, path, under

POTATO: dict[str, Any] = {
    f"{SAMPLE}.shape.box": [0.036, 0.036, 0.024],
    f"{SAMPLE}.material.preset": "potato",
    "scene.mass_scale": 25,
}


def spread(values: list[float]) -> float:
    """How far the greatest is over the least."""
    return max(values) / min(values) - 1


def tine(study: Study) -> Iterator[Check]:
    """A tine 3 mm wide stabs a potato and is pushed 4 mm sideways, from several places between the particles."""
    axes = study.plot("time (s)", "force (N)")
    keys = POTATO | {
        f"{KNIFE}.shape.blade": {"length": 0.003, "height": 0.04, "thickness": 0.001, "bevel": 0.008},
        f"{KNIFE}.path": path((0, (0, 0, 0.025)), (0.4, (0, 0, 0.008)), (0.6, (0, 0.004, 0.008))),
        "duration": 0.6,
        "control_period": 0.02,
    }
    places = [(0, 0), (0.00125, 0), (0.0015, 0.0015)]
    finest = 2 if study.full else 4
    stabs, loads = [], []
    for cell, place in [(finest, places[0]), *((6, place) for place in places)]:
        run = study.run(keys | {"scene.cell_size": cell / 1000, f"{SAMPLE}.position": place})
        axes.plot(run.time, -run.force()[:, 1], label=f"{cell} mm grid, body at {1000 * place[0]:g} mm")
        stabs.append(run.force()[run.between(0.3, 0.4), 2].mean())
        loads.append(-run.force()[-1, 1])
    yield under("spread of the side load over three places", spread(loads[1:]), 0.1)
    yield under("spread of the stab's force", spread(stabs[1:]), 0.15)
    yield near(f"side load on a 6 mm grid, against {finest} mm (N)", float(np.mean(loads[1:])), loads[0], 0.15)


def rod(study: Study) -> Iterator[Check]:
    """A 3 mm rod presses 4 mm into a potato whose particles are 6 mm apart."""
    axes = study.plot("depth (mm)", "force (N)")
    forces, touches = [], []
    for x, y in ((0, 0), (0.003, 0), (0.003, 0.003), (0.0015, 0.001)):
        tool = {"shape": {"cylinder": [0.0015, 0.04]}, "path": path((0, (x, y, 0.045)), (0.2, (x, y, 0.04)))}
        keys = {KNIFE: tool | {"edge": None}, "scene.cell_size": 0.012, "control_period": 0.002}
        run = study.run(POTATO | keys | {"duration": 0.2})
        depth, force = 1000 * (0.044 - run.position()[:, 2]), run.force()[:, 2]
        axes.plot(depth, force, label=f"at {1000 * x:g}, {1000 * y:g} mm")
        forces.append(force[-1])
        touches.append(abs(depth[(force > 0).argmax()]))
    yield under("first force, from the surface (mm)", max(touches), 0.15)
    yield under("spread of the force over four places", spread(forces), 0.15)


def steep_bevel(study: Study) -> Iterator[Check]:
    """A blade 3.6 mm thick with a bevel of 3.8 mm cuts tofu, in plane strain."""
    axes = study.plot("depth (mm)", "force per width (N/m)")
    keys = {
        f"{KNIFE}.shape.blade": {"length": 0.3, "height": 0.045, "thickness": 0.0036, "bevel": 0.0038},
        f"{KNIFE}.orientation": [0, 0, np.pi / 2],
        "scene.plane_strain": True,
    }
    means = []
    for cell in (0.01, 0.008, 0.005, 0.0025) if study.full else (0.01, 0.008, 0.005):
        run = study.run(keys | {"scene.cell_size": cell, f"{SAMPLE}.shape.box": [0.08, cell, 0.04]})
        axes.plot(1000 * (0.04 - run.position()[:, 2]), run.force()[:, 2] / cell, label=f"{1000 * cell:g} mm grid")
        force = run.force()[run.between(0.28, 0.6), 2] / cell
        means.append(force.mean())
        name, strays = (
            f"{1000 * cell:g} mm grid: the most that it strays in mid-cut",
            abs(force / force.mean() - 1).max(),
        )
        # On the finest grid the bevel spans three spacings, so it is not drawn out, and its rows still saw.
        yield known_miss(under(name, strays, 0.15), 0.35 if cell < 0.003 else None)
    yield under("spread of the mean over the grids", spread(means), 0.15)


def skins(study: Study) -> Iterator[Check]:
    """The force that starts a cut in a skinned ball, and in a tough skin over soft flesh."""
    axes = study.plot("time (s)", "force (N)")
    axes.set_yscale("log")

    def peak(name: str, keys: dict[str, Any], cell: int, cfl: float = 0.5) -> float:
        run = study.run(keys | {"scene.cell_size": cell / 1000, "scene.cfl": cfl})
        axes.plot(run.time, np.maximum(run.force()[:, 2], 0.1), label=f"{name}, {cell} mm, cfl {cfl}")
        return float(run.force()[:, 2].max())

    def skinned(flesh: tuple[float, ...], thickness: float, skin: tuple[float, ...]) -> dict[str, Any]:
        skin_material = {"youngs_modulus": skin[0], "toughness": skin[1], "strength": 1e6}
        return {
            f"{SAMPLE}.material": dict(zip(("youngs_modulus", "poisson_ratio", "toughness"), flesh, strict=True)),
            f"{SAMPLE}.regions.skin": {"skin": thickness, "material": skin_material},
            "control_period": 0.004,
        }

    ball = skinned((1e5, 0.4, 20), 0.0002, (2e6, 400)) | {
        f"{SAMPLE}.shape.sphere": 0.025,
        f"{SAMPLE}.fixed_below": 0.006,
        f"{KNIFE}.path": path((0, (0, 0, 0.052)), (0.24, (0, 0, 0.04))),
        "duration": 0.24,
    }
    peaks = [peak("ball", ball, cell) for cell in (8, 5)]
    yield under("ball: spread of the peak over 8 and 5 mm grids", spread(peaks), 0.15)
    yield near("ball: with half the substep (N)", peak("ball", ball, 8, 0.25), peaks[0], 0.05)

    block = skinned((5e4, 0.45, 30), 0.002, (5e5, 1000)) | {
        f"{SAMPLE}.shape.box": [0.048, 0.048, 0.036],
        f"{KNIFE}.path": path((0, (0, 0, 0.038)), (0.46, (0, 0, 0.015))),
        "duration": 0.46,
    }
    peaks = [peak("block", block, cell) for cell in (12, 8, 6)]
    yield under("block: spread of the peak over 12, 8 and 6 mm grids", spread(peaks), 0.15)
    yield near("block: their mean, against toughness × width (N)", float(np.mean(peaks)), 1000 * 0.048, 0.15)


def chatter(study: Study) -> Iterator[Check]:
    """The robot cuts a loose apple whose inertia is scaled, and feels what it would unscaled."""
    axes = study.plot("time (s)", "force (N)")
    tofu = "scene.bodies.tofu"
    keys = {
        f"{tofu}.shape.sphere": 0.03,
        f"{tofu}.material.preset": "apple",
        "duration": 1.7,
        "events.placement": None,
        "events.toughness": None,
    }
    forces = {}
    for scale in (1, 9, 36):
        run = study.run(keys | {"scene.mass_scale": scale}, "cut_tofu")
        forces[scale] = force = run.force()
        axes.plot(run.time, force[:, 2], label=f"up, inertia × {scale}")
        axes.plot(run.time, force[:, 1], ":", label=f"sideways, inertia × {scale}")
        yield under(
            f"inertia × {scale}: the most side force, over the peak", abs(force[:, 1]).max() / force[:, 2].max(), 0.05
        )
        if scale > 1:
            yield near("  the peak, against × 1 (N)", force[:, 2].max(), forces[1][:, 2].max(), 0.03)
