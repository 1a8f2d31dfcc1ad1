"""The STC-MPM paper's Figures 4 and 5, from our runs."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stc_mpm_sim.recording.episode import Episode
from stc_mpm_sim.recording.frames import Frame, Section, Stage
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.viz.fields import draw_energies, draw_section
from stc_mpm_sim.viz.plan_views import draw_frame

SEQUENCE = {"A": 0.2, "B": 0.333, "C": 0.6, "D": 1.05}  # s
COMPARISON = {"I": 0.267, "II": 0.4, "III": 0.6}
WITHDRAWAL = (0.8, 1.0)


@dataclass
class Stills:
    """By the time that each was asked for."""

    stage: Stage
    frames: dict[float, Frame] = field(default_factory=dict)
    sections: dict[float, Section] = field(default_factory=dict)


def draw_sequence(figure: Figure, scene: Scene, episode: Episode, stills: Stills) -> None:
    figure.set_size_inches(16, 13)
    panels = figure.subplots(4, 4, height_ratios=[1.3, 0.8, 0.8, 1])
    for column, (letter, time) in enumerate(SEQUENCE.items()):
        draw_frame(panels[0, column], stills.stage, stills.frames[time], 0.25, 0.45, tools=True)
        panels[0, column].set_title(f"{letter}: {stills.frames[time].time:.3f} s")
        for row, name in ((1, "strain"), (2, "damage")):
            dots = draw_section(panels[row, column], stills.sections[time], name, scene.config.spacing)
            _crop(panels[row, column], scene)
            if letter == "D":
                figure.colorbar(dots, ax=panels[row], label=name, shrink=0.8)
    force, counts, travel, energies = panels[3]
    force.plot(episode.times, _axial_force(episode))
    for name in ("damaged_particles", "inactive_particles"):
        counts.plot(episode.times, episode.records[name], label=name.replace("_", " "))
    travel.plot(episode.times, 1000 * np.array(episode.records["u50_tissue"]))
    for axes, label in ((force, "Fz (N)"), (counts, "particles"), (travel, "U50 (mm)")):
        _mark_history(axes, label, SEQUENCE)
    draw_energies(energies, episode.times, episode.records)


def draw_comparison(figure: Figure, scene: Scene, runs: dict[float, tuple[Episode, Stills]]) -> None:
    """`runs` has two rate limits."""
    figure.set_size_inches(14, 10)
    panels = figure.subplot_mosaic("aabbcc;ddeeff;FFFUUU")
    cohort = scene.bodies[0].cohort
    for keys, (rate, (episode, stills)) in zip(("abc", "def"), runs.items(), strict=True):
        travel = 1000 * np.array(episode.records["u50_tissue"])
        for key, (numeral, time) in zip(keys, COMPARISON.items(), strict=True):
            section = stills.sections[time]
            dots = draw_section(panels[key], section, "damage", scene.config.spacing)
            members = section.points[np.isin(section.particles, cohort) & section.active]
            panels[key].plot(*1000 * members.T, "o", mfc="none", mec="teal", ms=4, mew=0.6)
            _crop(panels[key], scene)
            u50 = np.interp(section.time, episode.times, travel)
            panels[key].set_title(f"{numeral}: {section.time:.3f} s at {rate:g}/s; U50 {u50:.3f} mm")
        panels["F"].plot(episode.times, _axial_force(episode), label=f"rate limit {rate:g}/s")
        panels["U"].plot(episode.times, travel, label=f"rate limit {rate:g}/s")
    figure.colorbar(dots, ax=[panels[key] for key in "abcdef"], label="damage (the cohort is ringed)", shrink=0.6)
    _mark_history(panels["F"], "Fz (N)", COMPARISON)
    _mark_history(panels["U"], "U50 (mm)", COMPARISON)


def _axial_force(episode: Episode) -> np.ndarray:
    return np.array(episode.rows["scalpel"])[:, 5]


def _crop(axes: Axes, scene: Scene) -> None:
    top = 1000 * scene.bodies[0].bounds[1, 2]
    axes.axhline(top, color="0.5", ls="--", lw=0.8)
    axes.set(xlim=(-1.4, 1.4), ylim=(top - 1.5, top + 0.3))


def _mark_history(axes: Axes, label: str, marks: dict[str, float]) -> None:
    axes.set(xlabel="time (s)", ylabel=label)
    axes.axvspan(*WITHDRAWAL, color="0.92", zorder=0)
    for name, time in marks.items():
        axes.axvline(time, color="0.6", ls=":")
        axes.text(time, 1.01, name, transform=axes.get_xaxis_transform(), ha="center")
