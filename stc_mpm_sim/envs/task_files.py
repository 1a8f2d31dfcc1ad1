"""Read and write task files."""

import copy
import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stc_mpm_sim.core.catalog import paper_tasks, shipped_tasks
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.interpolation import escaped, resolved, with_stray_marks_escaped
from stc_mpm_sim.core.schema import build_config
from stc_mpm_sim.core.yaml_files import apply_override, explain, overridden_keys, plain_keys, read_yaml
from stc_mpm_sim.envs.task_versions import migrate, refuse_gltf_stood_up_by_hand
from stc_mpm_sim.geometry.config import SHAPE_KINDS
from stc_mpm_sim.managers.config import TaskConfig
from stc_mpm_sim.materials.config import COMMON_VALUES, LAW_VALUES, LAWS


def load_task(task: str | Path | dict[str, Any], overrides: Sequence[str] = ()) -> TaskConfig:
    """A shipped name, a YAML path or a dict of a file's keys, with KEY=VALUE overrides. Raises InputError."""
    if isinstance(overrides, str | dict):
        raise InputError(f"overrides must be a list of KEY=VALUE strings, not {overrides!r}")
    named = shipped_tasks() | paper_tasks()
    path = Path() if isinstance(task, dict) else named.get(str(task), Path(os.path.expanduser(task)))
    written = _from_dict(task) if isinstance(task, dict) else _read(path)
    try:
        _anchor_meshes(written, path.parent)
        shapes = [shape for _, shape in _blocks(written, "shape")]
        migrate(written, shapes, "the task" if isinstance(task, dict) else str(path))
        _drop_replaced_values(written, overrides)
        for override in overrides:
            _apply(written, override)
        _anchor_meshes(written, Path.cwd())
    except OmegaConfBaseException as error:  # from an interpolation
        raise InputError(explain(error)) from error
    config = build_config(TaskConfig, plain_keys(written))
    config.check()
    if "format_version" not in written:
        refuse_gltf_stood_up_by_hand(config.scene)
    return config


def with_presets_written_out(config: TaskConfig) -> TaskConfig:
    full = copy.deepcopy(config)
    for material in full.scene.materials:
        material.law = material.law_name
        for name in material.value_names:
            setattr(material, name, material.value(name))
    return full


def dump_task(config: TaskConfig) -> str:
    """With every default and preset value, so that later releases run it the same way."""
    keys = dataclasses.asdict(with_presets_written_out(config))
    # Other programs read this file too, so a ${…} is escaped only if it would not read back as it is.
    safe = escaped(keys)
    unchanged = safe == keys or (with_stray_marks_escaped(keys) == keys == plain_keys(_from_dict(keys)))
    return OmegaConf.to_yaml(keys if unchanged else safe)


def _from_dict(keys: dict[str, Any]) -> DictConfig:
    try:
        return OmegaConf.create(with_stray_marks_escaped(keys))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: use plain numbers, strings, lists and dicts, not NumPy's") from error


def _read(path: Path) -> DictConfig:
    if not os.path.isfile(path):
        raise InputError(f"no task named {path}; give a YAML file or one of: {', '.join(shipped_tasks())}")
    return read_yaml(path)


def _blocks(node: DictConfig, kind: str, key: str = "") -> Iterator[tuple[str, DictConfig]]:
    """Every block of one name in the scene. Whatever is malformed is passed over here, and named by the schema."""
    for name, child in node.items_ex(resolve=False):
        if isinstance(child, DictConfig) and (key or name == "scene"):
            if name == kind:
                yield f"{key}{kind}", child
            yield from _blocks(child, kind, f"{key}{name!s}.")


def _anchor_meshes(written: DictConfig, folder: Path) -> None:
    for key, shape in _blocks(written, "shape"):
        if "mesh" in _kinds(shape) and isinstance(mesh := resolved(shape, "mesh"), str | Path):
            if re.search(r"[\0-\x1f]", str(mesh)):
                raise InputError(f"{key}.mesh is {mesh!r}; put a path that holds \\ in single quotes")
            shape.mesh = escaped(os.path.realpath(folder / os.path.expanduser(mesh)))


def _kinds(shape: DictConfig) -> set[str]:
    return {str(kind) for kind, value in shape.items_ex(resolve=False, keys=SHAPE_KINDS) if value is not None}


def _drop_replaced_values(written: DictConfig, overrides: Sequence[str]) -> None:
    """A preset in an override brings all of its values, and a law has no use for those of another.

    Only the file's values go, so the order of the overrides does not matter.
    """
    given = overridden_keys(overrides)
    if not any(key.endswith((".preset", ".law")) for key in given):
        return
    overridden = copy.deepcopy(written)
    for override in overrides:
        _apply(overridden, override)
    materials = dict(_blocks(overridden, "material"))
    for key, old in _blocks(written, "material"):
        stale: set[str] = set()
        if f"{key}.preset" in given:
            stale = {"law", *COMMON_VALUES, *LAW_VALUES}
        elif (law := materials.get(key, old).get("law")) != old.get("law"):
            stale = set(LAW_VALUES) - set(LAWS.get(str(law), ()))
        for name in stale.intersection(map(str, old)):
            del old[name]


def _apply(written: DictConfig, override: str) -> None:
    before = {key: _kinds(shape) for key, shape in _blocks(written, "shape")}
    apply_override(written, override)
    # Naming another kind of shape replaces the old one.
    for key, shape in _blocks(written, "shape"):
        old = before.get(key, set())
        if _kinds(shape) - old:
            for name in old | ({"scale", "up"} if "mesh" in old else set()):
                shape.pop(name, None)
