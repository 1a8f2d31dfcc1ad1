"""Granular, viscoplastic and plastic flow."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.studies.validation.study import SAMPLE, Check, NoDataError, Study, near, under

MEASURED_TOE = 0.44  # m from the wall
MATERIAL = f"{SAMPLE}.material"


def _slab(cell_size: float, length: float, height: float) -> dict[str, Any]:
    return {"scene.cell_size": cell_size, f"{SAMPLE}.shape.box": [length, cell_size, height]}


def column_collapse(study: Study) -> Iterator[Check]:
    """A 2D column with a friction angle of 19.8° runs out as far as the measured one, on any grid, and stops."""
    axes = study.plot("distance from the wall (m)", "height (m)")
    axes.set_aspect("equal")
    toes = []
    for cell_size in (0.01, 0.005, 0.0025) if study.full else (0.01, 0.005):
        run, grid = study.run(_slab(cell_size, 0.2, 0.1), "column"), f"{1000 * cell_size:g} mm grid"
        scene = run.scene
        x, _, z = scene.positions[0].T
        axes.plot(x, z, ".", markersize=300 * cell_size, label=grid)
        toes.append(x.max() + scene.config.spacing / 2)
        yield near(f"{grid}: the toe (m)", toes[-1], MEASURED_TOE, 0.1)
        yield under(
            f"{grid}: the fastest grain at the end (m/s)", np.linalg.norm(scene.velocities[0], axis=1).max(), 0.02
        )
        # Each column of cells is as high as its top particle.
        tops = np.zeros(int(x.max() / cell_size) + 1)
        np.maximum.at(tops, (x / cell_size).astype(int), z + scene.config.spacing / 2)
        yield near(f"{grid}: the area under the surface (m²)", tops.sum() * cell_size, 0.2 * 0.1, 0.05)
    if study.full:
        yield under("the toe's second change over its first", abs((toes[2] - toes[1]) / (toes[1] - toes[0])), 1)
    with suppress(NoDataError):
        axes.plot(
            *np.loadtxt(study.data("granular/column_collapse_surface.csv"), delimiter=",").T, "k", label="measured"
        )


def punch(study: Study) -> Iterator[Check]:
    """A smooth flat punch meets Prandtl's load, (2 + π) × the yield stress in shear × its area, and no more."""
    axes = study.plot("time (s)", "force over Prandtl's load")
    axes.axhline(1, color="k")
    beds: dict[str, dict[str, Any]] = {"5 mm grid": {}}
    if study.full:
        # Prandtl's punch is on the surface, and this grid feels its sides once they are 2 mm in.
        beds["2.5 mm grid, to 1.9 mm"] = _slab(0.0025, 0.16, 0.05) | {"duration": 0.46}
        beds["moved a quarter cell"] = {f"{SAMPLE}.position": [0.00125, 0]}
        beds["moved half a cell"] = {f"{SAMPLE}.position": [0.0025, 0]}
        beds |= {f"Poisson's ratio {ratio}": {f"{MATERIAL}.poisson_ratio": ratio} for ratio in (0.3, 0.49)}
        beds["viscoplastic"] = {
            f"{MATERIAL}.{key}": value for key, value in dict(law="viscoplastic", consistency=0, power=1).items()
        }
    for name, keys in beds.items():
        run = study.run(keys, "flat_punch")
        exact = (2 + np.pi) * 2000 / np.sqrt(3) * 0.02 * run.scene.config.cell_size
        force = run.force("punch")[:, 2]
        axes.plot(run.time, force / exact, label=name)
        earlier, last = force[-10:].reshape(2, 5).mean(axis=1)  # 0.1 s each
        yield near(f"{name}: the load (N)", last, exact, 0.1)
        yield under(f"{name}: its rise over 0.4 mm (%)", 100 * (last / earlier - 1), 3)


class _Layer:
    """The middle of the incline's layer, cell by cell from the base up, once its flow is steady."""

    def __init__(self, study: Study, keys: dict[str, Any]) -> None:
        config = study.load(keys, "incline")
        scene = Scene(config.scene, device=study.device)
        start, steps = scene.positions[0], round(config.duration / config.scene.rigid_step / 2)
        self._middle = np.abs(start[:, 0]) < 0.02
        self._cells = (start[self._middle, 2] / config.scene.cell_size).astype(int)
        scene.step(steps)
        travel = []
        for _ in range(steps):
            scene.step()
            travel.append(self._means(scene.positions[0, :, 0]))
        scene.raise_on_fault()

        material, heights = config.scene.materials[0], self._means(scene.positions[0, :, 2])
        depths = scene.bodies[0].bounds[1, 2] - self._means(start[:, 2])
        self.stress = material.value("density") * config.scene.gravity[0] * depths  # Pa: the weight above, downhill
        self.speed = np.polyfit(np.arange(steps) * config.scene.rigid_step, travel, 1)[0]  # through any ringing
        self._stress_gradient = (self.stress[0] - self.stress[-1]) / (heights[-1] - heights[0])
        self.yield_shear = material.value("yield_stress") / np.sqrt(3)
        self.consistency, self.power = material.value("consistency"), material.value("power")
        rates = scene.state.affine.numpy()[0, :, 0, 2]
        self.rate, self.stress_on_curve = self._means(rates), self._means(self.curve(rates))

    def _means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells, values[self._middle]) / np.bincount(self._cells)

    def curve(self, rate: np.ndarray) -> np.ndarray:
        return self.yield_shear + self.consistency * np.abs(rate) ** self.power

    def exact_lag(self, cell: int) -> float:
        """m/s by which a cell trails the plug on top: the flow curve's rate, integrated over the depth."""
        excess, exponent = self.stress[cell] - self.yield_shear, 1 / self.power
        return float(excess * (excess / self.consistency) ** exponent / (1 + exponent) / self._stress_gradient)


def flow_curve(study: Study) -> Iterator[Check]:
    """A layer on a slope is in simple shear under a known stress. It follows its flow curve, or holds still."""
    axes = study.plot("shear rate (1/s)", "shear stress (Pa)")
    cell_size = 0.00125 if study.full else 0.0025
    fluids: dict[str, dict[str, Any]] = {
        "power 0.5": {},
        "power 1": {f"{MATERIAL}.power": 1, f"{MATERIAL}.consistency": 20},
        "power 1.5, inertia × 2": {f"{MATERIAL}.power": 1.5, f"{MATERIAL}.consistency": 20, "scene.mass_scale": 2},
    }
    for name, keys in fluids.items():
        layer = _Layer(study, _slab(cell_size, 0.32, 0.02) | keys)
        # The clamp spreads its reaction over the first cell, so the stress there is not known.
        flowing = np.flatnonzero(layer.stress > layer.yield_shear)[1:]
        rates = np.linspace(0, layer.rate[flowing].max(), 200)
        (line,) = axes.plot(rates, layer.curve(rates), label=f"{name}: the flow curve")
        axes.plot(layer.rate[flowing], layer.stress[flowing], "o", color=line.get_color(), label="the layer's cells")
        error = np.abs(layer.stress_on_curve[flowing] / layer.stress[flowing] - 1).max()
        yield under(f"{name}: worst relative error of stress", error, 0.05)
        lag = layer.speed[-1] - layer.speed[1]
        yield near(f"{name}: plug past second cell (mm/s)", 1000 * lag, 1000 * layer.exact_lag(1), 0.1)

    base_stress = 2 * layer.stress[0] - layer.stress[:2].mean()
    # The sudden weight makes it ring past its yield stress at first.
    keys = {f"{MATERIAL}.yield_stress": np.sqrt(3) * base_stress / 0.8, "duration": 0.6}
    held = _Layer(study, _slab(cell_size, 0.16, 0.02) | keys)
    yield under("at 80% of the yield stress: creep (mm/s)", 1000 * np.abs(held.speed).max(), 0.02)
