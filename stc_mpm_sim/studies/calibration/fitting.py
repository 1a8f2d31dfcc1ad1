"""Least squares over batches of worlds: each batch is one trial and its finite differences."""

import copy
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize

from stc_mpm_sim.core.errors import InputError, SimulationError
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import with_presets_written_out
from stc_mpm_sim.managers.config import TaskConfig
from stc_mpm_sim.scene.variants import leaves, require_variable, set_leaf
from stc_mpm_sim.studies.calibration.curve_files import Curve
from stc_mpm_sim.studies.calibration.determinacy import undetermined
from stc_mpm_sim.studies.calibration.onset import onset_time, tare

MAX_KEYS = 8
MAX_BATCHES = 15
# Keys are fitted as logarithms of their ratio to the task's value.
DIFFERENCE_STEP = 0.05  # well above the solver's own ripple
SEARCH_RANGE = np.log(30)
SIZE_RANGE = np.log(3)


@dataclass
class Fit:
    config: TaskConfig  # with the fitted values
    start: dict[str, float]
    values: dict[str, float]
    time: np.ndarray  # s since onset
    measured: np.ndarray  # N
    initial: np.ndarray
    fitted: np.ndarray
    peak: float
    cautions: list[str]
    batches: int

    @property
    def error(self) -> float:
        """The mean absolute error, as a share of the measured peak."""
        return float(np.abs(self.fitted - self.measured).mean() / self.peak)


def calibrate(
    config: TaskConfig,
    curve: Curve,
    keys: Sequence[str],
    *,
    tool: str | None = None,
    threads: int = 1,
    device: str | None = None,
    on_batch: Callable[[float, dict[str, float]], None] = lambda error, values: None,
) -> Fit:
    """Fit the world z force on `tool`, by default the first. `on_batch` is told each trial's error and values."""
    config = with_presets_written_out(config)
    start = _starting_values(config, keys)
    tool = tool or next(iter(config.scene.measured), "")
    if tool not in config.scene.measured:
        raise InputError(f"the task has no tool {tool!r} to take the force from")
    curve, peak = tare(curve)
    onset = onset_time(curve, peak)
    if onset is None:
        raise InputError("the force curve has no onset; it must start before the tool touches")

    sampling = float(np.median(np.diff(curve.time)))
    period = _sampling_period(config, sampling)

    def values_at(logs: np.ndarray) -> dict[str, float]:
        return {key: float(start[key] * ratio) for key, ratio in zip(start, np.exp(logs), strict=True)}

    def configured(logs: np.ndarray) -> TaskConfig:
        trial = copy.deepcopy(config)
        for key, value in values_at(logs).items():
            set_leaf(trial.scene, key, value)
        return trial

    @lru_cache(MAX_BATCHES)
    def batch(logs: tuple[float, ...]) -> list[Curve]:
        # Stepping down keeps every world inside the upper bounds, which are the physical ones.
        trials = np.array(logs) - np.vstack([np.zeros(len(logs)), DIFFERENCE_STEP * np.eye(len(logs))])
        return [
            _from_onset(run, peak) for run in _simulate([configured(x) for x in trials], period, tool, threads, device)
        ]

    first = batch((0.0,) * len(start))[0]
    time, measured, cautions = _overlap(Curve(curve.time - onset, curve.force), first, period)

    # Sampling blurs both onsets, so each trial may shift by that much. The first period is a blur, and is not fitted.
    blur = max(period, sampling)
    sharp = time > period

    def forces(logs: np.ndarray) -> np.ndarray:
        return np.array([_best_shifted(run, time, measured, sharp, blur) for run in batch(tuple(logs))])

    def residuals(logs: np.ndarray) -> np.ndarray:
        try:
            misfit = (forces(logs)[0] - measured) / peak
        except (SimulationError, InputError):  # the optimiser then takes a shorter step
            return np.full(sharp.sum(), np.inf)
        on_batch(float(np.abs(misfit).mean()), values_at(logs))
        return misfit[sharp]

    def jacobian(logs: np.ndarray) -> np.ndarray:
        return (forces(logs)[0] - forces(logs)[1:]).T[sharp] / (DIFFERENCE_STEP * peak)

    bounds = np.array([_bounds(key, value) for key, value in start.items()]).T
    # Offset by one, so that the optimiser's first step and its tolerance have a scale to go by.
    found = optimize.least_squares(
        lambda x: residuals(x - 1),
        np.ones(len(start)),
        lambda x: jacobian(x - 1),
        bounds + 1,
        x_scale=1.0,
        xtol=2e-3,
        ftol=5e-3,
        max_nfev=MAX_BATCHES,
    )
    logs = found.x - 1
    cautions += undetermined(list(start), found.jac, found.fun, measured[sharp] / peak)
    at_limit = np.abs(bounds - logs).min(axis=0) < 0.02
    cautions += [f"{key} ended at the limit of its search" for key in np.array(list(start))[at_limit]]
    if found.status == 0:
        cautions.append(f"the fit was still moving after {MAX_BATCHES} batches; calibrate again from its task.yaml")
    values = values_at(logs)
    initial = np.interp(time, first.time, first.force)
    return Fit(configured(logs), start, values, time, measured, initial, forces(logs)[0], peak, cautions, found.nfev)


def _starting_values(config: TaskConfig, keys: Sequence[str]) -> dict[str, float]:
    """A key may be shortened to its last words while only one key of the task ends in them."""
    if not 1 <= len(keys) <= MAX_KEYS:
        raise InputError(f"give from 1 to {MAX_KEYS} keys to fit, each with --fit")
    numbers = {key: value for key, value in leaves(config.scene) if isinstance(value, float)}
    start = {}
    for given in keys:
        ending = "." + re.sub(r"\[(\d+)\]", r".\1", given)
        matches = [key for key in numbers if f".{key}".endswith(ending)]
        if len(matches) != 1:
            choices = f"; it could be {' or '.join(matches)}" if matches else ""
            raise InputError(f"--fit {given} must name one number of the task's scene{choices}")
        require_variable(key := matches[0])
        if numbers[key] <= 0:
            raise InputError(f"{key} is {numbers[key]:g}; give it a starting value above zero to fit it")
        start[key] = numbers[key]
    return start


def _sampling_period(config: TaskConfig, measured: float) -> float:
    """As fine as the measurement, unless a policy acts once per period."""
    step = config.scene.rigid_step
    return (
        config.control_period if config.actions else min(config.control_period, step * max(1, round(measured / step)))
    )


def _bounds(key: str, start: float) -> tuple[float, float]:
    span = SIZE_RANGE if ".shape." in key else SEARCH_RANGE
    ceiling = {"poisson_ratio": 0.49, "friction": 2.0}.get(key.rpartition(".")[2], np.inf)
    return -span, float(np.clip(np.log(ceiling / start), 1e-3, span))


def _simulate(trials: list[TaskConfig], period: float, tool: str, threads: int, device: str | None) -> list[Curve]:
    """All trials share the first one's particles."""
    reference = copy.deepcopy(trials[0])
    reference.control_period = period
    reference.events = {}  # one specimen, where the task file puts it
    task = Task(reference, worlds=[trial.scene for trial in trials], device=device, threads=threads)
    times, forces = [], []
    ended = False
    while not ended:
        step = task.step(task.policy_action())
        task.scene.raise_on_fault()
        times.append(task.scene.time[0])
        forces.append(task.context.wrenches[tool][:, 2])
        ended = bool((step.terminated | step.truncated).all())
    middles = np.array(times) - np.diff(times, prepend=0) / 2
    return [Curve(np.r_[0, middles], np.r_[0, force]) for force in np.array(forces).T]


def _from_onset(run: Curve, peak: float) -> Curve:
    """A trial too weak to reach the measured onset level is aligned on its own peak."""
    onset = onset_time(run, peak) or onset_time(run, run.force.max())
    if onset is None:
        raise InputError("the task's tool never presses down on the material, so there is no force to fit")
    return Curve(run.time - onset, run.force)


def _best_shifted(run: Curve, time: np.ndarray, measured: np.ndarray, fitted: np.ndarray, limit: float) -> np.ndarray:
    candidates = np.interp(time + np.linspace(-limit, limit, 201)[:, None], run.time, run.force)
    return candidates[np.square(candidates - measured)[:, fitted].sum(axis=1).argmin()]


def _overlap(measured: Curve, simulated: Curve, period: float) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The measured curve after its onset, averaged over each period, for as long as the task lasts."""
    end = min(measured.time[-1], simulated.time[-1])
    kept = (measured.time >= 0) & (measured.time <= end)
    _, periods = np.unique(np.floor(measured.time[kept] / period + 1e-6), return_inverse=True)
    time, force = (
        np.bincount(periods, values[kept]) / np.bincount(periods) for values in (measured.time, measured.force)
    )
    spans = f"the curve runs {measured.time[-1]:.3g} s past its onset, and the task {simulated.time[-1]:.3g} s"
    if len(time) < 8 or end < 0.05 * measured.time[-1]:
        raise InputError(f"{spans}; check the curve's unit of time (--time-unit), and the task's duration")
    return time, force, [f"{spans}, so only that much was fitted"] if end < 0.9 * measured.time[-1] else []
