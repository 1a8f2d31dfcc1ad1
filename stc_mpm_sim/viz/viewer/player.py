"""The page for a recording: play, pause, scrub, colour, and the force so far.

viser's threads only set values. `update` does all the work, on the thread that calls it.
"""

import time
from collections.abc import Callable

import numpy as np
import viser
from viser import uplot

from stc_mpm_sim.envs.frames import Frame
from stc_mpm_sim.envs.recording import Recording
from stc_mpm_sim.viz.captions import scale_label
from stc_mpm_sim.viz.looks import COLORINGS, top_stress
from stc_mpm_sim.viz.viewer.server import LoopbackServer
from stc_mpm_sim.viz.viewer.stage_view import StageView

TICK = 0.02  # s between updates when idle
LEAST_GAP = 0.04  # s between drawings
MAX_PLOTTED = 1000  # rows
SPEEDS = {"1×": 1.0, "½×": 0.5, "¼×": 0.25, "⅒×": 0.1}
_CURVES = {"fx": "#e5484d", "fy": "#30a46c", "fz": "#3e63dd"}


class Player:
    def __init__(self, recording: Recording, port: int, coloring: str = "material") -> None:
        self.server = server = LoopbackServer(port, recording.stage.name)
        self.view = StageView(server, recording.stage, recording.frame(0))
        gui = server.gui
        self._button = gui.add_button("Pause")
        self._slider = gui.add_slider("Frame", 0, 1, 1, 0)
        self._status = gui.add_text("Now", "", disabled=True)
        self._speed = gui.add_dropdown("Speed", list(SPEEDS))
        self._style = gui.add_dropdown("Show", ["surfaces", "particles"])
        self._coloring = gui.add_dropdown("Colour by", COLORINGS, initial_value=coloring)
        self._scale = gui.add_text("Scale", "", disabled=True, visible=False)
        tools = list(recording.forces())
        self._tool = gui.add_dropdown("Force on", tools or ["nothing"], visible=len(tools) > 1)
        self._plot = gui.add_uplot(
            (np.zeros(1),) * 4,
            (uplot.Series(label="s"), *(uplot.Series(label=a, stroke=color, width=2) for a, color in _CURVES.items())),
            title="Force on the tool (N)",
            scales={"x": uplot.Scale(time=False)},
            aspect=1.3,
            visible=bool(tools),
        )
        self._button.on_click(self._toggle)
        self._slider.on_update(self._scrub)
        self.playing, self._time = True, 0.0
        self._updated = self._next_drawing = self._next_refresh = 0.0
        self.open(recording)

    def open(self, recording: Recording, *, at: float = 0.0) -> None:
        """Another of the same stage."""
        self.recording, self._time = recording, at
        self._shown: tuple = ()
        self._top_stresses: list[float] = []
        self._refresh()

    def follow(self, recording: Recording) -> None:
        """The same run in another folder, where it may have more frames."""
        self.playing |= self._time == self.recording.times[-1]
        self.open(recording, at=self._time)

    @property
    def watched(self) -> bool:
        return bool(self.server.get_clients())

    def play_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self.update()
            time.sleep(TICK)

    def update(self, live: tuple[float, Callable[[], Frame]] | None = None) -> None:
        """`live` is the time that a simulation has reached and a way to take its frame. Playing then follows that."""
        now = time.monotonic()
        elapsed, self._updated = min(now - self._updated, 0.5), now
        if not self.watched:
            return
        if now > self._next_refresh:
            end = self.recording.times[-1]
            self._refresh()
            if not live and self._time == end < self.recording.times[-1]:  # another process is still writing it
                self.playing = True
            self._next_refresh = now + (0.1 if live else 1.0)
        times = self.recording.times
        if self.playing and live:
            self._time = live[0]
        elif self.playing:
            self._time = min(self._time + elapsed * self.speed, times[-1])
            self.playing = self._time < times[-1]
        self._button.label = "Pause" if self.playing else "Play"
        index = max(int(np.searchsorted(times, self._time + 1e-9)) - 1, 0)
        if live and self._time == live[0]:
            self._draw(live[0], live[1], index)
        else:
            self._draw(times[index], lambda: self.recording.frame(index), index)

    @property
    def speed(self) -> float:
        return SPEEDS[self._speed.value]

    def _refresh(self) -> None:
        self.recording.refresh()
        self._forces = self.recording.forces()
        self._slider.max = max(len(self.recording.times) - 1, 1)

    def _toggle(self, _: viser.GuiEvent) -> None:
        if not self.playing and self._time >= self.recording.times[-1]:
            self._time = 0.0
        self.playing = not self.playing

    async def _scrub(self, event: viser.GuiEvent) -> None:
        """A coroutine, so that viser calls it at once and in order."""
        if event.client:
            times = self.recording.times
            self.playing, self._time = False, times[int(np.clip(self._slider.value, 0, len(times) - 1))]

    def _stress_scale(self) -> float:
        """The greatest so far, so that frames can be compared."""
        unread = range(len(self._top_stresses), len(self.recording.times))
        self._top_stresses += [top_stress(self.recording.field(index, "stress")) for index in unread]
        return max(self._top_stresses)

    def _draw(self, at: float, take_frame: Callable[[], Frame], index: int) -> None:
        start, coloring = time.monotonic(), self._coloring.value
        rows = self._forces.get(self._tool.value, np.zeros((1, 4)))
        wanted = (at, len(rows), coloring, self._style.value, self._tool.value)
        if wanted == self._shown or start < self._next_drawing:
            return
        frame, self._shown = take_frame(), wanted
        scale = self._stress_scale() if coloring == "stress" else 1.0
        self.view.show(frame, particles=self._style.value == "particles", coloring=coloring, stress_scale=scale)
        if self.playing or at >= self.recording.times[-1]:
            self._slider.value = index
        pieces = len(np.unique(frame.piece[frame.piece >= 0]))
        force = np.interp(at, rows[:, 0], np.linalg.norm(rows[:, 1:], axis=1))
        self._status.value = f"{at:.2f} s, {force:.3g} N, {pieces} piece{'s' * (pieces != 1)}"
        self._scale.value, self._scale.visible = scale_label(coloring, scale), coloring in ("damage", "stress")
        rows = rows[:: len(rows) // MAX_PLOTTED + 1]
        self._plot.data = (rows[:, 0], *np.where(rows[:, 0] <= at + 1e-6, rows[:, 1:].T, np.nan))
        # Drawing gets at most half of the time, so that a simulation keeps the rest.
        self._next_drawing = start + max(LEAST_GAP, 2 * (time.monotonic() - start))
