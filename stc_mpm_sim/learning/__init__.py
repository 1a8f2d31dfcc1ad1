"""Training with skrl. This is the only package that imports torch, and it needs the `train` extra."""

import importlib
import os

import warp as wp

from stc_mpm_sim.core.extras import require_extra
from stc_mpm_sim.core.warp_log import start_warp


def _import_skrl_alone() -> None:
    """Under torchrun, skrl starts NCCL as it is imported, even with no GPU. `ranks` starts the group instead."""
    count = os.environ.pop("WORLD_SIZE", None)
    try:
        with wp.ScopedLogLevel(wp.LOG_WARNING):  # Warp's banner would spoil `eval --json`
            start_warp()  # or skrl would, with a warning on any machine that has no GPU
            importlib.import_module("skrl")
    finally:
        if count is not None:
            os.environ["WORLD_SIZE"] = count


require_extra("train", "training, or a trained policy,", "torch", "skrl", "tensorboard")
_import_skrl_alone()
