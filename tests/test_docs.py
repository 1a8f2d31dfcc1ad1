"""The manual's examples run."""

import re
from pathlib import Path

import pytest

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.envs.episode import run_episode
from stc_mpm_sim.materials.config import COMMON_VALUES, PRESET_LAWS, PRESETS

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
    lines = (ROOT / "docs/materials.md").read_text().replace("`", "").splitlines()
    table = {}
    for line in [line for line in lines if line.count("|") == 10][2:]:
        name, law, *common, own, _ = (cell.strip() for cell in line.split("|")[1:-1])
        values = [*zip(COMMON_VALUES, common, strict=True), *(pair.split() for pair in own.split(",") if pair)]
        table[name] = law, {key: float(value) for key, value in values}
    assert table == {name: (PRESET_LAWS[name], values) for name, values in PRESETS.items()}
