"""What a validation case works with: rigs to run, a plot, and checks."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stc_mpm_sim.core.catalog import DATA, shipped_tasks
from stc_mpm_sim.core.errors import SimulationError
from stc_mpm_sim.core.files import drafting
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task
from stc_mpm_sim.managers.config import TaskConfig
from stc_mpm_sim.recording.episode import Episode, run_episode
from stc_mpm_sim.scene.scene import Scene

_COLUMNS = "| {:16} | {:58} | {:>9} | {:>9} | {:9} | {:7} |"
TABLE_HEAD = _COLUMNS.format("case", "check", "result", "reference", "tolerance", "") + "\n"
TABLE_HEAD += _COLUMNS.format(*("-" * width for width in (16, 58, 9, 9, 9, 7)))

SAMPLE, KNIFE = "scene.bodies.sample", "scene.tools.knife"
RAZOR = {f"{KNIFE}.shape.blade.thickness": 1e-4, f"{KNIFE}.friction": 0}
WEIGHTLESS = {"scene.gravity": [0, 0, 0], "scene.table": None, f"{SAMPLE}.fixed_below": None}


@dataclass(frozen=True)
class Check:
    """A result, judged against its reference."""

    name: str
    result: float
    reference: float
    tolerance: str
    passed: bool
    bound: float | None = None  # of a known miss: the greatest size that it may have

    @property
    def size(self) -> float:
        """The share of the reference by which the result is above it."""
        return self.result / self.reference - 1

    @property
    def is_known_miss(self) -> bool:
        return not self.passed and self.bound is not None and 0 <= self.size / self.bound <= 1

    @property
    def missed(self) -> bool:
        return not (self.passed or self.is_known_miss)

    @property
    def verdict(self) -> str:
        if self.bound is None:
            return "ok" if self.passed else "MISS"
        if self.passed:
            return "ok, though listed as a known miss"
        return f"{'MISS' if self.missed else 'known miss'}: {self.size:+.1%} (bound {self.bound:+.0%})"

    def row(self, case: str) -> str:
        numbers = (f"{value:.4g}" for value in (self.result, self.reference))
        return _COLUMNS.format(case, self.name, *numbers, self.tolerance, self.verdict)


def _check(name: str, result: float, reference: float, tolerance: str, passed: bool) -> Check:
    return Check(name, float(result), float(reference), tolerance, bool(passed))


def near(name: str, result: float, reference: float, share: float) -> Check:
    return _check(name, result, reference, f"±{100 * share:g}%", abs(result - reference) <= share * abs(reference))


def within(name: str, result: float, reference: float, margin: float) -> Check:
    return _check(name, result, reference, f"±{margin:.2g}", abs(result - reference) <= margin)


def equal(name: str, result: int, reference: int) -> Check:
    return _check(name, result, reference, "exact", result == reference)


def under(name: str, result: float, limit: float) -> Check:
    return _check(name, result, limit, "under", result < limit)


def at_most(name: str, result: float, limit: float) -> Check:
    return _check(name, result, limit, "at most", result <= limit)


def over(name: str, result: float, limit: float) -> Check:
    return _check(name, result, limit, "over", result > limit)


def known_miss(check: Check, bound: float | None) -> Check:
    """Let a check miss by up to a signed share of its reference. With no bound it must pass."""
    return replace(check, bound=bound)


@dataclass
class Report:
    """A case's checks, and why it did not reach its end, if it did not."""

    checks: list[Check] = field(default_factory=list)
    skipped: str = ""
    stopped: str = ""

    @property
    def misses(self) -> int:
        return sum(check.missed for check in self.checks) + bool(self.stopped)

    def rows(self, case: str) -> Iterator[str]:
        yield from (check.row(case) for check in self.checks)
        for reason, verdict in ((self.skipped, "skipped"), (self.stopped, "MISS")):
            if reason:
                yield _COLUMNS.format(case, reason, "", "", "", verdict)


class NoDataError(Exception):
    """A case needs outside data that is not at hand."""


def path(*waypoints: Sequence[Any]) -> list[dict[str, Any]]:
    """From (time, position) or (time, position, orientation)."""
    names = ("time", "position", "orientation")
    return [{name: np.asarray(v, float).tolist() for name, v in zip(names, point, strict=False)} for point in waypoints]


@dataclass
class Run:
    scene: Scene
    episode: Episode

    @property
    def time(self) -> np.ndarray:
        return np.array(self.episode.times)

    def position(self, tool: str = "knife") -> np.ndarray:
        return np.array(self.episode.rows[tool])[:, :3]

    def force(self, tool: str = "knife") -> np.ndarray:
        return np.array(self.episode.rows[tool])[:, 3:6]

    def between(self, start: float, end: float) -> np.ndarray:
        """A mask of the periods within these times."""
        return (self.time > start + 1e-6) & (self.time < end + 1e-6)


@dataclass
class Study:
    full: bool = False
    device: str | None = None
    threads: int = 1
    figure: Figure = field(default_factory=lambda: Figure(figsize=(8, 5), layout="constrained"))
    more_figures: dict[str, Figure] = field(default_factory=dict)  # by the suffix of their files

    def load(self, keys: dict[str, Any], rig: str = "strip") -> TaskConfig:
        """A shipped task, or a file of tasks/rigs, with these overrides."""
        file = shipped_tasks().get(rig, DATA / "tasks" / "rigs" / f"{rig}.yaml")
        return load_task(file, [f"{key}={json.dumps(value)}" for key, value in keys.items()])

    def task(self, keys: dict[str, Any], rig: str = "strip") -> Task:
        return Task(self.load(keys, rig), device=self.device, threads=self.threads)

    def run(self, keys: dict[str, Any], rig: str = "strip", *, records: bool = False) -> Run:
        task = self.task(keys, rig)
        episode = run_episode(task, records=records)
        task.scene.raise_on_fault()
        return Run(task.scene, episode)

    def plot(self, xlabel: str, ylabel: str) -> Axes:
        axes = self.figure.subplots()
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.grid(alpha=0.3)
        return axes

    def another_figure(self, suffix: str) -> Figure:
        return self.more_figures.setdefault(suffix, Figure(layout="constrained"))

    def data(self, name: str) -> Path:
        file = Path(os.environ.get("STC_MPM_DATA", ""), name)
        if not file.is_file():
            raise NoDataError(f"needs {name} in STC_MPM_DATA")
        return file.resolve()


Case = Callable[[Study], Iterator[Check]]


def run_case(case: Case, plot: Path, *, full: bool = False, device: str | None = None, threads: int = 1) -> Report:
    """A run that diverges is a miss."""
    study, report = Study(full, device, threads), Report()
    try:
        for check in case(study):
            report.checks.append(check)
    except NoDataError as error:
        report.skipped = str(error)
    except SimulationError as error:
        report.stopped = str(error)
    figures = {f"{plot.stem}_{suffix}": figure for suffix, figure in study.more_figures.items()}
    for name, figure in ({plot.stem: study.figure} | figures).items():
        for axes in figure.axes:
            if axes.get_legend_handles_labels()[0]:
                axes.legend(fontsize="small")
        if figure.axes:
            figure.suptitle(name)
            with drafting(plot.with_stem(name)) as draft:
                figure.savefig(draft, dpi=110)
    return report
