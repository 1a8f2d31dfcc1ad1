"""The data that ships with the package."""

from pathlib import Path

DATA = Path(__file__).parents[1] / "data"


def shipped_tasks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "tasks").glob("*.yaml"))}


def paper_tasks() -> dict[str, Path]:
    """Tasks as the MG-CD-MPM paper sets them up, named as in paper/cut_tofu."""
    return {f"paper/{path.stem}": path for path in sorted((DATA / "tasks" / "paper").glob("*.yaml"))}


def shipped_agents() -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / "tasks" / "agents").glob("*.yaml"))}


def shipped_robots() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted((DATA / "robots").glob("*/robot.yaml"))}


def environment_id(task: str) -> str:
    return f"StcMpm/{task.title().replace('_', '')}-v0"
