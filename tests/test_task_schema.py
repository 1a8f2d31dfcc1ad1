import json
from pathlib import Path

import pytest
import yaml
from commands import call
from jsonschema import Draft202012Validator

from stc_mpm_sim.envs.task_files import dump_task, load_task

ROOT = Path(__file__).parents[1]
PUBLISHED = json.loads((ROOT / "tasks/task.schema.json").read_text())


def errors(text):
    return [error.message for error in Draft202012Validator(PUBLISHED).iter_errors(yaml.safe_load(text))]


def test_the_published_schema_is_current(capsys):
    Draft202012Validator.check_schema(PUBLISHED)
    call("schema")
    assert json.loads(capsys.readouterr().out) == PUBLISHED, "run: stc-mpm schema > tasks/task.schema.json"


def test_it_accepts_every_shipped_and_stored_task():
    shipped = [path for path in ROOT.glob("tasks/**/*.yaml") if path.parent.name != "agents"]
    assert len(shipped) > 20
    for path in [*shipped, *ROOT.glob("tests/stored/**/task*.yaml")]:
        assert not errors(path.read_text()), path
    assert not errors(dump_task(load_task("cut_jelly")))


@pytest.mark.parametrize(
    "text",
    [
        "{base: cut_tofu, rewards: {time: {weight: -2}, board: null}, events: null}",
        "scene: {cell_size: 2e-3, table: null, bodies: {tofu: null}, gravity: [0, 0, '${duration}']}",
        "scene: {bodies: {b: {material: '${..a.material}'}, a: {material: {preset: '${description}'}}}}",
    ],
)
def test_it_accepts_partial_files_nulls_and_interpolations(text):
    assert not errors(text)


@pytest.mark.parametrize(
    "text",
    [
        "duraton: 1",
        "scene: {bodies: {a: {material: {toughnes: 3}}}}",
        "scene: {tools: {a: {path: [{time: 0, positon: [0, 0, 0]}]}}}",
        "scene: {tools: {a: {edge: {model: sharp}}}}",
        "rewards: {time: {wieght: 1}}",
        "scene: {cell_size: fine}",
        "scene: {cell_size: -1}",
        "scene: {gravity: [0, 0]}",
        "scene: {gravity: [0, 0, null]}",
    ],
)
def test_it_refuses_what_is_misspelt_or_out_of_range(text):
    assert errors(text)
