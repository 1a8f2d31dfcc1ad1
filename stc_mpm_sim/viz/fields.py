"""Draw strain and damage in a section, and the energy records against time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection

from stc_mpm_sim.core.energy_names import SINKS, SOURCES
from stc_mpm_sim.recording.frames import Section
from stc_mpm_sim.viz.looks import DAMAGE_COLORS


def draw_section(axes: Axes, section: Section, field: str, spacing: float) -> EllipseCollection:
    """In mm, on a scale of 0 to 1. Crosses mark where particles were when they were removed."""
    points, values = 1000 * section.points, getattr(section, field)
    shown = np.flatnonzero(section.active)
    shown = shown[np.argsort(values[shown])]
    size = 1000 * spacing
    dots = EllipseCollection(
        size, size, 0, units="xy", offsets=points[shown], offset_transform=axes.transData, array=values[shown]
    )
    dots.set(cmap=DAMAGE_COLORS if field == "damage" else "viridis", clim=(0, 1))
    axes.add_collection(dots)
    axes.plot(*points[~section.active].T, "x", color="0.55", ms=2.5, mew=0.6)
    axes.update_datalim(points)
    axes.autoscale_view()
    axes.set(aspect="equal", xlabel="mm", ylabel="mm")
    return dots


def draw_energies(axes: Axes, times: list[float], records: dict[str, list[float]]) -> None:
    """Plot the tools' work, and the other energies that are not zero throughout."""
    styles = dict.fromkeys(SOURCES, "-") | dict.fromkeys(SINKS, "--") | {"nominal_fracture_energy": ":"}
    for name, style in (styles | {"unexplained_energy": "k-."}).items():
        if name == "tool_work" or any(records[name]):
            axes.plot(times, records[name], style, label=name.replace("_", " "))
    axes.set(xlabel="time (s)", ylabel="energy (J)")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
