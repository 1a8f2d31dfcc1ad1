"""stc-mpm validate"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from stc_mpm_sim.cli.common import Device, Out, Overwrite, Threads
from stc_mpm_sim.cli.compiling import showing_compiles
from stc_mpm_sim.cli.folders import ResultsFolder
from stc_mpm_sim.core.errors import SimulationError, require_choice
from stc_mpm_sim.core.files import write_whole

if TYPE_CHECKING:
    from stc_mpm_sim.studies.validation.study import Report


def _summary(reports: "dict[str, Report]") -> str:
    """Count the rows by their verdicts, and name the cases of all but the plain passes."""
    counts: dict[str, dict[str, int]] = {
        "missed": {name: report.misses for name, report in reports.items()},
        "known misses": {name: sum(check.is_known_miss for check in report.checks) for name, report in reports.items()},
        "listed as known misses, but now ok": {
            name: sum(check.passed and check.bound is not None for check in report.checks)
            for name, report in reports.items()
        },
        "cases skipped": {name: bool(report.skipped) for name, report in reports.items()},
    }
    parts = [f"ok: {sum(check.passed for report in reports.values() for check in report.checks)}"]
    for label, by_case in counts.items():
        if cases := [name for name, count in by_case.items() if count]:
            parts.append(f"{label}: {sum(by_case.values())} ({', '.join(cases)})")
    return "; ".join(parts)


def validate(
    cases: Annotated[list[str] | None, typer.Argument(help="Case names. The default is all but the long ones.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Add the long cases, and the finest grids.")] = False,
    out: Out = None,
    overwrite: Overwrite = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Check the physics against independent references. Exits 1 on a miss, but for a known one within its bound."""
    from stc_mpm_sim.core.device import find_device, usable_cores
    from stc_mpm_sim.studies.validation import CASES, LONG_CASES, STUDIES
    from stc_mpm_sim.studies.validation.study import TABLE_HEAD, run_case

    known = CASES | LONG_CASES | STUDIES
    for name in cases or []:
        require_choice("the case", name, known)
    names = cases or list(CASES | LONG_CASES if full else CASES)
    find_device(device)
    outputs, figures = ["results.md", *(f"{name}.png" for name in names)], [f"{name}_*.png" for name in names]
    results = ResultsFolder(out, "validation", outputs, overwrite=overwrite, extras=figures)
    start, reports, table = time.monotonic(), {}, []
    with results.writing() as folder:

        def write(line: str) -> None:
            print(line, flush=True)
            table.append(f"{line}\n")
            write_whole(folder / "results.md", "".join(table))

        write(TABLE_HEAD)
        for name in names:
            with showing_compiles(f"Running {name}"):
                reports[name] = run_case(
                    known[name], folder / f"{name}.png", full=full, device=device, threads=threads or usable_cores()
                )
            for row in reports[name].rows(name):
                write(row)
    print(f"\nThat took {time.monotonic() - start:.0f} s. The table and plots are in {results.path}", flush=True)
    if any(report.misses for report in reports.values()):
        raise SimulationError(_summary(reports))
    print(_summary(reports))
