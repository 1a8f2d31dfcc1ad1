"""report.png: force against time, and pictures of the cut."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from stc_mpm_sim.recording.episode import Episode
from stc_mpm_sim.recording.recording import Recording
from stc_mpm_sim.recording.sections import take_section
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.viz.camera import edge_azimuth
from stc_mpm_sim.viz.fields import draw_energies, draw_section
from stc_mpm_sim.viz.plan_views import draw_frame


def write_report(path: Path, scene: Scene, episode: Episode, recording: Recording) -> None:
    title = recording.stage.name
    damaged = scene.config.has_damage
    figure = Figure(figsize=(17 if damaged else 13, 8), layout="constrained")
    panels = figure.subplot_mosaic("ffee;abcs" if damaged else "fff;abc", height_ratios=[1, 1.15])
    masses = scene.piece_masses()
    listed = ", ".join(f"{1000 * mass:.4g} g" for mass in masses[:6]) + ", …" * (len(masses) > 6)
    figure.suptitle(f"{title}: {len(masses)} piece{'s' * (len(masses) != 1)} ({listed})", parse_math=False)

    middle, last = recording.frame(_busiest_frame(episode, recording)), recording.frame(-1)
    forces = panels["f"]
    for name, rows in episode.rows.items():
        for column, label in ((5, "fz"), (3, "fx"), (4, "fy")):
            forces.plot(episode.times, np.array(rows)[:, column], label=f"{label} on {name}", zorder=column)
    forces.axvline(middle.time, color="0.6", ls=":")
    forces.set(xlabel="time (s)", ylabel="the material's force on the tool (N)")
    forces.grid(alpha=0.3)
    if episode.rows:
        forces.legend()

    azimuth = edge_azimuth(recording.stage, middle)
    views = [
        ("a", middle, (azimuth, 0.0), "along the edge" if recording.stage.knives else "along the tool's x axis"),
        ("b", last, (azimuth + 0.35, 0.5), "from the front"),
        ("c", last, (azimuth, np.pi / 2), "from above"),
    ]
    for panel, frame, angles, view in views:
        draw_frame(panels[panel], recording.stage, frame, *angles, tools=panel != "c")
        panels[panel].set_title(f"{frame.time:.2f} s, {view}")
    if damaged:
        draw_energies(panels["e"], episode.times, episode.records)
        section = take_section(scene, azimuth=azimuth, thickness=scene.config.cell_size)
        figure.colorbar(draw_section(panels["s"], section, "damage", scene.config.spacing), shrink=0.6)
        panels["s"].set_title(f"{section.time:.2f} s, damage in a section")
    figure.savefig(path, dpi=110)


def _busiest_frame(episode: Episode, recording: Recording) -> int:
    """Where half of all the impulse on the tools has been given; or, with a phase field, most of the damage done."""
    if episode.records.get("phase_field_solves", [0])[-1]:
        totals = np.array([recording.field(index, "damage").sum(dtype=float) for index in range(len(recording.times))])
        return int(np.argmax(totals >= 0.75 * totals.max()))
    effort = np.zeros(len(episode.times))
    for rows in episode.rows.values():
        effort += np.linalg.norm(np.array(rows)[:, 3:6], axis=1).cumsum()
    halfway = episode.times[np.searchsorted(effort, effort[-1] / 2)]
    return recording.index_at(halfway)
