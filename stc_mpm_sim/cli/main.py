"""The entry point."""

import sys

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


def main() -> None:
    try:
        app()
    except (InputError, SimulationError) as error:
        print(f"stc-mpm: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
