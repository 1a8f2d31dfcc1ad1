"""Read and write task files."""

import copy
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from stc_mpm_sim.core.catalog import paper_tasks, shipped_tasks
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.interpolation import escaped, resolved, with_stray_marks_escaped
from stc_mpm_sim.core.merging import empty_blocks, merge_over
from stc_mpm_sim.core.schema import build_config
from stc_mpm_sim.core.yaml_files import apply_override, explain, overridden_keys, plain_keys, read_yaml
from stc_mpm_sim.envs.task_keys import (
    anchor_paths,
    blocks,
    drop_replaced_homes,
    drop_replaced_shapes,
    drop_replaced_values,
    path_from,
    shape_kinds,
)
from stc_mpm_sim.envs.task_versions import migrate, refuse_gltf_stood_up_by_hand
from stc_mpm_sim.managers.config import TaskConfig


class _Layer(NamedTuple):
    """One file of a task that has bases."""

    keys: DictConfig
    folder: Path  # where its relative paths start
    source: str  # its name in messages


def load_task(task: str | Path | dict[str, Any], overrides: Sequence[str] = ()) -> TaskConfig:
    """A shipped name, a YAML path or a dict of a file's keys, with KEY=VALUE overrides. Raises InputError."""
    if isinstance(overrides, str | dict):
        raise InputError(f"overrides must be a list of KEY=VALUE strings, not {overrides!r}")
    try:
        layers = _with_bases(_Layer(_from_dict(task), Path(), "the task") if isinstance(task, dict) else _read(task))
        # Only a file with no base can be older than format_version 2.
        version_is_known = "format_version" in layers[0].keys
        written = _merged(layers)
        _apply_overrides(written, overrides)
    except OmegaConfBaseException as error:  # from an interpolation
        raise InputError(explain(error)) from error
    config = build_config(TaskConfig, plain_keys(written))
    config.check()
    if not version_is_known:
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


def _read(task: str | Path, child: _Layer | None = None) -> _Layer:
    """Read a shipped name or a path, which is the base of `child` if there is one."""
    folder, key = (child.folder, f"the base of {child.source}") if child else (Path(), "the task")
    path = (shipped_tasks() | paper_tasks()).get(str(task)) or path_from(folder, task, key)
    if not os.path.isfile(path):
        role = f", which is {key}" if child else ""
        raise InputError(f"no task named {path}{role}; give a YAML file or one of: {', '.join(shipped_tasks())}")
    return _Layer(read_yaml(path), path.parent, str(path))


def _with_bases(layer: _Layer) -> list[_Layer]:
    """The task's layers, from its deepest base to itself, with their `base` keys taken out."""
    layers = [layer]
    while "base" in set(layer.keys):
        base = resolved(layer.keys, "base")
        del layer.keys["base"]
        if base is None:
            break
        if not isinstance(base, str | Path):
            raise InputError(f"the base of {layer.source} must be one shipped name or path, not {base!r:.80}")
        layer = _read(base, layer)
        if any(os.path.realpath(layer.source) == os.path.realpath(other.source) for other in layers):
            circle = " → ".join(other.source for other in (*layers, layer))
            raise InputError(f"the bases form a circle: {circle}; remove one `base`")
        layers.append(layer)
    return layers[::-1]


def _merged(layers: list[_Layer]) -> DictConfig:
    remeshed: set[str] = set()  # a file's format says nothing about a mesh that a later file names
    for keys, _, source in reversed(layers):
        shapes = blocks(keys, "shape")
        migrate(keys, [shape for key, shape in shapes.items() if key not in remeshed], source)
        remeshed |= {key for key, shape in shapes.items() if "mesh" in set(shape)}
    written = layers[0].keys
    anchor_paths(written, layers[0].folder)
    for keys, folder, source in layers[1:]:
        if (replaced := keys.pop("replace", None)) is not None:
            empty_blocks(written, replaced, source)
        new_presets = {key for key, material in blocks(keys, "material").items() if "preset" in set(material)}
        drop_replaced_values(written, keys, new_presets)
        drop_replaced_shapes(written, shape_kinds(written), shape_kinds(keys))
        drop_replaced_homes(written, keys)
        merge_over(written, keys, TaskConfig)
        anchor_paths(written, folder)  # the base's are absolute by now
    return written


def _apply_overrides(written: DictConfig, overrides: Sequence[str]) -> None:
    given = overridden_keys(overrides)
    if "base" in given:
        raise InputError("base cannot be overridden; set it in a task file, or run that task itself")
    if any(key.endswith((".preset", ".law", ".model")) for key in given):
        # Only the file's values go, so the order of the overrides does not matter.
        overridden = copy.deepcopy(written)
        for override in overrides:
            _apply(overridden, override)
        drop_replaced_homes(written, overridden)
        drop_replaced_values(written, overridden, {key.removesuffix(".preset") for key in given if ".preset" in key})
    for override in overrides:
        _apply(written, override)
    anchor_paths(written, Path.cwd())


def _apply(written: DictConfig, override: str) -> None:
    before = shape_kinds(written)
    apply_override(written, override)
    drop_replaced_shapes(written, before, shape_kinds(written))
