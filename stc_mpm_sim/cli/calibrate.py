"""stc-mpm calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from stc_mpm_sim.cli.common import Device, Out, Overrides, Overwrite, TaskName, Threads, console, warn
from stc_mpm_sim.cli.compiling import showing_compiles
from stc_mpm_sim.cli.folders import ResultsFolder
from stc_mpm_sim.cli.interrupts import HeldInterrupts
from stc_mpm_sim.core.files import drafting, write_whole


def calibrate(
    task: TaskName,
    curve: Annotated[Path, typer.Argument(help="A CSV file of time and force, or a ROS bag.")],
    fit: Annotated[list[str], typer.Option(help="A key to fit, or its last words. Repeat for more.")],
    overrides: Overrides = None,
    out: Out = None,
    overwrite: Overwrite = False,
    column: Annotated[str | None, typer.Option(help="The force's column: its name, or its number from 1.")] = None,
    time_column: Annotated[
        str | None, typer.Option(help="The time's column; or its seconds and nanoseconds, as 1+2.")
    ] = None,
    rate: Annotated[float | None, typer.Option(help="Samples per second, in place of a time column.")] = None,
    time_unit: Annotated[str | None, typer.Option(help="s, ms, us, ns or min, in place of the file's.")] = None,
    force_unit: Annotated[str | None, typer.Option(help="N, kN, mN, g, kg, lbf or oz, in place of the file's.")] = None,
    counts_per_unit: Annotated[
        float | None, typer.Option(help="If the force is in counts or volts: how many make one of its unit.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="A bag's wrench topic, if it has several.")] = None,
    drop_end: Annotated[float, typer.Option(min=0, help="Seconds to leave off the curve's end.")] = 0.0,
    tool: Annotated[str | None, typer.Option(help="Whose force was measured. The default is the first.")] = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Fit keys of a task to a measured force curve."""
    from stc_mpm_sim.core.device import usable_cores
    from stc_mpm_sim.envs.task_files import dump_task, load_task
    from stc_mpm_sim.recording.results import FORMAT_VERSION, write_json
    from stc_mpm_sim.studies.calibration import fitting
    from stc_mpm_sim.studies.calibration.curve_files import LogFormat, read_curve
    from stc_mpm_sim.studies.calibration.fit_plot import write_fit_plot

    config = load_task(task, overrides or [])
    log_format = LogFormat(column, time_column, rate, time_unit, force_unit, counts_per_unit, topic)
    measured = read_curve(curve, log_format).without_last(drop_end)
    span = f"{measured.force.min():.4g} to {measured.force.max():.4g} N"
    console.print(f"The curve has {len(measured.time)} samples over {measured.time[-1]:.4g} s, from {span}")
    results = ResultsFolder(out, f"{Path(task).stem}-fit", ("fit.json", "task.yaml", "fit.png"), overwrite=overwrite)
    trials: dict[float, dict[str, float]] = {}  # by their errors

    def on_batch(error: float, values: dict[str, float]) -> None:
        trials[error] = values
        console.print(f"mean error {error:.1%} of the peak")

    threads = threads or usable_cores()
    try:
        with showing_compiles("Fitting"):
            found = fitting.calibrate(
                config, measured, fit, tool=tool, threads=threads, device=device, on_batch=on_batch
            )
    except KeyboardInterrupt:
        if trials:
            best = " ".join(f"{key}={value:.4g}" for key, value in trials[min(trials)].items())
            console.print(f"Stopped. To carry on from the best trial, add these overrides: {best}", soft_wrap=True)
        raise

    for key, value in found.values.items():
        print(f"{key} = {value:.4g} (from {found.start[key]:.4g})")
    record = {"values": found.values, "mean_error_of_peak": found.error, "warnings": found.cautions}
    with HeldInterrupts(), results.writing() as folder:
        write_whole(folder / "task.yaml", dump_task(found.config))
        with drafting(folder / "fit.png") as draft:
            write_fit_plot(draft, found)
        write_json(folder / "fit.json", {"format_version": FORMAT_VERSION} | record)
    print(f"The mean error is {found.error:.1%} of the peak. Results are in {results.path}")
    warn(found.cautions)
