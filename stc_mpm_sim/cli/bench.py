"""stc-mpm bench"""

import json
import platform
from typing import Annotated

import typer

from stc_mpm_sim.cli.common import PREPARING, Device, Threads, console
from stc_mpm_sim.errors import require_choice


def bench(
    case: Annotated[str, typer.Argument(help="block, cut_tofu or many_cuts.")] = "block",
    threads: Threads = None,
    device: Device = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure the solver's speed."""
    from stc_mpm_sim.device import find_device, quieten_warp
    from stc_mpm_sim.studies.benchmarks import CASES

    quieten_warp()
    require_choice("the benchmark", case, CASES)
    with console.status(PREPARING):
        figures = CASES[case](device)
    setting = {"case": case, "device": find_device(device).name, "machine": platform.machine(), "threads": 1}
    if as_json:
        print(json.dumps(setting | figures))
    else:
        for key, value in (setting | figures).items():
            print(f"{key:30} {value:.3g}" if isinstance(value, float) else f"{key:30} {value}")
