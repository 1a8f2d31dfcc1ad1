"""The manual's examples run."""

import re
from pathlib import Path

import pytest

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.envs.episode import run_episode
from stc_mpm_sim.materials.config import PRESETS

ROOT = Path(__file__).parents[1]


def blocks(language):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.split()[1])
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


@pytest.mark.parametrize("text", [text for text in blocks("yaml") if text.startswith("duration")], ids=len)
def test_task_files(text, tmp_path):
    (tmp_path / "task.yaml").write_text(text)
    episode = run_episode(Task(load_task(tmp_path / "task.yaml")))
    assert episode.success and max(row[5] for row in episode.rows["knife"]) > 1


def test_the_table_of_presets_is_true():
    rows = [line.split("|") for line in (ROOT / "docs/tasks.md").read_text().splitlines() if line.count("|") == 8]
    table = {row[1].strip(" `"): list(map(float, row[2:7])) for row in rows[2:]}
    assert table == {name: list(values.values()) for name, values in PRESETS.items()}
