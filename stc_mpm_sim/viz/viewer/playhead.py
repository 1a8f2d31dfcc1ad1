"""The moment that the page shows."""

from dataclasses import dataclass


@dataclass
class Playhead:
    """It never skips ahead by itself: a page that is behind a simulation plays the recording until it catches up."""

    time: float = 0.0  # s of the run
    playing: bool = True
    is_live: bool = False  # it has caught up with a simulation, and moves as that does

    def advance(self, seconds: float, end: float, *, simulating: bool) -> None:
        """Play so many seconds of a run that has got as far as `end`. Playing stops at the end of a recording."""
        if self.playing:
            self.time = end if self.is_live else min(self.time + seconds, end)
            self.is_live = simulating and self.time == end
            self.playing = simulating or self.time < end

    def seek(self, time: float) -> None:
        self.time, self.playing, self.is_live = time, False, False

    def toggle(self, end: float | None) -> None:
        """Play or pause. At the `end` of a recording, playing starts it again; a simulation has none."""
        if not self.playing and end is not None and self.time >= end:
            self.time = 0.0
        self.playing = not self.playing

    def go_live(self) -> None:
        self.playing = self.is_live = True
