"""Find the kinds of shape: every `Solid` with `Keys` that a file in geometry/shapes defines."""

import dataclasses
import importlib
import pkgutil

from stc_mpm_sim.geometry import shapes
from stc_mpm_sim.geometry.solid import Solid


def _find_kinds() -> dict[str, type[Solid]]:
    kinds = {}
    for file in pkgutil.iter_modules(shapes.__path__):
        for kind in vars(importlib.import_module(f"{shapes.__name__}.{file.name}")).values():
            if isinstance(kind, type) and issubclass(kind, Solid) and "Keys" in vars(kind):
                kinds[dataclasses.fields(kind.Keys)[0].name] = kind
    return kinds


SHAPE_KINDS = _find_kinds()  # by the key that names each in a task file
