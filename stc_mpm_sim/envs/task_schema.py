"""The JSON Schema of task files, for editors."""

import json

from stc_mpm_sim.core.catalog import paper_tasks, shipped_tasks
from stc_mpm_sim.core.json_schema import editor_schema
from stc_mpm_sim.managers.config import TaskConfig


def task_schema() -> str:
    """As JSON text. It adds the keys that are used up before a task's config is built."""
    schema = editor_schema(TaskConfig)
    base = {
        "description": "a shipped task, or a path from this file; this file merges over it, and null removes a key",
        "type": ["string", "null"],
        "examples": [*shipped_tasks(), *paper_tasks()],
    }
    replace = {
        "description": "blocks of the base that this file starts afresh, as [rewards, scene.bodies]",
        "type": ["array", "null"],
        "items": {"type": "string"},
    }
    schema["properties"] = {"base": base, "replace": replace} | schema["properties"]
    return json.dumps(schema | {"description": "An STC-MPM task file. Units are SI."}, indent=1, allow_nan=False)
