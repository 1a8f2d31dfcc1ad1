"""Turn a file's keys into its config, and say where and why they do not fit.

OmegaConf can do this too, but it loses the key inside a list, speaks of its own types, and is slow on a long path.
"""

import dataclasses
import difflib
import re
import reprlib
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

from stc_mpm_sim.core.errors import InputError

Config = TypeVar("Config")

_TRUTHS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(("false", "no", "off", "n", "0"), False)
_FORMS = {
    float: "a number in SI units, as 0.5 or 2e5",
    int: "a whole number",
    bool: "true or false",
    str: "text",
    list: "a list, as [a, b]",
}


def build_config(schema: type[Config], keys: dict[str, Any], name: str = "") -> Config:
    """`schema` is a dataclass, and `name` comes before each key in a message."""
    return cast(Config, _convert(schema, keys, name))


def _convert(kind: Any, value: Any, key: str) -> Any:
    if isinstance(kind, UnionType):
        (given,) = set(get_args(kind)) - {NoneType}
        return None if value is None else _convert(given, value, key)
    form = get_origin(kind) or kind
    if form is Any:
        return value
    if form is list and isinstance(value, list):
        return [_convert(get_args(kind)[0], item, f"{key}[{index}]") for index, item in enumerate(value)]
    if form is dict and isinstance(value, dict):
        return {_name(name, key): _convert(get_args(kind)[1], item, f"{key}.{name}") for name, item in value.items()}
    if dataclasses.is_dataclass(form) and isinstance(value, dict):
        return _block(kind, value, key)
    if form in (float, int, bool, str) and (scalar := _scalar(form, value)) is not None:
        return scalar
    found = "empty" if value is None else reprlib.repr(value)
    if isinstance(value, str) and "${" in value:
        found = f"{value!r:.200}, which names no key that the file sets"
    raise InputError(f"{key} must be {_FORMS.get(form, 'a block of keys, as {key: value}')}, but it is {found}")


def _scalar(form: type, value: Any) -> Any:
    """None if it is not of that form. A number may come as text, and a whole one as 1e6."""
    if value is None or isinstance(value, dict | list | bytes):
        return None
    text = str(value)
    if form is bool:
        return _TRUTHS.get(text.lower())
    if form is str:
        return text
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    if form is float:
        return number
    return (value if isinstance(value, int) else int(number)) if number.is_integer() else None


def _name(name: Any, key: str) -> str:
    if not isinstance(name, str):
        raise InputError(f"{key} has a name that YAML reads as {name!r}; start it with a letter, or put it in quotes")
    return name


def _block(schema: Any, keys: dict[Any, Any], key: str) -> Any:
    fields, prefix = {field.name: field for field in dataclasses.fields(schema)}, f"{key}." if key else ""
    for name in keys:
        if name not in fields:
            raise InputError(f"{prefix}{name!s:.80} is not a key; {_guess(str(name), list(fields))}")
    for name, field in fields.items():
        if name not in keys and field.default is field.default_factory:  # both are MISSING
            raise InputError(f"{prefix}{name} is required")
    return schema(**{name: _convert(fields[name].type, value, prefix + name) for name, value in keys.items()})


def _guess(name: str, known: list[str]) -> str:
    if re.fullmatch(r"\d+(e.*)?", name):
        return "a decimal mark is a point, and a comma starts the next key"
    if name.partition(":")[0] in known:
        return "put a space after the colon"
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else f"check its indentation, or choose from: {', '.join(known)}"
