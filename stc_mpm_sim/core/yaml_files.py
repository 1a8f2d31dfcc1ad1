"""Read the YAML that users write: task files, agent files and KEY=VALUE overrides."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, ListConfig, OmegaConf, TupleConfig
from omegaconf.errors import OmegaConfBaseException
from yaml.constructor import ConstructorError

from stc_mpm_sim.core.errors import InputError, require_file
from stc_mpm_sim.core.interpolation import resolved, with_stray_marks_escaped

MAX_FILE_BYTES = 5e6
MAX_VALUES = 150_000  # keys, numbers and blocks, with aliases and interpolations written out; 13 to a waypoint
MAX_DEPTH = 32
MAX_REPEATS = 1000  # of blocks and lists, by interpolations
MAX_TEXT_GROWTH = 100  # the product, over the values that others name, of the interpolations that each joins

_TOO_MANY = f"over {MAX_VALUES:,} keys and values, with every alias and ${{…}} written out; thin out any long path"
_TOO_DEEP = f"blocks and lists nest over {MAX_DEPTH} deep"
_SYNTAX = "Indent with spaces, put a plain space after each colon, and put text that holds : or \\ in single quotes"
_QUOTES = "Close each bracket, and put text that holds a #, a : or a bracket in quotes"
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7]+")
_TWO_WITH_A_COMMA = rb"-?\d+,0*[1-9]\d*, +-?[\d.]+|-?[\d.]+, +-?\d+,0*[1-9]\d*"
_ZERO_AFTER_A_COMMA = rb"[^]\n]*\d,0\d[^]\n]*"
_DECIMAL_COMMA = re.compile(rb"(?m)^[^#\n]*(position[:=] *\[ *(%b|%b) *\])" % (_TWO_WITH_A_COMMA, _ZERO_AFTER_A_COMMA))
_TEXT_KEY = re.compile(r"description|policy|scene\b.*\bshape\W+mesh]?|scene\W+robots?\b.*\bmodel]?")
_QUOTED_OR_NULL = re.compile(r"""(?s)'([^']|'')*'|"([^"\\]|\\.)*"|null""")
_TAG = "tag:yaml.org,2002:"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML in which 2e5 is a number, and a date or a description is text."""

    def construct_document(self, node: yaml.Node) -> Any:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value == "description" and isinstance(value, yaml.ScalarNode):
                value.tag = f"{_TAG}str"
        return super().construct_document(node)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Merge each `<<`, whose keys the block's own replace. YAML would drop one of two own keys in silence."""
        names = Counter(key.value for key, _ in node.value if key.tag == f"{_TAG}str")
        for key, _ in reversed(node.value):
            if key.tag == f"{_TAG}str" and names[key.value] > 1:
                raise ConstructorError(None, None, f"found duplicate key {key.value}", key.start_mark)
        super().flatten_mapping(node)
        node.value = list({(key.tag, str(key.value)): (key, value) for key, value in node.value}.values())


_Loader.add_implicit_resolver(f"{_TAG}float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789")
_Loader.add_constructor(f"{_TAG}timestamp", yaml.SafeLoader.construct_yaml_str)


def read_yaml(path: Path) -> DictConfig:
    require_file(path, MAX_FILE_BYTES, "a task or agent file is short text")
    data = path.read_bytes()  # so that YAML itself reads a byte-order mark
    _refuse_decimal_comma(data, str(path))
    try:
        _screen(data, str(path))
        keys = yaml.load(data, _Loader) or {}
        if not isinstance(keys, dict):
            found = "a list" if isinstance(keys, list) else f"{keys!r:.80}"
            raise InputError(f"{path} must hold lines of `key: value`, not {found}")
        return OmegaConf.create(with_stray_marks_escaped(keys))
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as YAML in UTF-8") from error
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "simple key" in str(error.context) else error.problem_mark
        line = mark.line if mark else 0
        text = b"".join(data.splitlines()[line : line + 1]).decode(errors="replace").replace("\0", "")
        remedy = "" if isinstance(error, ConstructorError) else f". {_SYNTAX}"
        raise InputError(f"{path}: bad YAML by line {line + 1}, {text[:120]!r}: {error.problem}{remedy}") from error
    except InputError:
        raise
    except (OmegaConfBaseException, ValueError) as error:
        raise InputError(f"{path}: {explain(error)}") from error


def apply_override(written: DictConfig, override: str) -> None:
    key, equals, value = override.partition("=")
    source = f"the override {override[:200]!r}"
    if not equals:
        raise InputError(f"{source} must look like KEY=VALUE, with no spaces around the =")
    if key.count(".") + key.count("[") > MAX_DEPTH:
        raise InputError(f"{source}: {_TOO_DEEP}")
    try:
        OmegaConf.update(written, key, with_stray_marks_escaped(_override_value(key, value, source), key))
    except InputError:
        raise
    except (yaml.YAMLError, OmegaConfBaseException, ValueError, TypeError, IndexError) as error:
        cause = f"{error.problem}. {_QUOTES}" if isinstance(error, yaml.MarkedYAMLError) else explain(error)
        raise InputError(f"cannot apply {source}: {cause}") from error


def _override_value(key: str, value: str, source: str) -> Any:
    """The shell has already delimited the value, so it holds no comment, and a text needs no quotes."""
    is_text = _TEXT_KEY.fullmatch(key) or (" #" in value and not value.lstrip().startswith(("[", "{")))
    if is_text and not _QUOTED_OR_NULL.fullmatch(value.strip()):
        return value
    _refuse_decimal_comma(f"{key}={value}".encode(), source)
    _screen(value.encode(), source)
    return yaml.load(value, _Loader)


def overridden_keys(overrides: Iterable[str]) -> set[str]:
    """The dotted key of each value that these overrides give, however they spell it. A list counts as one value."""

    def dotted(value: Any, key: str) -> set[str]:
        if not isinstance(value, dict):
            return {key.removeprefix(".")}
        return {leaf for name, child in value.items() for leaf in dotted(child, f"{key}.{name}")}

    keys: set[str] = set()
    for override in overrides:
        apply_override(alone := OmegaConf.create({}), override)
        keys |= dotted(OmegaConf.to_container(alone), "")
    return keys


def plain_keys(written: DictConfig) -> dict[str, Any]:
    """As dicts and lists, with interpolations resolved. One that names a block can multiply it, so they are counted."""
    values, repeats, seen = count(), count(), set()

    def plain(node: Any, depth: int) -> Any:
        if next(values) > MAX_VALUES:
            raise InputError(f"the input has {_TOO_MANY}")
        if not isinstance(node, DictConfig | ListConfig | TupleConfig):
            return node
        if depth > MAX_DEPTH:
            raise InputError(f"the input's {_TOO_DEEP}")
        if id(node) in seen and next(repeats) > MAX_REPEATS:
            raise InputError(f"${{…}} interpolations repeat blocks over {MAX_REPEATS:,} times; use YAML's aliases")
        seen.add(id(node))
        if isinstance(node, DictConfig):
            return {key: plain(resolved(node, key), depth + 1) for key in node}
        return [plain(resolved(node, index), depth + 1) for index in range(len(node))]

    try:
        return dict(plain(written, 0))
    except OmegaConfBaseException as error:
        raise InputError(explain(error)) from error


def explain(error: Exception) -> str:
    """OmegaConf's errors end in lines about its own types."""
    key, cause = getattr(error, "full_key", None), str(error).partition("\n")[0]
    return f"{key}: {cause}" if key else cause


def _refuse_decimal_comma(text: bytes, source: str) -> None:
    """A position may have two numbers or three, so its length would not give one away."""
    if misread := _DECIMAL_COMMA.search(text):
        raise InputError(
            f"{source}: {misread[1].decode()} may hold a decimal comma; write 0.5 for a half, and a space after each "
            "comma between numbers"
        )


def _screen(text: bytes, source: str) -> None:
    """Refuse, before any of it is built, what is too large and what YAML would silently misread."""
    events: Iterable[Any] = yaml.parse(text, _Loader)
    values, growth, key = 0, 1, ""
    named = set(re.findall(r"(\w+)]? *}", " ".join(re.findall(r"\${[^\n]*", text.decode(errors="replace")))))
    blocks: list[tuple[str | None, int]] = []  # those that are open: the anchor, and the values before it
    sizes: dict[str | None, int] = {}
    for event in events:
        where = f"{source}, line {event.start_mark.line + 1}"
        if isinstance(event, yaml.CollectionStartEvent):
            blocks.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = blocks.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
            if any(anchor == event.anchor for anchor, _ in blocks):
                raise InputError(f"{where}: the alias *{event.anchor} is inside the block that it names")
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
            if key in named or any(map(str.isdigit, named)):  # a list's items have no key
                growth *= max(1, event.value.count("${"))
            if event.implicit[0] and key != "description" and _OCTAL.fullmatch(event.value):
                raise InputError(f"{where}: YAML would read {event.value} as octal; drop its leading zero")
            key = event.value
        if len(blocks) > MAX_DEPTH or values > MAX_VALUES:
            raise InputError(f"{where}: {_TOO_MANY if values > MAX_VALUES else _TOO_DEEP}")
        if growth > MAX_TEXT_GROWTH:
            raise InputError(f"{where}: too many values join several ${{…}} interpolations; write some of them out")
