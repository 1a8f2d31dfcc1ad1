"""Run a policy that `stc-mpm export` wrote, until the episode ends.

ros2 run stc_mpm_ros run_policy --ros-args -p policy:=runs/tofu/best.onnx
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, String

from stc_mpm_ros.process import LOOPING, STOP
from stc_mpm_sim.core.errors import InputError, SimulationError


def load_policy(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError("this node needs onnxruntime: pip install onnxruntime") from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its other threads would spin on the simulator's cores
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        session.get_modelmeta().custom_metadata_map["observations"]
    except Exception as error:  # onnxruntime's have no narrower base
        raise InputError(f"policy must be an .onnx file that `stc-mpm export` wrote, and {path} is not") from error
    return session


class PolicyRunner(Node):
    def __init__(self) -> None:
        super().__init__("run_policy")
        path = self.declare_parameter("policy", "", ParameterDescriptor(dynamic_typing=True)).value
        self._session = load_policy(Path(str(path)).expanduser())
        trained = json.loads(self._session.get_modelmeta().custom_metadata_map["observations"])
        self._terms = " ".join(f"{name}:{size}" for name, size in trained.items())
        self.outcome: str | None = None
        self.actions = self.create_publisher(Float32MultiArray, "stc_mpm/action", 1)

    def listen(self) -> None:
        self.create_subscription(String, "stc_mpm/outcome", self._on_outcome, 1)
        self.create_subscription(Float32MultiArray, "stc_mpm/observation", self._on_observation, 1)

    def _on_outcome(self, message: String) -> None:
        if self.outcome is None and message.data != "running":
            raise InputError("the episode has ended already; call /reset_simulation first")
        self.outcome = message.data

    def _on_observation(self, message: Float32MultiArray) -> None:
        if (terms := message.layout.dim[0].label) != self._terms:
            raise InputError(
                f"the policy was trained to observe {self._terms}, and this task gives {terms or 'nothing'}; "
                "launch the task.yaml beside its checkpoint"
            )
        (actions,) = self._session.run(None, {"observation": np.array([message.data], np.float32)})
        self.actions.publish(Float32MultiArray(data=actions[0].tolist()))


def main() -> None:
    runner = PolicyRunner()
    runner.get_logger().info("Waiting for the simulator.")
    while not (runner.actions.get_subscription_count() or STOP.is_set()):  # or the first action would be lost
        rclpy.spin_once(runner, timeout_sec=0.1)
    runner.listen()
    LOOPING.set()
    while runner.outcome in (None, "running") and not STOP.is_set():
        rclpy.spin_once(runner, timeout_sec=0.1)
    if runner.outcome == "failed":
        raise SimulationError("The episode failed. Reset the simulation to try again.")
    if runner.outcome == "succeeded":
        runner.get_logger().info("The episode succeeded.")
