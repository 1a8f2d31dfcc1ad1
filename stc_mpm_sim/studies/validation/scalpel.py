"""The STC-MPM paper's scalpel study. Its figures are from the paper's Section V and Table III."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from stc_mpm_sim.core.energy_names import SINKS
from stc_mpm_sim.recording.capture import Capture
from stc_mpm_sim.recording.episode import Episode, run_episode
from stc_mpm_sim.recording.sections import take_section
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.studies.validation.scalpel_figures import COMPARISON, SEQUENCE, Stills, draw_comparison, draw_sequence
from stc_mpm_sim.studies.validation.study import Check, Study, known_miss, near, over, under, within

DEEPEST = 0.6  # s
FIRST_DAMAGE, FIRST_REMOVAL = 0.2204, {10: 0.2964, 1: 0.9690}  # s, by rate limit
# By particles per cell and rate limit: the peak of Fz in N, its time in s, and U50 in mm at the deepest.
TABLE_III = {
    (8, 10): (0.02353, 0.3078, 0.06712),
    (8, 1): (0.05164, 0.5206, 0.30990),
    (27, 10): (0.02558, 0.3078, 0.10785),
    (27, 1): (0.07218, 0.5738, 0.33996),
}
SAMPLING = 0.0038  # s between the paper's samples
Bounds = Sequence[float | None]
# The bounds on our misses of that table, as shares of its figures; None where we meet it.
COARSE_MISSES = {10: (None, None, 0.56), 1: (0.38, 0.17, 0.76)}  # by rate limit, on the task's own grid
FINE_MISSES: dict[int, dict[int, Bounds]] = {
    8: {10: (-0.32, 0.16, 1.1), 1: (0.4, 0.24, 1.18)},
    27: {10: (-0.38, 0.16, 0.31), 1: (None, 0.12, 1.0)},
}
ONSET_MISSES = {8: (None, None), 27: (-0.05, -0.04)}  # likewise, of the first damage and removal on the paper's grid

# The paper gives only its cohort's size. These strips of the top all have it; by half-width and depth in m.
STRIPS = {"±0.23 mm": (7e-4 / 3, 4e-4 / 3), "±0.47 mm": (14e-4 / 3, 2e-4 / 3), "±0.93 mm": (28e-4 / 3, 1e-4 / 3)}
COHORT = "±0.93 mm"  # the task's
COHORT_REMOVED = 4110 / 6720  # at the deepest, at rate 10 and 27 particles per cell


@dataclass
class Outcome:
    episode: Episode
    stills: Stills
    first_damage: float
    first_removal: float
    strips: dict[str, tuple[float, float]]  # for each of STRIPS at the deepest: U50 in mm, and the share removed

    def __post_init__(self) -> None:
        force = np.array(self.episode.rows["scalpel"])[:, 5]
        self.peak, self.peak_time = force.max(), self.episode.times[force.argmax()]
        self.u50 = 1000 * self.at_deepest("u50_tissue")

    def at_deepest(self, record: str) -> float:
        return float(np.interp(DEEPEST, self.episode.times, self.episode.records[record]))


def _measure_strips(scene: Scene) -> dict[str, tuple[float, float]]:
    body, reach = scene.bodies[0], scene.config.spacing / 4
    travel, strips = np.linalg.norm(scene.positions[0] - body.points, axis=1), {}
    for name, (half_width, depth) in STRIPS.items():
        _, y, z = body.points.T
        members = (np.abs(y) < half_width + reach) & (z > body.bounds[1, 2] - depth - reach)
        strips[name] = 1000 * float(np.median(travel[members])), 1 - float(scene.active[0, members].mean())
    return strips


def _cut(study: Study, keys: dict[str, float], rate: int) -> tuple[Scene, Outcome]:
    keys = keys | {"scene.bodies.tissue.material.damage.rate_limit": rate}
    task = study.task(keys, "scalpel")
    scene, capture = task.scene, Capture(task.scene, "scalpel")
    stills, strips = Stills(capture.stage), {}

    def keep_stills(now: float) -> None:
        for time in {*SEQUENCE.values(), *COMPARISON.values()} - stills.sections.keys():
            if now > time - task.config.control_period / 4:
                stills.frames[time] = capture.frame()
                stills.sections[time] = take_section(scene, azimuth=0, thickness=scene.config.cell_size)
                if time == DEEPEST:
                    strips.update(_measure_strips(scene))

    episode = run_episode(task, keep_stills)
    scene.raise_on_fault()
    return scene, Outcome(episode, stills, scene.first_damage_time[0], scene.first_removal_time[0], strips)


def _compare(study: Study, keys: dict[str, float], figure: str) -> tuple[Scene, dict[int, Outcome]]:
    """With the scene at rate 10."""
    slow = _cut(study, keys, 1)[1]
    scene, fast = _cut(study, keys, 10)
    runs = {10.0: (fast.episode, fast.stills), 1.0: (slow.episode, slow.stills)}
    draw_comparison(study.another_figure(figure), scene, runs)
    return scene, {10: fast, 1: slow}


def _table_rows(
    per_cell: int, outcomes: dict[int, Outcome], misses: Mapping[int, Bounds], onset_misses: Bounds = (None, None)
) -> Iterator[Check]:
    # The paper's own two samplings differ by 9% in their nearest peaks.
    for rate in (10, 1):
        ours, row = outcomes[rate], f"{per_cell} per cell, rate {rate}"
        peak, peak_time, u50 = TABLE_III[per_cell, rate]
        checks = (
            near(f"{row}: peak Fz, N", ours.peak, peak, 0.1),
            within(f"{row}: its time, s", ours.peak_time, peak_time, 0.02),
            near(f"{row}: U50 at {DEEPEST} s, mm", ours.u50, u50, 0.1),
        )
        yield from map(known_miss, checks, misses[rate])
    fast, slow = outcomes[10], outcomes[1]
    onsets = (
        within(f"{per_cell} per cell, rate 10: first damage, s", fast.first_damage, FIRST_DAMAGE, SAMPLING),
        within(f"{per_cell} per cell, rate 10: first removal, s", fast.first_removal, FIRST_REMOVAL[10], SAMPLING),
    )
    yield from map(known_miss, onsets, onset_misses)
    yield within("rate 1 leaves the onset unchanged, s", slow.first_damage, fast.first_damage, 1e-3)
    yield over("rate 1 peaks later, s", slow.peak_time, fast.peak_time)
    yield over("rate 1 moves the cohort further, mm", slow.u50, fast.u50)


def _energy_rows(outcome: Outcome, bound: float | None = None) -> Iterator[Check]:
    accounted = sum(map(outcome.at_deepest, SINKS)) / outcome.at_deepest("tool_work")
    yield known_miss(near(f"rate 10 at {DEEPEST} s: energy accounted for / tool work", accounted, 1, 0.05), bound)
    yield under("  none is created", accounted, 1)


def _draw_cohorts(figure: Figure, outcomes: dict[int, Outcome]) -> None:
    figure.set_size_inches(12, 4)
    columns = (("U50 at rate 10 (mm)", 10, 0), ("U50 at rate 1 (mm)", 1, 0), ("share removed at rate 10", 10, 1))
    papers = TABLE_III[27, 10][2], TABLE_III[27, 1][2], COHORT_REMOVED
    for axes, (label, rate, column), paper in zip(figure.subplots(1, 3), columns, papers, strict=True):
        axes.bar_label(axes.bar(list(STRIPS), [outcomes[rate].strips[name][column] for name in STRIPS]), fmt="%.3f")
        axes.axhline(paper, color="k", ls=":", label="the paper")
        axes.set(xlabel="the strip's half-width", ylabel=label)


def scalpel(study: Study) -> Iterator[Check]:
    """On the task's own grid, which is twice as coarse as the paper's, with 8 particles per cell."""
    scene, outcomes = _compare(study, {}, "rates")
    draw_sequence(study.another_figure("sequence"), scene, outcomes[10].episode, outcomes[10].stills)
    yield from _table_rows(8, outcomes, COARSE_MISSES)
    yield near("rate 1: first removal, s", outcomes[1].first_removal, FIRST_REMOVAL[1], 0.01)
    yield from _energy_rows(outcomes[10], -0.11)


def scalpel_table(study: Study) -> Iterator[Check]:
    """All four rows of Table III on the paper's grid, to just past the deepest point; and other cohorts."""
    for per_cell in (8, 27):
        keys = {"scene.cell_size": 1e-4, "scene.particles_per_cell": per_cell, "duration": 0.64}
        outcomes = _compare(study, keys, f"{per_cell}_per_cell")[1]
        yield from _table_rows(per_cell, outcomes, FINE_MISSES[per_cell], ONSET_MISSES[per_cell])
    _draw_cohorts(study.another_figure("cohorts"), outcomes)
    removed = outcomes[10].strips[COHORT][1]
    yield known_miss(near("27 per cell, rate 10: share of the cohort removed", removed, COHORT_REMOVED, 0.1), -0.85)
    yield from _energy_rows(outcomes[10])
