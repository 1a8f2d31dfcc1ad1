"""The page for a recording: play, pause, scrub, colour, and the force so far.

viser's threads only queue what the user does. `update` does all the work, on the thread that calls it.
"""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import viser

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.recording.frames import Frame
from stc_mpm_sim.recording.recording import FOLDER, Recording
from stc_mpm_sim.viz.looks import COLORINGS, top_stress
from stc_mpm_sim.viz.viewer.audience import Audience
from stc_mpm_sim.viz.viewer.force_plot import ForcePlot
from stc_mpm_sim.viz.viewer.legend import legend_html
from stc_mpm_sim.viz.viewer.playhead import Playhead
from stc_mpm_sim.viz.viewer.server import LoopbackServer
from stc_mpm_sim.viz.viewer.stage_view import StageView

TICK = 0.02  # s between updates when idle
LEAST_GAP = 0.04  # s between drawings
SCRUB_REST = 0.3  # s for which the slider is the user's after it has moved
LEAST_STRESS_SCALE = 1.0  # Pa
SPEEDS = {"1×": 1.0, "½×": 0.5, "¼×": 0.25, "⅒×": 0.1}


class Simulation(NamedTuple):
    """A run in progress in this process."""

    time: float  # s that it has reached
    take_frame: Callable[[], Frame]


class Player:
    def __init__(self, recording: Recording, port: int, coloring: str = "material") -> None:
        self.server = LoopbackServer(port, recording.stage.name)
        self.view = StageView(self.server)
        gui = self.server.gui
        self._button = gui.add_button("Pause")
        self._slider = gui.add_slider("Frame", 0, 1, 1, 0)
        self._status = gui.add_text("Now", "", disabled=True)
        self._speed = gui.add_dropdown("Speed", list(SPEEDS))
        self._style = gui.add_dropdown("Show", ["surfaces", "particles"])
        self._coloring = gui.add_dropdown("Colour by", COLORINGS, initial_value=coloring)
        self._legend = gui.add_html("")
        self._plot = ForcePlot(gui)
        self._button.on_click(self._queue_toggle)
        self._slider.on_update(self._queue_scrub)
        self._requests: deque[int | None] = deque()  # a frame that the user scrubbed to, or None to play or pause
        self._scrubbed_at: float | None = None
        self._updated = self._next_drawing = self._next_refresh = 0.0
        self.audience = Audience(self.server, self.view.is_drawn_by)
        self.open(recording)

    def open(self, recording: Recording) -> None:
        """Play a run from its start, which is on the screen before time advances."""
        self.server.gui.set_panel_label(recording.stage.name)
        first = recording.frame(0)
        is_new_scene = self.view.set_stage(recording.stage, first)
        self.playhead = Playhead()
        self.follow(recording)
        self._draw(0.0, first)
        if is_new_scene:
            self.audience.expect_new_scene()

    def follow(self, recording: Recording) -> None:
        """Carry on with the same run from another folder, where it may have more frames."""
        self.recording, self.playhead.is_live = recording, False
        self._shown: tuple = ()
        self._top_stresses: list[float] = []
        self._refresh()

    @property
    def speed(self) -> float:
        return SPEEDS[self._speed.value]

    def play_until(self, done: Callable[[], bool]) -> None:
        """It takes up the run that replaces this one in its folder, and waits while there is none."""
        while not done():
            if self.recording.is_intact():
                self._update_unless_replaced()
                time.sleep(TICK)
            else:
                self._status.value = "waiting for a new run"
                with contextlib.suppress(InputError):  # its files are not all there yet
                    self._reopen()
                time.sleep(10 * TICK)

    def update(self, simulation: Simulation | None = None) -> None:
        now = time.monotonic()
        elapsed, self._updated = min(now - self._updated, 0.5), now
        playhead = self.playhead
        if not self.audience.ready:
            playhead.is_live = False  # so that the next browser sees what it has missed
            return
        if now > self._next_refresh:
            end = self.recording.times[-1]
            self._refresh()
            playhead.playing |= not simulation and playhead.time == end < self.recording.times[-1]  # still written to
            self._next_refresh = now + (0.1 if simulation else 1.0)
        times = self.recording.times
        while self._requests:
            if (frame := self._requests.popleft()) is None:
                playhead.toggle(None if simulation else times[-1])
            else:
                playhead.seek(times[int(np.clip(frame, 0, len(times) - 1))])
                self._scrubbed_at = now
        playhead.advance(
            elapsed * self.speed, simulation.time if simulation else times[-1], simulating=bool(simulation)
        )
        self._button.label = "Pause" if playhead.playing else "Play"
        index = max(int(np.searchsorted(times, playhead.time + 1e-9)) - 1, 0)
        live = simulation if playhead.is_live else None
        at = live.time if live else times[index]
        wanted = (at, self._plot.content, self._coloring.value, self._style.value)
        if wanted != self._shown and now >= self._next_drawing:
            self._draw(at, live.take_frame() if live else self.recording.frame(index))
            # Drawing gets at most half of the time, so that a simulation keeps the rest.
            self._shown, self._next_drawing = wanted, now + max(LEAST_GAP, 2 * (time.monotonic() - now))
        if wanted == self._shown:
            self._set_slider(index, now)

    def _update_unless_replaced(self) -> None:
        try:
            self.update()
        except InputError:
            time.sleep(1.0)  # a file that is missing may be the first of a folder that is being removed
            if self.recording.is_intact():
                raise

    def _reopen(self) -> None:
        """A run that overwrites another ends by moving up into that one's folder."""
        old = self.recording
        moved_up = old.folder.resolve().parent.parent / FOLDER
        recording = Recording(moved_up if old.is_at(moved_up) else old.folder)
        if old.is_at(recording.folder):
            self.playhead.playing |= self.playhead.time == old.times[-1]
            self.follow(recording)
        else:
            self.open(recording)

    def _refresh(self) -> None:
        self.recording.refresh()
        self._plot.load(self.recording.forces())
        self._slider.max = max(len(self.recording.times) - 1, 1)

    def _set_slider(self, index: int, now: float) -> None:
        """Values that were on their way during a scrub land after it in the browser, so the last is sent again."""
        if self._scrubbed_at is None:
            self._slider.value = index
        elif now > self._scrubbed_at + SCRUB_REST:
            self._slider.value, self._scrubbed_at = index, None
            self.server.resend_value(self._slider)

    async def _queue_toggle(self, _: viser.GuiEvent) -> None:
        """A coroutine, so that viser calls it at once and in order."""
        self._requests.append(None)

    async def _queue_scrub(self, event: viser.GuiEvent) -> None:
        if event.client:
            self._requests.append(int(self._slider.value))

    def _stress_scale(self) -> float:
        """The greatest so far, so that frames can be compared."""
        unread = range(len(self._top_stresses), len(self.recording.times))
        self._top_stresses += [top_stress(self.recording.field(index, "stress")) for index in unread]
        return max(LEAST_STRESS_SCALE, *self._top_stresses)

    def _draw(self, at: float, frame: Frame) -> None:
        coloring = self._coloring.value
        scale = self._stress_scale() if coloring == "stress" else 1.0
        self.view.show(frame, particles=self._style.value == "particles", coloring=coloring, stress_scale=scale)
        self._legend.content = legend_html(self.recording.stage, frame, coloring, scale)
        pieces = len(np.unique(frame.piece[frame.piece >= 0]))
        self._status.value = f"{at:.2f} s, {self._plot.show(at):.3g} N, {pieces} piece{'s' * (pieces != 1)}"
