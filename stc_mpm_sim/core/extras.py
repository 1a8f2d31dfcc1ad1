"""What the optional extras install."""

import shlex
import sys
from importlib.util import find_spec

from stc_mpm_sim.core.errors import InputError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        command = f"{shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
        raise InputError(f"{purpose} needs the {extra} extra; in a clone of STC-MPM, run: {command}")
