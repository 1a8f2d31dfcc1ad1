"""The page's plot of the force on a tool, up to the moment shown."""

import numpy as np
import viser
from viser import uplot

MAX_PLOTTED = 1000  # rows
_CURVES = {"fx": "#e5484d", "fy": "#30a46c", "fz": "#3e63dd"}


class ForcePlot:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._forces: dict[str, np.ndarray] = {}
        self._tool = gui.add_dropdown("Force on", ["nothing"], visible=False)
        self._plot = gui.add_uplot(
            (np.zeros(1),) * 4,
            (uplot.Series(label="s"), *(uplot.Series(label=a, stroke=color, width=2) for a, color in _CURVES.items())),
            title="Force on the tool (N)",
            scales={"x": uplot.Scale(time=False)},
            aspect=1.3,
            visible=False,
        )

    def load(self, forces: dict[str, np.ndarray]) -> None:
        """`forces` is what `Recording.forces` gives."""
        if list(forces) != list(self._forces):
            self._tool.options = list(forces) or ["nothing"]
            self._tool.visible, self._plot.visible = len(forces) > 1, bool(forces)
        self._forces = forces

    @property
    def content(self) -> tuple[str, int]:
        """The chosen tool and its count of rows. The plot is out of date once these change."""
        return self._tool.value, len(self._rows)

    def show(self, time: float) -> float:
        """Returns the size of the force at that time, in N."""
        rows = self._rows
        thinned = rows[:: len(rows) // MAX_PLOTTED + 1]
        self._plot.data = (thinned[:, 0], *np.where(thinned[:, 0] <= time + 1e-6, thinned[:, 1:].T, np.nan))
        return float(np.interp(time, rows[:, 0], np.linalg.norm(rows[:, 1:], axis=1)))

    @property
    def _rows(self) -> np.ndarray:
        return self._forces.get(self._tool.value, np.zeros((1, 4)))
