"""Interpolations in users' files, and text that only looks like one.

OmegaConf takes every ${…} for an interpolation, and ??? for a missing value.
"""

import re
from collections.abc import Callable
from typing import Any

from omegaconf import DictConfig, ListConfig, OmegaConf, TupleConfig
from omegaconf.errors import GrammarParseError, InterpolationResolutionError


def _first_name(block: str, *, _root_: DictConfig) -> Any:
    """`${stc.first:scene.bodies}` is the first body's name, so a base's terms can follow a body that replaces it."""
    return next(iter(OmegaConf.select(_root_, block)))


OmegaConf.register_resolver("stc.first", _first_name, replace=True)


def escaped(value: Any) -> Any:
    """A text, or plain dicts and lists, in the form from which OmegaConf reads back every text unchanged."""
    return _map_texts(value, lambda text, _key: _escape(text))


def with_stray_marks_escaped(value: Any, key: str = "") -> Any:
    """As `escaped`, but well-formed interpolations stay. `key` is the value's own."""
    return _map_texts(value, lambda text, key: text if _interpolates(text, key) else _escape(text), key)


def resolved(node: DictConfig | ListConfig | TupleConfig, key: Any) -> Any:
    """A node's child with its interpolations filled in. A text with one that names nothing is kept as it is written."""
    try:
        return node[key]
    except InterpolationResolutionError:
        return str(node._get_node(key))


def _escape(text: str) -> str:
    return f"\\{text}" if text.lstrip("\\") == "???" else re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _interpolates(text: str, key: str) -> bool:
    """A description may quote keys, but it calls no resolver, such as the one that reads the environment."""
    if text.startswith("\\") and text.lstrip("\\") == "???":  # already escaped
        return True
    if "${" not in text or (key == "description" and re.search(r"(?<!\\)\$\{[^}]*:", text)):
        return False
    try:
        OmegaConf.create([text])
    except GrammarParseError:
        return False
    return True


def _map_texts(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _map_texts(child, change, name) for name, child in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    return change(value, key) if isinstance(value, str) else value
