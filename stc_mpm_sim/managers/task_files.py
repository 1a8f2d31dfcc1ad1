"""Read and write task files."""

import copy
import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from stc_mpm_sim.catalog import paper_tasks, shipped_tasks
from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry.config import SHAPE_KINDS
from stc_mpm_sim.managers.task_config import FORMAT_VERSION, TaskConfig
from stc_mpm_sim.materials.config import LAW_VALUES, LAWS, MaterialConfig

MAX_FILE_BYTES = 1_000_000
MAX_YAML_NODES = 100_000  # about 8,000 waypoints


def load_task(task: str | Path | dict[str, Any], overrides: Sequence[str] = ()) -> TaskConfig:
    """A shipped name, a YAML path or a dict of a file's keys, with KEY=VALUE overrides. Raises InputError."""
    named = shipped_tasks() | paper_tasks()
    path = Path("the task") if isinstance(task, dict) else named.get(str(task), Path(task))
    written = _from_dict(task) if isinstance(task, dict) else _read(path)
    try:
        _anchor_meshes(written, path.parent)
        _drop_replaced_laws(written, overrides)
        for override in overrides:
            _apply(written, override)
        _anchor_meshes(written, Path.cwd())
        config = cast(TaskConfig, OmegaConf.to_object(OmegaConf.merge(TaskConfig, written)))
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is required; add it to {path.name}") from error
    except OmegaConfBaseException as error:
        key = _misfit(OmegaConf.to_container(written), []) or error.full_key or path.name
        cause = str(error).splitlines()[0]
        if re.search("subclass|Node|merge", cause, re.IGNORECASE):  # OmegaConf's own words for these help no one
            cause = (
                "this has the wrong form: it is not the {key: value} block, [list] or value that docs/tasks.md gives"
            )
        raise InputError(f"{key}: {cause}") from error
    config.check()
    return config


def with_presets_written_out(config: TaskConfig) -> TaskConfig:
    resolved = copy.deepcopy(config)
    for material in resolved.scene.materials:
        material.law = material.law_name
        for name in material.value_names:
            setattr(material, name, material.value(name))
    return resolved


def dump_task(config: TaskConfig) -> str:
    """With every default and preset value, so that later releases run it the same way."""
    return OmegaConf.to_yaml(dataclasses.asdict(with_presets_written_out(config)))


def _from_dict(keys: dict[str, Any]) -> DictConfig:
    try:
        return OmegaConf.create(keys)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: use plain numbers, strings, lists and dicts, not NumPy's") from error


def _read(path: Path) -> DictConfig:
    if not path.is_file():
        raise InputError(f"no task named {path}; give a YAML file or one of: {', '.join(shipped_tasks())}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a task file")
    try:
        with path.open("rb") as file:
            written = OmegaConf.load(file, max_yaml_expanded_nodes=MAX_YAML_NODES)
    except (yaml.YAMLError, OmegaConfBaseException, OSError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as YAML: {' '.join(str(error).split())}") from error
    if not isinstance(written, DictConfig):
        raise InputError(f"{path} must hold keys such as `scene:`, not a list")
    if str(version := written.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise InputError(f"{path} has format_version {version}, and this release reads {FORMAT_VERSION}")
    return written


def _misfit(value: Any, keys: list[Any]) -> str | None:
    """The deepest key that the schema rejects. OmegaConf leaves it out of some of its errors."""
    nested = value
    for key in reversed(keys):
        nested = {key: nested}
    try:
        OmegaConf.merge(TaskConfig, nested)
    except (OmegaConfBaseException, TypeError):
        inner = (_misfit(child, [*keys, key]) for key, child in (value.items() if isinstance(value, dict) else ()))
        return next(filter(None, inner), ".".join(map(str, keys)))
    return None


def _blocks(node: Any, kind: str, key: str = "scene") -> Iterator[tuple[str, DictConfig]]:
    """Every block of one name under a key. Whatever is malformed is passed over here, and named by the schema."""
    if isinstance(child := node.get(key.rpartition(".")[2]), DictConfig):
        if key.endswith(f".{kind}"):
            yield key, child
        for name in child:
            yield from _blocks(child, kind, f"{key}.{name!s}")


def _anchor_meshes(written: DictConfig, folder: Path) -> None:
    for _, shape in _blocks(written, "shape"):
        if isinstance(shape.get("mesh"), str):
            shape.mesh = str((folder / Path(shape.mesh).expanduser()).resolve())


def _kinds(shape: DictConfig) -> set[str]:
    return {kind for kind in SHAPE_KINDS if shape.get(kind) is not None}


def _drop_replaced_laws(written: DictConfig, overrides: Sequence[str]) -> None:
    """Another preset brings its own law, and another law has no use for the old one's values.

    Only the file's values go, so the order of the overrides does not matter.
    """
    if not any("preset" in override or "law" in override for override in overrides):
        return
    overridden = copy.deepcopy(written)
    for override in overrides:
        _apply(overridden, override)
    materials = dict(_blocks(overridden, "material"))
    for key, old in _blocks(written, "material"):
        new = materials.get(key, old)
        stale: set[str] = set()
        if new.get("preset", MaterialConfig.preset) != old.get("preset", MaterialConfig.preset):
            stale = {"law", *LAW_VALUES}
        elif (law := new.get("law")) != old.get("law"):
            stale = set(LAW_VALUES) - set(LAWS.get(str(law), ()))
        for name in stale:
            old.pop(name, None)


def _apply(written: DictConfig, override: str) -> None:
    if "=" not in override:
        raise InputError(f"the override {override!r} must look like KEY=VALUE, with no spaces around the =")
    before = {key: _kinds(shape) for key, shape in _blocks(written, "shape")}
    try:
        written.merge_with_dotlist([override])
    except (yaml.YAMLError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"cannot apply the override {override!r}: {str(error).splitlines()[0]}") from error
    # Naming another kind of shape replaces the old one.
    for key, shape in _blocks(written, "shape"):
        old = before.get(key, set())
        if _kinds(shape) - old:
            for name in old | ({"scale"} if "mesh" in old else set()):
                shape.pop(name, None)
