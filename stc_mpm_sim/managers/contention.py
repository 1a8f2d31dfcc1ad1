"""Choose between a crew and one thread. A crew is several times slower than one when its cores are busy."""

WINDOW = 0.1  # s of stepping over which a pace is measured
PATIENCE = 20  # windows for which the faster choice stands


class Contention:
    """Both choices give the same result, so only the speed depends on the clock."""

    def __init__(self, threads: int) -> None:
        self.alone = False
        self._threads = threads
        self._steps, self._wall, self._cpu = 0, 0.0, 0.0
        self._crew_pace, self._hold = 0.0, 0

    def note(self, steps: int, wall: float, cpu: float) -> None:
        """After so many steps, which took these seconds on the clock and on all cores."""
        self._steps, self._wall, self._cpu = self._steps + steps, self._wall + wall, self._cpu + cpu
        if self._wall < WINDOW:
            return
        pace, starved = self._steps / self._wall, self._cpu < 0.8 * self._threads * self._wall
        self._steps, self._wall, self._cpu = 0, 0.0, 0.0
        self._hold -= 1
        if not self.alone:
            self._crew_pace = pace
            if starved and self._hold <= 0:
                self.alone, self._hold = True, PATIENCE
        elif pace < self._crew_pace:
            self.alone, self._hold = False, PATIENCE
        elif self._hold <= 0:  # the cores may be free again
            self.alone = False
