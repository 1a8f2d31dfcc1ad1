"""Merge the keys of one file over those of its base."""

import dataclasses
import difflib
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from omegaconf import DictConfig, ListConfig

from stc_mpm_sim.core.errors import InputError


def merge_over(base: DictConfig, own: DictConfig, schema: type) -> None:
    """Merge `own` into `base`, using `own` up. Blocks merge, and a list or a value replaces the base's.

    A null removes its key, so that the default applies. It stays only where the dataclass `schema` takes None as a
    value, such as for a scene with no table.
    """
    _apply_nulls(base, own, schema, "")
    base.merge_with(own)


def _apply_nulls(base: DictConfig | None, own: DictConfig, kind: Any, prefix: str) -> None:
    inherited = {} if base is None else dict(base.items_ex(resolve=False))
    fields = {field.name: field.type for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else None
    if kind is Any and base is None:  # a term's own data, with nothing under it to remove
        return
    for name, value in own.items_ex(resolve=False):
        if fields is not None and name not in fields:  # the schema names it later
            continue
        forms = _forms(fields[str(name)] if fields else (get_args(kind) or (Any,))[-1])
        old = inherited.get(name)
        if value is None and not (fields and NoneType in forms) and not (Any in forms and base is None):
            if not fields and name not in inherited:
                _refuse_misspelling(prefix, str(name), [str(known) for known in inherited])
            del own[name]
        elif isinstance(value, DictConfig):
            block = next((form for form in forms if dataclasses.is_dataclass(form) or get_origin(form) is dict), Any)
            _apply_nulls(old if isinstance(old, DictConfig) else None, value, block, f"{prefix}{name!s}.")
            if not isinstance(old, ListConfig):
                continue
        if base is not None and name in inherited:  # OmegaConf merges no list with a block, and keeps a key's place
            if name in own.keys():  # noqa: SIM118, since `in own` would resolve an interpolation
                base[name] = None
            else:
                del base[name]


def _forms(kind: Any) -> list[Any]:
    """The members of a union, or else the type alone, without constraints."""
    if get_origin(kind) is Annotated:
        return _forms(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [form for member in get_args(kind) for form in _forms(member)]
    return [kind]


def _refuse_misspelling(prefix: str, name: str, inherited: list[str]) -> None:
    if close := difflib.get_close_matches(name, inherited, n=1, cutoff=0.75):
        raise InputError(f"{prefix}{name} is null, but the base has none to remove; did you mean {close[0]}?")
