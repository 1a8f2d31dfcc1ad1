import os
import signal
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
from hypothesis import settings

from stc_mpm_sim.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The outside meshes and measurements."""
    if "STC_MPM_DATA" not in os.environ:
        pytest.skip("STC_MPM_DATA is not set")
    return Path(os.environ["STC_MPM_DATA"])


@pytest.fixture(scope="session")
def example_robots():
    """The folder of real URDFs that example-robot-data installs."""
    return Path(distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data/robots"))


@pytest.fixture(scope="session")
def bolted_ur5(example_robots):
    """Overrides for six joints, no gripper, a bolted tool and a sensor called `wrist`."""
    return [
        f"scene.robot.model={example_robots}/ur_description/urdf/ur5_robot.urdf",
        "scene.robot.mount={position: [0, 0, 0.12], orientation: [3.1416, 0, 0]}",
        "scene.sensors.wrist.force_torque={}",
    ]


@pytest.fixture
def stc_mpm(monkeypatch, capsys):
    """The command in this process, which saves importing everything each time. Gives its status and its output."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["stc-mpm", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def pytest_configure():
    """A background shell ignores Ctrl-C, and the commands that tests interrupt would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
