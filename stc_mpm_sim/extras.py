"""What the optional extras install."""

from importlib.util import find_spec

from stc_mpm_sim.errors import InputError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"{purpose} needs the {extra} extra; in a clone of STC-MPM, run: pip install '.[{extra}]'")
