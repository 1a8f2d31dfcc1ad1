"""Keep what a hand does to a run's tool, so that the run can be repeated."""

from dataclasses import replace
from itertools import count

from stc_mpm_sim.envs.steering import steerable_tool
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.managers.config import TaskConfig, TermConfig
from stc_mpm_sim.terms import by_hand

ENDLESS = 1e5  # s


class HandLog:
    """It begins as the hand takes the tool. From then until `close`, the task has no time limit."""

    def __init__(self, task: Task) -> None:
        self._task, self._config, self._tool = task, task.config, str(steerable_tool(task.scene.config))
        self.start = float(task.scene.time[0])
        self._commands: list[str] = []
        task.config = replace(task.config, duration=ENDLESS)  # or the period that holds the limit would be cut short

    def add_period(self) -> None:
        """Call it once the tool is steered, and before the step."""
        self._commands.append(by_hand.next_command(self._task.scene, self._tool))

    def close(self) -> TaskConfig:
        """Returns the task that repeats the run: it lasts as long, and like the hand it heeds no termination."""
        self._task.config = config = self._config
        if not self._commands:
            return config
        names = (f"by_hand_{number}" for number in count(1))
        name = next(name for name in names if name not in config.actions)  # this run may repeat another by hand
        params = {"tool": self._tool, "start": self.start, "commands": self._commands}
        periods = round(self.start / config.control_period) + len(self._commands)
        return replace(
            config,
            duration=round(periods * config.control_period, 9),
            actions=config.actions | {name: TermConfig(f"{by_hand.__name__}.{by_hand.Repeat.__name__}", params)},
            terminations={},
        )
