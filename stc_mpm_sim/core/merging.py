"""Merge the keys of one file over those of its base."""

import difflib
from types import NoneType
from typing import Any, get_args, get_origin

from omegaconf import DictConfig, ListConfig, OmegaConf

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.schema import field_types, forms_of


def merge_over(base: DictConfig, own: DictConfig, schema: type) -> None:
    """Merge `own` into `base`, using `own` up. Blocks merge, and a list or a value replaces the base's.

    A null removes its key, so that the default applies. It stays only where the dataclass `schema` takes None as a
    value, such as for a scene with no table.
    """
    _apply_nulls(base, own, schema, "")
    base.merge_with(own)


def empty_blocks(base: DictConfig, keys: Any, source: str) -> None:
    """Empty the base's blocks at these dotted keys, which the file `source` lists under `replace`."""
    if not isinstance(keys, ListConfig):
        raise InputError(f"{source}: replace must be a list of the base's blocks, as [rewards, scene.bodies]")
    for key in map(str, keys):
        if not isinstance(OmegaConf.select(base, key), DictConfig):
            raise InputError(f"{source}: replace names {key}, but the base has no such block")
        OmegaConf.update(base, key, {}, merge=False)


def _apply_nulls(base: DictConfig | None, own: DictConfig, kind: Any, prefix: str) -> None:
    if kind is Any and base is None:  # a new term's own data, with nothing under it to remove
        return
    inherited: dict[Any, Any] = {} if base is None else dict(base.items_ex(resolve=False))
    fields = field_types(kind)
    for name, value in own.items_ex(resolve=False):
        if fields and name not in fields:  # the schema names it later
            continue
        forms = forms_of(fields[name] if fields else (get_args(kind) or (Any,))[-1])
        old = inherited.get(name)
        is_value = NoneType in forms if fields else Any in forms and base is None
        if value is None and not is_value:
            del own[name]
            if base is not None and name in inherited:
                del base[name]
            elif not fields:
                _refuse_misspelling(prefix, str(name), list(map(str, inherited)))
        elif isinstance(value, DictConfig) and not isinstance(old, ListConfig):
            block = next((form for form in forms if field_types(form) or get_origin(form) is dict), Any)
            _apply_nulls(old if isinstance(old, DictConfig) else None, value, block, f"{prefix}{name!s}.")
        elif base is not None and name in inherited:
            base[name] = None  # OmegaConf merges no list with a block; the key keeps its place


def _refuse_misspelling(prefix: str, name: str, inherited: list[str]) -> None:
    if close := difflib.get_close_matches(name, inherited, n=1, cutoff=0.75):
        raise InputError(f"{prefix}{name} is null, but the base has none to remove; did you mean {close[0]}?")
