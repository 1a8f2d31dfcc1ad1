"""Reset, pause and step, through simulation_interfaces."""

from collections.abc import Callable
from typing import Any, Protocol

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures

from stc_mpm_ros.pacing import Pacer
from stc_mpm_ros.process import Flag

FEATURES = (
    "SIMULATION_RESET",
    "SIMULATION_RESET_STATE",
    "SIMULATION_STATE_GETTING",
    "SIMULATION_STATE_SETTING",
    "SIMULATION_STATE_PAUSE",
    "STEP_SIMULATION_SINGLE",
    "STEP_SIMULATION_MULTIPLE",
)


class SimulatorNode(Protocol):
    """What the services need of the node that owns them."""

    pacer: Pacer
    stepping: Future | None
    stop: Flag
    create_service: Callable[..., Any]

    def play(self, playing: bool) -> None: ...

    def reset(self, *, reseed: bool) -> None: ...


def _answer(response: Any, code: int = Result.RESULT_OK, cause: str = "") -> Any:
    response.result = Result(result=code, error_message=cause)
    return response


class Services:
    def __init__(self, node: SimulatorNode) -> None:
        self._node = node
        self._state = SimulationState.STATE_PLAYING if node.pacer.playing else SimulationState.STATE_PAUSED
        group = ReentrantCallbackGroup()  # so that the others are served during a long step
        services: list[tuple[type, str, Callable[[Any, Any], Any]]] = [
            (srv.ResetSimulation, "reset_simulation", self._reset),
            (srv.GetSimulationState, "get_simulation_state", self._get_state),
            (srv.SetSimulationState, "set_simulation_state", self._set_state),
            (srv.StepSimulation, "step_simulation", self._step),
            (srv.GetSimulatorFeatures, "get_simulator_features", self._features),
        ]
        for service in services:
            node.create_service(*service, callback_group=group)

    def _reset(self, request: Any, response: Any) -> Any:
        whole = request.scope in (request.SCOPE_DEFAULT, request.SCOPE_ALL)
        if not whole and request.scope & ~(request.SCOPE_STATE | request.SCOPE_SPAWNED):
            cause = "the clock never goes back; use SCOPE_DEFAULT, SCOPE_ALL or SCOPE_STATE"
            return _answer(response, Result.RESULT_FEATURE_UNSUPPORTED, cause)
        if whole or request.scope & request.SCOPE_STATE:
            self._node.reset(reseed=whole)
        return _answer(response)

    def _get_state(self, _: Any, response: Any) -> Any:
        response.state.state = self._state
        return _answer(response)

    def _set_state(self, request: Any, response: Any) -> Any:
        state = request.state.state
        if state > SimulationState.STATE_QUITTING:
            return _answer(response, response.INCORRECT_TRANSITION, "choose stopped, playing, paused or quitting")
        if state == self._state and self._node.stepping is None:
            return _answer(response, response.ALREADY_IN_TARGET_STATE, "it is in that state already")
        self._state = state
        self._node.play(state == SimulationState.STATE_PLAYING)
        if state == SimulationState.STATE_STOPPED:
            self._node.reset(reseed=True)
        elif state == SimulationState.STATE_QUITTING:
            self._node.stop.set()
        return _answer(response)

    async def _step(self, request: Any, response: Any) -> Any:
        node = self._node
        if self._state != SimulationState.STATE_PAUSED or node.stepping is not None:
            cause = "pause the simulation first, and let each call end before the next"
            return _answer(response, Result.RESULT_OPERATION_FAILED, cause)
        if node.stop.is_set():
            return _answer(response, Result.RESULT_OPERATION_FAILED, "the simulator is stopping")
        if request.steps:
            node.pacer.granted, node.stepping = request.steps, Future()
            if not await node.stepping:
                return _answer(response, Result.RESULT_OPERATION_FAILED, "a reset or a change of state cut it short")
        return _answer(response)

    def _features(self, _: Any, response: Any) -> Any:
        response.features.features = [getattr(SimulatorFeatures, name) for name in FEATURES]
        response.features.custom_info = "STC-MPM. A step is one rigid step. A reset leaves the clock running."
        return response
