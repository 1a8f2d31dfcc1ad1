"""The task's own observation and action vectors, for policies."""

from collections.abc import Callable

import numpy as np
from std_msgs.msg import Float32MultiArray, MultiArrayDimension, String

from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.outbox import Outbox
from stc_mpm_ros.simulation import Simulation
from stc_mpm_sim.core.errors import InputError


def add_policy_topics(simulation: Simulation, inbox: Inbox, outbox: Outbox, take_over: Callable[[], None]) -> None:
    task, message = simulation.task, Float32MultiArray()
    terms = " ".join(f"{name}:{size}" for name, size in task.observations.layout().items())
    size = len(simulation.observe())
    message.layout.dim = [MultiArrayDimension(label=terms, size=size, stride=size)]

    def capture() -> tuple[np.ndarray, str]:
        return simulation.observe(), simulation.outcome

    def fill(captured: tuple[np.ndarray, str]) -> Float32MultiArray:
        message.data = captured[0].tolist()
        return message

    def act(action: Float32MultiArray) -> None:
        values = np.array(action.data, float)
        if len(values) != task.actions.size or not np.isfinite(values).all():
            raise InputError(f"an action must be {task.actions.size} finite numbers, not {values}")
        take_over()
        simulation.act(values)

    cadence = outbox.every(simulation.period_steps, capture)
    cadence.add(String, "stc_mpm/outcome", lambda captured: String(data=captured[1]))
    cadence.add(Float32MultiArray, "stc_mpm/observation", fill)
    inbox.subscribe(Float32MultiArray, "stc_mpm/action", act, simulation.period_steps)
