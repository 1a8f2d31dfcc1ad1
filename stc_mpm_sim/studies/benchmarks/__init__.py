"""Speed benchmarks. Each runs the production solver, and takes a device and a count of threads."""

from collections.abc import Callable

from stc_mpm_sim.studies.benchmarks import gpu, processes, stepping

CASES: dict[str, Callable[[str | None, int], dict[str, float]]] = {
    case.__name__: case
    for case in (
        stepping.block,
        stepping.cut,
        stepping.cut_tofu,
        stepping.phase_field,
        stepping.batch,
        stepping.many_cuts,
        processes.scaling,
        processes.startup,
        gpu.gpu,
    )
}
