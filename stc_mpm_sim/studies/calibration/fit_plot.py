"""fit.png: a calibration against its curve."""

from pathlib import Path

from matplotlib.figure import Figure

from stc_mpm_sim.studies.calibration.fitting import Fit


def write_fit_plot(path: Path, fit: Fit) -> None:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot(fit.time, fit.measured, ".", color="0.25", label="measured")
    axes.plot(fit.time, fit.initial, "--", color="0.6", label="the task as given")
    values = "".join(f"\n  {key.removeprefix('scene.')} = {value:.3g}" for key, value in fit.values.items())
    axes.plot(fit.time, fit.fitted, label=f"fitted{values}")
    axes.set(xlabel="time since onset (s)", ylabel="force (N)", title=f"mean error: {fit.error:.1%} of the peak")
    axes.update_datalim([(0, 0)])
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)
