"""What the optional extras install."""

from importlib.util import find_spec

from stc_mpm_sim.errors import InputError


def require_extra(extra: str, module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"{purpose} needs the {extra} extra; in a clone of STC-MPM, run: pip install '.[{extra}]'")
