"""Build and check configs with pydantic, and word its errors for someone who edits a YAML file.

A config is a tree of plain dataclasses. `constraints.py` has the types that limit their fields.
"""

import dataclasses
import difflib
import re
import reprlib
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails, PydanticKnownError, SchemaValidator, core_schema

from stc_mpm_sim.core.errors import InputError

Config = TypeVar("Config")

_SETTINGS = ConfigDict(extra="forbid", revalidate_instances="always", coerce_numbers_to_str=True)
_FROM_A_FILE = "from a file"  # pydantic's context while a number may still be text
_UNKNOWN_KEY = ("unexpected_keyword_argument", "invalid_key")
_FORMS = {  # by the first word of pydantic's name for the error
    "float": "a number in SI units, as 0.5 or 2e5",
    "finite": "a finite number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "list": "a list, as [a, b]",
    **dict.fromkeys(("dict", "dataclass"), "a block of keys, as {key: value}"),
}


def build_config(schema: type[Config], keys: dict[str, Any], name: str = "") -> Config:
    """Build the dataclass `schema` from a file's keys. `name` comes before each key in a message."""
    return cast(Config, _validate(schema, keys, name, context=_FROM_A_FILE))


def check_fields(config: Any, name: str = "") -> None:
    """Check every field in a tree of dataclasses, which a program may have edited, against its type."""
    _validate(type(config), config, name, extra="ignore")  # a subclass may stand in for a dataclass


@cache
def adapter(schema: Any) -> TypeAdapter[list[Any]]:
    """pydantic's view of a list of `schema`. It takes no settings for a bare dataclass."""
    return TypeAdapter(list[schema], config=_SETTINGS)


def forget_schemas() -> None:
    """Call it after a dataclass has gained or lost a field."""
    adapter.cache_clear()
    _validator.cache_clear()


def forms_of(kind: Any) -> list[Any]:
    """The members of a union, or else the type alone, without their constraints."""
    if get_origin(kind) is Annotated:
        return forms_of(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return [form for member in get_args(kind) for form in forms_of(member)]
    return [kind]


def field_types(kind: Any) -> dict[Any, Any]:
    """The type of each field by its name. It is empty unless `kind` is a dataclass."""
    is_block = isinstance(kind, type) and dataclasses.is_dataclass(kind)
    return {field.name: field.type for field in dataclasses.fields(kind)} if is_block else {}


def _validate(schema: Any, value: Any, name: str, **options: Any) -> Any:
    try:
        return _validator(schema).validate_python([value], **options)[0]
    except ValidationError as error:
        errors = error.errors()
    # A misspelt key also leaves the right one missing. Of a union's members, the one that got furthest was meant.
    first = min(errors, key=lambda own: (own["type"] not in _UNKNOWN_KEY, -len(own["loc"]), _is_word(own)))
    message = _message(first, *_locate(schema, first["loc"][1:], name))
    for other in filter(_is_word, errors):
        if other is not first and other["loc"][:-1] == first["loc"][:-1] and "literal[" in str(other["loc"][-1]):
            message += f"; it may also be {other['ctx']['expected']}"
    raise InputError(message)


def _is_word(error: ErrorDetails) -> bool:
    return error["type"] == "literal_error"


@cache
def _validator(schema: Any) -> SchemaValidator:
    """pydantic's own, with `_number` before every number and `_list` before every list, constrained or not."""
    guards = {"float": _number, "int": _number, "list": _list}

    def guarded(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(guarded, node))
        if not isinstance(node, dict):
            return node
        own = {key: guarded(child) for key, child in node.items()}
        guard = guards.get(node["type"]) if isinstance(node.get("type"), str) else None
        return core_schema.with_info_before_validator_function(guard, own) if guard else own

    return SchemaValidator(guarded(adapter(schema).core_schema))


def _number(value: Any, info: ValidationInfo) -> Any:
    """A file may give a number as text, with a typeset minus. pydantic alone would also take `yes` for 1."""
    if isinstance(value, str) and info.context == _FROM_A_FILE:
        with suppress(ValueError):
            return int(value) if value.isdigit() else float(value.replace("−", "-"))
    if isinstance(value, bool | str | bytes):
        raise PydanticKnownError("float_type")
    return value


def _list(value: Any, _info: ValidationInfo) -> Any:
    """pydantic alone would take any iterable, but an edited config is used as it is."""
    if not isinstance(value, list | tuple):
        raise PydanticKnownError("list_type")
    return value


def _locate(kind: Any, location: tuple[Any, ...], key: str) -> tuple[str, list[str]]:
    """The dotted key at one of pydantic's locations, and the fields of the block that it is in."""
    fields: dict[Any, Any] = {}
    for part in location:
        forms = [form for form in forms_of(kind) if form is not NoneType]
        if len(forms) > 1:  # the part names the member of a union
            kind = next((form for form in forms if form.__name__ in part), Any)
            continue
        fields = field_types(forms[0])
        dot = "." * bool(key and not key.endswith(" "))
        key += f"[{part}]" if get_origin(forms[0]) is list else f"{dot}{part!s:.80}"
        kind = fields.get(part) if fields else (get_args(forms[0]) or (Any,))[-1]
    return key, list(fields)


def _message(error: ErrorDetails, key: str, siblings: list[str]) -> str:
    kind, value = error["type"], error["input"]
    if kind == "invalid_key":  # YAML has read it as a number or a truth
        return f"{key.removesuffix(str(error['loc'][-1]))}{value} is not a key; {_guess(str(value), siblings)}"
    if kind in _UNKNOWN_KEY:
        return f"{key} is not a key; {_guess(str(error['loc'][-1]), siblings)}"
    if kind == "missing":
        return f"{key} is required"
    if kind == "value_error":
        return f"{key} {str(error['ctx']['error']).strip()}"
    if error["loc"][-1] == "[key]":
        block = key.rsplit(".", 2)[0]
        return f"{block} has a name that YAML reads as {value!r}; start it with a letter, or put it in quotes"
    found = "empty" if value is None else reprlib.repr(value)
    if isinstance(value, str) and "${" in value:
        found = f"{value!r:.200}, which names no key that the file sets"
    form = _FORMS.get(kind.partition("_")[0])
    rule = f"must be {form}" if form else re.sub(r"^\w+ should", "must", error["msg"])
    return f"{key} {rule}, but it is {found}"


def _guess(name: str, known: list[str]) -> str:
    if re.fullmatch(r"\d+(e.*)?", name):
        return "a decimal mark is a point, and a comma starts the next key"
    if name.partition(":")[0] in known:
        return "put a space after the colon"
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else f"check its indentation, or choose from: {', '.join(known)}"
