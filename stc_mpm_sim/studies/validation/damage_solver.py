"""The phase field's solver alone, under prescribed driving fields: its speed, and the error of solving on a patch.

Lengths are in units of ℓ from the grid's centre. Edges lie along y, and tools come down z. There is no damping,
which would shorten the field's reach and so flatter a patch.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy import ndimage

from stc_mpm_sim.core.device import capture, find_device
from stc_mpm_sim.fracture.phase_field.patch_solver import TOLERANCE, PatchSolver, Voxels
from stc_mpm_sim.studies.validation.study import Check, Study, at_most, known_miss, near, over, under

LENGTH = 0.01  # ℓ, m
MARGIN = 5.0  # how far the default patch reaches, in ℓ
CRACKED = 0.5  # the damage that bounds a crack

# The MG-CD-MPM paper's Table 2, on an RTX 4090: milliseconds and iterations, in the order of SOLVERS.
SOLVERS = {"full Jacobi": "jacobi", "local Jacobi": "jacobi", "two-level": "two_level", "multigrid": "multigrid"}
TABLE_2 = {
    192: ((139.38, 149), (40.15, 144), (54.45, 11), (35.80, 4)),
    256: ((694.36, 199), (53.90, 195), (73.96, 15), (35.98, 4)),
    320: ((1741.15, 249), (115.57, 246), (105.61, 19), (38.60, 4)),
}
# The paper's errors on a patch, in %, by its half-width. It does not give its default's, which is taken as ours.
PAPER_PATCH_ERRORS = {3.75: 1.61, MARGIN: 0.65, 7.5: 0.074}
PATCH_ERROR = PAPER_PATCH_ERRORS[MARGIN]
PATCH_MISSES = {3.75: 1.15, MARGIN: 0.37}  # the bounds on how far ours are over those
TABLE_5 = 0.235, 1.285  # %: the paper's greatest errors of the field and of the fracture energy
ITERATIONS = 5  # that multigrid may take from no damage, which is one more than in Table 2

# Stiffness (Pa) and strength over stiffness are the paper's jelly, tofu and brittle. Toughness (J/m²) is a guess.
MATERIALS = {"soft": (6e4, 0.2, 10.0), "medium": (2e5, 0.15, 20.0), "brittle": (1e6, 0.015, 3.0)}
TOOLS = {"thin": (0.0, 0.0), "thick": (0.5, 0.5), "wedge": (0.0, 1.0)}  # half-thickness at the edge and at the spine
STRAINED_REACH = 2 / 3  # of a tool's strain, beyond its surface


@dataclass
class Solution:
    damage: np.ndarray
    patch: tuple[slice, ...]
    iterations: int
    seconds: float


@dataclass
class Cube:
    """A grid full of one material."""

    study: Study
    cells: int
    cells_per_length: float

    def coordinates(self) -> list[np.ndarray]:
        centres = (np.arange(self.cells, dtype=np.float32) + 0.5 - self.cells / 2) / self.cells_per_length
        return list(np.meshgrid(centres, centres, centres, indexing="ij", sparse=True))

    def patch(self, half_sides: np.ndarray) -> tuple[slice, ...]:
        """The voxels that a centred box touches."""
        halves = np.minimum(np.ceil(half_sides * self.cells_per_length - 1e-6), self.cells // 2).astype(int)
        return tuple(slice(self.cells // 2 - half, self.cells // 2 + half) for half in halves)

    def solve(
        self, history: np.ndarray, toughness: float, method: str, half_sides: np.ndarray | None = None, repeats: int = 1
    ) -> Solution:
        """From no damage, on a centred patch or else everywhere. The time is the least of the repeats'."""
        patch = self.patch(np.full(3, np.inf) if half_sides is None else half_sides)
        with wp.ScopedDevice(find_device(self.study.device)) as device:
            voxels = Voxels()
            voxels.history = wp.array(history[None], dtype=float)
            voxels.damage, voxels.fill, voxels.toughness = (wp.full_like(voxels.history, v) for v in (0, 1, toughness))
            nx, ny, nz = (part.stop - part.start for part in patch)
            size = LENGTH / self.cells_per_length
            solver = PatchSolver(voxels, shape=(nx, ny, nz), cell_size=(size, size, size), length=LENGTH, method=method)
            solver.corner.fill_(wp.vec3i(*(part.start for part in patch)))
            solver.due.fill_(True)
            graph, times = capture(solver.solve), []
            clock = time.perf_counter if device.is_cuda else time.process_time
            for _ in range(repeats):
                voxels.damage.zero_()
                wp.synchronize_device()
                start = clock()
                wp.capture_launch(graph)
                wp.synchronize_device()
                times.append(clock() - start)
        return Solution(voxels.damage.numpy()[0].copy(), patch, int(solver.iterations.numpy()[0]), min(times))

    def residual(self, solution: Solution, history: np.ndarray, toughness: float) -> float:
        """|b − A d|/|b| of the stored damage, in float64."""
        damage, load = solution.damage[solution.patch].astype(float), 2 * history[solution.patch].astype(float)
        curvature = self.cells_per_length**2 * ndimage.laplace(damage, mode="nearest")
        residual = load * (1 - damage) - toughness / LENGTH * (damage - curvature)
        return float(np.linalg.norm(residual) / np.linalg.norm(load))

    def fracture_energy(self, damage: np.ndarray) -> float:
        """∫ d² + ℓ²|∇d|², up to a factor."""
        slopes = sum(np.square(np.diff(damage, axis=axis)).sum(dtype=float) for axis in range(3))
        return float(np.square(damage).sum(dtype=float) + self.cells_per_length**2 * slopes)


def _field_error(local: Solution, full: Solution) -> float:
    """Relative L2 over the whole grid, in %."""
    return float(
        100 * np.sqrt(np.square(local.damage - full.damage).sum(dtype=float) / np.square(full.damage).sum(dtype=float))
    )


def _edge(cube: Cube, toughness: float) -> tuple[np.ndarray, np.ndarray]:
    """H within ℓ/2 of a line a third as long as the grid, up to 100 Gc/ℓ; and the half-sides of that line."""
    x, y, z = cube.coordinates()
    half_length = cube.cells / cube.cells_per_length / 6
    distance = np.sqrt(x**2 + z**2 + np.maximum(np.abs(y) - half_length, 0) ** 2)
    return 100 * toughness / LENGTH * np.maximum(1 - 2 * distance, 0) ** 2, np.array([0, half_length, 0])


def solver_speed(study: Study) -> Iterator[Check]:
    """Four solvers on one system, as in the MG-CD-MPM paper's Table 2. ℓ is a 48th of the grid."""
    study.figure.set_size_inches(12, 5)
    panels = study.figure.subplots(1, 2)
    grids, toughness = [192, 256, 320][: 3 if study.full else 2], 20.0
    costs: dict[str, list[tuple[float, int]]] = {name: [] for name in SOLVERS}  # as in TABLE_2
    for cells in grids:
        cube = Cube(study, cells, cells / 48)
        history, line = _edge(cube, toughness)
        solutions = {}
        for name, method in SOLVERS.items():
            half_sides, repeats = (None, 2) if name == "full Jacobi" else (line + MARGIN, 5)
            solutions[name] = solution = cube.solve(history, toughness, method, half_sides, repeats)
            costs[name].append((1000 * solution.seconds, solution.iterations))
        full, local, row = solutions["full Jacobi"], solutions["multigrid"], f"{cells}³, multigrid"
        (paper_full_time, _), *_, (paper_time, paper_iterations) = TABLE_2[cells]
        yield known_miss(at_most(f"{row}: iterations to 1e-5", local.iterations, paper_iterations), 0.25)
        yield under(f"{row}: residual, in float64", cube.residual(local, history, toughness), TOLERANCE)
        yield known_miss(under(f"{row}: field error (%)", _field_error(local, full), PATCH_ERROR), PATCH_MISSES[MARGIN])
        yield over(f"{row}: speed over full Jacobi", full.seconds / local.seconds, paper_full_time / paper_time)
    for column, (axes, label) in enumerate(zip(panels, ("time for one solve (ms)", "iterations"), strict=True)):
        for index, (name, ours) in enumerate(costs.items()):
            axes.semilogy(grids, np.array(ours)[:, column], f"C{index}o-", label=name)
            axes.semilogy(grids, [TABLE_2[cells][index][column] for cells in grids], f"C{index}s:")
        axes.set(xlabel="cells along the grid", ylabel=label, xticks=grids, title="dotted: the paper's, on a GPU")


def patch_size(study: Study) -> Iterator[Check]:
    """The field on a patch approaches the whole grid's as the patch reaches further from the edge."""
    axes = study.plot("the patch's half-width (ℓ)", "error against the whole grid (%)")
    cube, toughness = Cube(study, 192 if study.full else 96, 4), 20.0
    history, line = _edge(cube, toughness)
    full = cube.solve(history, toughness, "jacobi")
    margins, errors = (2.5, 3.75, MARGIN, 6.25, 7.5), []
    for margin in margins:
        local = cube.solve(history, toughness, "multigrid", line + margin)
        errors.append(_field_error(local, full))
        if margin in PAPER_PATCH_ERRORS:
            check = under(f"half-width {margin:g} ℓ: field error (%)", errors[-1], PAPER_PATCH_ERRORS[margin])
            yield known_miss(check, PATCH_MISSES.get(margin))
        if margin == MARGIN:
            yield at_most("default patch: iterations to 1e-5", local.iterations, ITERATIONS)
            yield under("default patch: residual, in float64", cube.residual(local, history, toughness), TOLERANCE)
    yield near("the error's e-foldings per ℓ of half-width", -np.polyfit(margins, np.log(errors), 1)[0], 1, 0.1)
    everywhere = cube.solve(history, toughness, "multigrid")
    yield under("multigrid on the whole grid: field error (%)", _field_error(everywhere, full), 0.01)
    axes.semilogy(margins, errors, "o-", label="multigrid on the patch")
    axes.semilogy(margins, errors[0] * np.exp(margins[0] - np.array(margins)), ":", label="∝ exp(−half-width/ℓ)")
    axes.semilogy(list(PAPER_PATCH_ERRORS), list(PAPER_PATCH_ERRORS.values()), "s", label="the paper")


def _tool_strain(cube: Cube, at_edge: float, at_spine: float) -> tuple[np.ndarray, np.ndarray]:
    """A strain of 0.5 in a blade 6 ℓ long and 4 ℓ tall, which falls to 0 around it; and the blade's half-sides."""
    x, y, z = cube.coordinates()
    half_length, half_height = 3, 2
    half_thickness = np.interp(z, (-half_height, half_height), (at_edge, at_spine))
    gaps = (np.abs(x) - half_thickness, np.abs(y) - half_length, np.abs(z) - half_height)
    distance = np.sqrt(sum(np.maximum(gap, 0) ** 2 for gap in gaps))
    return 0.5 * np.maximum(1 - distance / STRAINED_REACH, 0), np.array([at_spine, half_length, half_height])


def _crack_distance(first: Solution, second: Solution) -> float:
    """The Hausdorff distance between two cracks, in cells. It is infinite if either is missing."""
    one, other = first.damage >= CRACKED, second.damage >= CRACKED
    if not (one.any() and other.any()):
        return np.inf
    (box,) = ndimage.find_objects((one | other).astype(int))
    pairs = ((one[box], other[box]), (other[box], one[box]))
    return max(float(ndimage.distance_transform_edt(~to)[start].max()) for start, to in pairs)


def crack_matrix(study: Study) -> Iterator[Check]:
    """Three tools in three materials, on a patch and on the whole grid, as in the MG-CD-MPM paper's Table 5.

    The patch reaches 5 ℓ beyond all that the tool strains.
    """
    cube = Cube(study, 156, 6) if study.full else Cube(study, 78, 3)
    panels = study.figure.subplots(3, 3, sharex=True, sharey=True)
    across, errors = cube.coordinates()[0].ravel(), []
    for row, (material, (stiffness, failure_strain, toughness)) in zip(panels, MATERIALS.items(), strict=True):
        for axes, (tool, thicknesses) in zip(row, TOOLS.items(), strict=True):
            strain, blade = _tool_strain(cube, *thicknesses)
            history = stiffness / 2 * np.maximum(strain**2 - failure_strain**2, 0)
            full = cube.solve(history, toughness, "jacobi")
            local = cube.solve(history, toughness, "multigrid", blade + STRAINED_REACH + MARGIN)
            name, field_error = f"{material}, {tool}", _field_error(local, full)
            energy_error = 100 * abs(cube.fracture_energy(local.damage) / cube.fracture_energy(full.damage) - 1)
            errors.append(field_error)
            yield under(f"{name}: fracture energy error (%)", energy_error, TABLE_5[1])
            yield at_most(f"{name}: distance between the cracks (cells)", _crack_distance(local, full), 1)
            yield at_most(f"{name}: iterations to 1e-5", local.iterations, ITERATIONS)
            sections = [solution.damage[:, cube.cells // 2].T for solution in (local, full)]
            image = axes.pcolormesh(across, across, sections[0], vmin=0, vmax=1, cmap="Blues")
            axes.contour(across, across, sections[1], [CRACKED], colors="red", linewidths=0.8)
            axes.set(title=f"{name}: {field_error:.2f}%", xlim=(-8, 8), ylim=(-5, 5), aspect="equal")
    study.figure.colorbar(image, ax=panels, label=f"damage on the patch; in red, {CRACKED} on the whole grid")
    study.figure.supxlabel("x (ℓ)")
    study.figure.supylabel("z (ℓ)")
    yield known_miss(under("the greatest field error of the nine (%)", max(errors), TABLE_5[0]), 0.9)
