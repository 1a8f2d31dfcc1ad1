"""A config's JSON Schema, loosened to what a YAML file may hold before it is merged and resolved."""

import inspect
import math
import re
from contextlib import suppress
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from stc_mpm_sim.core.schema import adapter

_INTERPOLATION = {"type": "string", "pattern": r"\$\{"}
_NUMBER_AS_TEXT = {"type": "string", "pattern": r"^[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"}  # YAML 1.1 reads 2e5 so
_COMMENTED_FIELD = re.compile(r"(?m)^ {4,8}(\w+): .*?  # (.*)$")


class _ForEditors(GenerateJsonSchema):
    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        """A key's description is the comment beside its field."""
        block = super().dataclass_schema(schema)
        for owner in (*schema["cls"].__mro__[-2::-1], *getattr(schema["cls"], "takes_keys_from", ())):
            with suppress(OSError, TypeError):  # a class that a registry has made has no source
                for name, comment in _COMMENTED_FIELD.findall(inspect.getsource(owner)):
                    block["properties"].get(name, {})["description"] = comment
        del block["title"]
        return block

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def editor_schema(config: type) -> dict[str, Any]:
    """The JSON Schema of a file of the dataclass `config`.

    Any value may be an interpolation or null, and no key is required, since a base may give it.
    """
    blocks = adapter(config).json_schema(schema_generator=_ForEditors)["$defs"]
    blocks = {name: _loosened(block) for name, block in blocks.items()}
    root = blocks.pop(config.__name__)
    blocks |= {"Interpolation": _INTERPOLATION, "NumberAsText": _NUMBER_AS_TEXT}
    return {"$schema": GenerateJsonSchema.schema_dialect, **root, "$defs": blocks}


def _loosened(schema: dict[str, Any]) -> dict[str, Any]:
    # JSON has no infinity, for a limit or a default.
    own = {key: value for key, value in schema.items() if key != "required" and value not in (math.inf, -math.inf)}
    if "properties" in own:
        own["properties"] = {name: _value(child, may_be_null=True) for name, child in own["properties"].items()}
    for key in ("additionalProperties", "items"):
        if isinstance(own.get(key), dict) and own[key]:
            own[key] = _value(own[key], may_be_null=key != "items")
    return own


def _value(schema: dict[str, Any], *, may_be_null: bool) -> dict[str, Any]:
    own = dict(schema)
    notes: dict[str, Any] = {key: own.pop(key) for key in ("description", "default") if key in own}
    forms = [_loosened(form) for form in own.get("anyOf", [own])]
    if any(form.get("type") in ("number", "integer") for form in forms):
        forms.append({"$ref": "#/$defs/NumberAsText"})
    if may_be_null and {"type": "null"} not in forms:
        forms.append({"type": "null"})
    return _loosened(notes) | {"anyOf": [*forms, {"$ref": "#/$defs/Interpolation"}]}
