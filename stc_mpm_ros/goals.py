"""An action that has one goal at a time, and whose goals the stepping loop ends."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from stc_mpm_ros.inbox import Inbox
from stc_mpm_ros.process import STOP
from stc_mpm_sim.core.errors import InputError

RESULT_TIMEOUT = 60  # s that a result is kept, which bounds the memory of a long run
FEEDBACK_PERIOD = 0.05  # s


class Goals:
    def __init__(
        self,
        node: Node,
        inbox: Inbox,
        kind: type,
        names: list[str],
        *,
        start: Callable[[Any], None],
        cancel: Callable[[], Any],
    ) -> None:
        """`start` ends the goal before, or raises InputError to reject its own. `cancel` gives the result."""
        self._inbox, self._start, self._cancel, self._name = inbox, start, cancel, kind.__name__
        self._log = node.get_logger()
        self._handle: Any = None
        self._feedback_due = 0.0
        self._servers = [
            ActionServer(
                node,
                kind,
                name,
                self._execute,
                goal_callback=self._on_goal,
                handle_accepted_callback=self._on_accepted,
                cancel_callback=self._on_cancel,
                result_timeout=RESULT_TIMEOUT,
            )
            for name in names
        ]

    @property
    def active(self) -> bool:
        return self._handle is not None

    def succeed(self, result: Any) -> None:
        self._end("succeed", result)

    def abort(self, result: Any) -> None:
        """The active goal, if there is one."""
        self._end("abort", result)

    def give_feedback(self, now: float, fill: Callable[[], Any]) -> None:
        if now >= self._feedback_due:
            self._feedback_due = now + FEEDBACK_PERIOD - 1e-9
            self._handle.publish_feedback(fill())

    def _end(self, how: str, result: Any) -> None:
        if self.active:
            handle, self._handle = self._handle, None
            self._inbox.resolve(handle.ended, (how, result))

    def _on_goal(self, goal: Any) -> GoalResponse:
        if STOP.is_set():  # nothing would end it
            return GoalResponse.REJECT
        try:
            self._start(goal)
        except InputError as error:
            self._log.warning(f"Rejected a {self._name} goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: Any) -> None:
        self._handle, handle.ended = handle, Future()
        handle.execute()

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if handle is not self._handle:
            return CancelResponse.REJECT
        self._end("canceled", self._cancel())
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        how, result = await handle.ended
        getattr(handle, how)()
        return result
