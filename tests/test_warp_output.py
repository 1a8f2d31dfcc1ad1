"""What a user sees of Warp."""

import importlib.util
import io
import os
import subprocess
import sys
from functools import partial

import pytest
import warp as wp
from rich.console import Console

from stc_mpm_sim.cli import compiling
from stc_mpm_sim.core import warp_log
from stc_mpm_sim.core.device import capture
from stc_mpm_sim.core.warp_log import QuietLogger, install_quiet_logger

PROGRAM = """
import gymnasium, warp as wp
from stc_mpm_sim.api import Scene, load_task

coarse = ["scene.cell_size=0.0125"]
scene = Scene(load_task("knife_test", coarse).scene)
scene.step()
scene.strains, scene.records()
for make in (gymnasium.make, gymnasium.make_vec):
    env = make("StcMpm/CutTofu-v0", overrides=coarse)
    env.reset(seed=0)
    env.step(0 * env.action_space.sample())
assert wp.config.log_level == wp.LOG_INFO

@wp.kernel
def own():
    pass

wp.launch(own, 1)
"""


def test_the_python_api_prints_nothing_and_a_programs_own_kernels_are_logged_as_ever(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True, check=True)
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [["Module", "__main__"]]
    assert "Warp" not in result.stderr or warp_log._has_nvidia_card()


def test_training_starts_warp_as_quietly():
    if not importlib.util.find_spec("skrl"):
        pytest.skip("needs the train extra")
    result = subprocess.run([sys.executable, "-c", "import stc_mpm_sim.learning"], capture_output=True, text=True)
    assert result.returncode == 0 and not result.stdout
    assert "Warp" not in result.stderr or warp_log._has_nvidia_card()


@pytest.mark.parametrize("has_card", [False, True])
def test_a_missing_driver_is_news_only_where_there_is_a_card(has_card, monkeypatch, capfd):
    missing = "Warp CUDA warning: Could not find or load the NVIDIA CUDA driver.\n"
    monkeypatch.setattr(warp_log, "_has_nvidia_card", lambda: has_card)
    monkeypatch.setattr(wp, "init", lambda: os.write(2, f"{missing}something else\n".encode()))
    warp_log.start_warp.__wrapped__()
    assert capfd.readouterr().err == missing * has_card + "something else\n"


def test_a_programs_own_logger_stays():
    class Own:
        debug = info = warning = error = print

    with wp.ScopedLogger(own := Own()):
        install_quiet_logger()
        assert wp.get_logger() is own


def test_warnings_errors_and_debugging_pass(capsys):
    logger = QuietLogger(wp.get_logger())
    in_this_package = {"__name__": "stc_mpm_sim.anywhere", "logger": logger}
    with wp.ScopedLogLevel(wp.LOG_DEBUG):
        exec("logger.info('Module wanted')", in_this_package)
    exec("logger.info('Module routine'); logger.warning('old driver'); logger.error('no memory')", in_this_package)
    out, err = capsys.readouterr()
    assert out == "Module wanted\n" and "old driver" in err and "no memory" in err


@pytest.mark.parametrize("terminal", [False, True])
def test_compiling_takes_one_line(terminal, monkeypatch, tmp_path):
    console = Console(file=io.StringIO(), force_terminal=terminal, force_interactive=terminal, width=100, _environ={})
    monkeypatch.setattr(compiling, "console", console)
    wp.init()
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))
    compiling._log_compiling.cache_clear()

    def empty():
        pass

    kernels = [wp.Kernel(empty, module=wp.get_module(f"fresh_{terminal}_{number}")) for number in range(2)]
    with compiling.showing_compiles("Building"):
        for kernel in kernels:
            capture(partial(wp.launch, kernel, 1))  # so that it is this package that loads it
    shown = console.file.getvalue()
    if terminal:
        assert f"{compiling.COMPILING}: 2" in shown and shown.count("\n") == 1
    else:
        assert shown == f"{compiling.COMPILING}.\n"
