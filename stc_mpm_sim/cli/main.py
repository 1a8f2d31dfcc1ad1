"""The entry point."""

import _thread
import sys
import threading

import typer

from stc_mpm_sim.cli import bench, calibrate, evaluate, export, list_tasks, render, run, train, validate, view
from stc_mpm_sim.errors import InputError, SimulationError

app = typer.Typer(
    help="Simulate robots that cut.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command("list")(list_tasks.list_tasks)
app.command()(run.run)
app.command()(view.view)
app.command()(render.render)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(export.export)
app.command()(calibrate.calibrate)
app.command()(validate.validate)
app.command()(bench.bench)


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that comes inside a finaliser, and each Warp array has one."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        app()
    except (InputError, SimulationError) as error:
        print(f"stc-mpm: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
