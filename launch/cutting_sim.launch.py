"""ros2 launch stc_mpm_ros cutting_sim.launch.py task:=cut_tofu"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "task": ("cut_tofu", str, "A shipped name or a YAML file."),
    "overrides": ("", str, "KEY=VALUE pairs, separated by spaces."),
    "device": ("", str, "cpu, cuda or cuda:N. The default is the first GPU, else the CPU."),
    "state_rate": ("100", float, "Hz of simulated time, for the clock, joint states and wrench."),
    "cloud_rate": ("10", float, "Hz of simulated time, for the particles."),
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, _, text) in ARGUMENTS.items()
    ]
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, (_, kind, _) in ARGUMENTS.items()
    }
    node = Node(package="stc_mpm_ros", executable="cutting_sim", parameters=[parameters], output="screen")
    return LaunchDescription([*declared, node])
