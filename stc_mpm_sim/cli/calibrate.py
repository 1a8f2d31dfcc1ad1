"""stc-mpm calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from stc_mpm_sim.cli.common import Device, Out, Overrides, Overwrite, TaskName, Threads, console, warn
from stc_mpm_sim.cli.compiling import showing_compiles
from stc_mpm_sim.cli.folders import ResultsFolder


def calibrate(
    task: TaskName,
    curve: Annotated[Path, typer.Argument(help="A CSV file of time and force.")],
    fit: Annotated[list[str], typer.Option(help="A key to fit, or its last words. Repeat for more.")],
    overrides: Overrides = None,
    out: Out = None,
    overwrite: Overwrite = False,
    column: Annotated[str | None, typer.Option(help="The force's column, if the file has several.")] = None,
    drop_end: Annotated[float, typer.Option(min=0, help="Seconds to leave off the curve's end.")] = 0.0,
    tool: Annotated[str | None, typer.Option(help="Whose force was measured. The default is the first.")] = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Fit keys of a task to a measured force curve."""
    from stc_mpm_sim.device import usable_cores
    from stc_mpm_sim.envs.results import FORMAT_VERSION, write_json
    from stc_mpm_sim.managers.task_files import dump_task, load_task
    from stc_mpm_sim.studies.calibration import fitting
    from stc_mpm_sim.studies.calibration.curve_files import read_curve
    from stc_mpm_sim.viz.fit_plot import write_fit_plot

    config = load_task(task, overrides or [])
    measured = read_curve(curve, column).without_last(drop_end)
    results = ResultsFolder(out, f"{Path(task).stem}-fit", ("task.yaml", "fit.png", "fit.json"), overwrite=overwrite)
    with showing_compiles("Fitting"):

        def on_batch(error: float) -> None:
            console.print(f"mean error {error:.1%} of the peak")

        threads = threads or usable_cores()
        found = fitting.calibrate(config, measured, fit, tool=tool, threads=threads, device=device, on_batch=on_batch)

    for key, value in found.values.items():
        print(f"{key} = {value:.4g} (from {found.start[key]:.4g})")
    folder = results.create()
    (folder / "task.yaml").write_text(dump_task(found.config), encoding="utf-8")
    record = {"values": found.values, "mean_error_of_peak": found.error, "warnings": found.cautions}
    write_json(folder / "fit.json", {"format_version": FORMAT_VERSION} | record)
    write_fit_plot(folder / "fit.png", found)
    print(f"The mean error is {found.error:.1%} of the peak. Results are in {folder}")
    warn(found.cautions)
