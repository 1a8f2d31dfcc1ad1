"""What `run` says of a run that it has saved."""

from pathlib import Path
from typing import Any

from stc_mpm_sim.cli.common import warn

_ENDINGS = {"duration": "ran for its whole duration", "hand": "finished by hand", "interrupt": "interrupted"}


def print_outcome(name: str, summary: dict[str, Any], folder: Path | None = None) -> None:
    ended_by, rigid_force = summary["ended_by"], summary["peak_rigid_force"]
    facts = [
        "success" if summary["success"] else "no success",
        _ENDINGS.get(ended_by, f"ended by the termination `{ended_by}`"),
        f"pieces: {len(summary['pieces'])}",
        f"mass lost: {summary['mass_lost']:.3g} kg",
        *[f"peak rigid force: {rigid_force:.3g} N"] * (rigid_force > 0),
        f"{summary['particles']:,} particles for {summary['sim_seconds']:g} s at "
        f"{summary['real_time_factor']:.2g} times real time",
    ]
    print(f"{name}: {'; '.join(facts)}" + (f"\nResults are in {folder}" if folder else ""), flush=True)
    warn([warning for warning in summary["warnings"] if warning not in summary["objections"]])
    if summary["objections"]:
        print(f"No success: {'. Also, '.join(summary['objections'])}", flush=True)
