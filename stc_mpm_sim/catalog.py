"""The data that ships with the package."""

from pathlib import Path

DATA = Path(__file__).parent / "data"


def shipped_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "tasks").glob("*.yaml"))}


def environment_id(task: str) -> str:
    return f"StcMpm/{task.title().replace('_', '')}-v0"
