"""Choose between a team and one thread. A team is several times slower than one when its cores are busy."""

WINDOW = 0.1  # s of stepping over which a pace is measured
STARVED_WINDOWS = 4  # in a row before a team stands down, since an idle core can be slow to wake
LONGEST_HOLD = 32  # windows for which a choice stands. The first lasts one, and each retry that fails doubles it.


class Contention:
    """The choice between a team and one thread. Both give the same result, so only speed depends on the clock."""

    def __init__(self, threads: int) -> None:
        self.alone = False
        self._threads = threads
        self._steps, self._wall, self._cpu = 0, 0.0, 0.0
        self._team_pace, self._starved, self._hold, self._next_hold = 0.0, 0, 0, 1

    def note(self, steps: int, wall: float, cpu: float) -> None:
        """Take in that so many steps took these seconds on the clock and on all cores, and update `alone`."""
        self._steps, self._wall, self._cpu = self._steps + steps, self._wall + wall, self._cpu + cpu
        if self._wall < WINDOW:
            return
        pace, starved = self._steps / self._wall, self._cpu < 0.8 * self._threads * self._wall
        self._steps, self._wall, self._cpu = 0, 0.0, 0.0
        self._hold -= 1
        if not self.alone:
            self._team_pace, self._starved = pace, (self._starved + 1) * starved
            if not starved:
                self._next_hold = 1
            elif self._starved >= STARVED_WINDOWS and self._hold <= 0:
                self.alone, self._hold = True, self._next_hold
                self._next_hold = min(2 * self._next_hold, LONGEST_HOLD)
        elif pace < self._team_pace:
            self.alone, self._hold = False, LONGEST_HOLD
        elif self._hold <= 0:  # the cores may be free again
            self.alone = False
