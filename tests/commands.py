"""The command line as tests call it."""

import subprocess
import sys
from pathlib import Path

from stc_mpm_sim.cli.main import app

QUICK = ["knife_test", "scene.cell_size=0.01", "duration=0.21"]
STORED_RECORDING = Path(__file__).parent / "stored" / "recording_v1"
COMMAND = Path(sys.executable).with_name("stc-mpm")


def stc_mpm(*arguments, cwd=None):
    """The installed command."""
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def call(*arguments):
    """In this process, which saves loading the kernels again. Bad input raises InputError."""
    assert not app(list(map(str, arguments)), standalone_mode=False)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
