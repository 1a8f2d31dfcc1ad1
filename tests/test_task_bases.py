import dataclasses
import re
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.merging import merge_over
from stc_mpm_sim.envs.task_files import dump_task, load_task
from stc_mpm_sim.envs.task_keys import anchor_paths, drop_replaced_homes
from stc_mpm_sim.materials.config import COMMON_VALUES, PRESETS


def write(path, keys):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(keys, sort_keys=False))
    return path


def sample(base="knife_test", **keys):
    return {"base": str(base), "scene": {"bodies": {"sample": keys}}}


def test_a_file_merges_over_its_base_as_overrides_do(tmp_path):
    (tmp_path / "task.yaml").write_text("""\
base: cut_tofu
duration: 2
scene:
  bodies: {tofu: {position: [0.4, 0, 0.03], material: {toughness: "${scene.robot.grip.force}"}}}
rewards: {time: {weight: -3}, own: {func: own.reward, params: {limit: null}}}
""")
    overrides = [
        "duration=2",
        "scene.bodies.tofu={position: [0.4, 0, 0.03], material: {toughness: 70}}",
        "rewards.time.weight=-3",
        "rewards.own={func: own.reward, params: {limit: null}}",
    ]
    assert dump_task(load_task(tmp_path / "task.yaml")) == dump_task(load_task("cut_tofu", overrides))


def test_null_removes_a_key_or_a_name():
    scene = {"cell_size": None, "mass_scale": None, "bodies": {"tofu": None, "plum": {"shape": {"sphere": 0.02}}}}
    terms = {"rewards": {"time": None}, "events": None, "success": None, "script": {"params": {"speed": None}}}
    config = load_task({"base": "cut_tofu", "scene": scene | {"tools": {"knife": None}, "robot": None}, **terms})
    assert (config.scene.cell_size, config.scene.mass_scale, list(config.scene.bodies)) == (0.005, 1, ["plum"])
    assert (config.scene.tools, config.scene.robot, config.events, config.success) == ({}, None, {}, None)
    assert "time" not in config.rewards and "board" in config.rewards and list(config.script.params) == ["body"]


def test_a_replaced_block_starts_afresh_and_the_terms_follow_a_new_body():
    own = {"scene": {"bodies": {"plum": {"shape": {"sphere": 0.02}}}}, "rewards": {"own": {"func": "own.reward"}}}
    config = load_task({"base": "cut_wax", "replace": ["scene.bodies", "rewards"], **own})
    assert (list(config.scene.bodies), list(config.rewards)) == (["plum"], ["own"])
    assert config.terminations["finished"].params == {"body": "plum", "tool": "knife"}


def test_the_manual_s_example_loads(tmp_path):
    page = (Path(__file__).parents[1] / "docs/tasks.md").read_text()
    (tmp_path / "task.yaml").write_text(re.search(r"(?s)```yaml\n(base:.*?)```", page)[1])
    assert load_task(tmp_path / "task.yaml").success.params == {"body": "banana"}


def test_null_stays_where_it_is_a_value(tmp_path):
    keys = sample(material={"damage": {"model": "phase_field", "patch": None}})
    keys["scene"]["table"] = None
    base = str(write(tmp_path / "base.yaml", keys))
    scene = load_task({"base": base, "duration": 2}).scene
    assert scene.table is None and scene.materials[0].damage.patch is None
    assert load_task({"base": base, "scene": {"table": {}}}).scene.table.friction == 0.6


def test_null_is_a_value_in_each_of_several_named_blocks():
    arm = dataclasses.make_dataclass("Arm", [("holds", str | None, "knife"), ("reach", float, 1.0)])
    base = OmegaConf.create({"arms": {"left": {"holds": "fork", "reach": 2}}})
    own = OmegaConf.create({"arms": {name: {"holds": None, "reach": None} for name in ("left", "right")}})
    merge_over(base, own, dataclasses.make_dataclass("Cell", [("arms", dict[str, arm])]))
    assert base == {"arms": {"left": {"holds": None}, "right": {"holds": None}}}


def test_another_kind_of_shape_replaces_the_base_s(tmp_path):
    base = write(tmp_path / "base.yaml", sample(shape={"mesh": "a.obj", "scale": 0.001, "up": "y"}))
    ball, scan = (load_task(sample(base, shape=own)).scene.bodies["sample"] for own in ({"sphere": 0.02}, {"up": "z"}))
    assert (ball.shape.sphere, ball.shape.mesh, ball.shape.box, ball.shape.scale) == (0.02, None, None, 1)
    assert (scan.shape.mesh, scan.shape.scale, scan.shape.up) == (str(tmp_path / "a.obj"), 0.001, "z")


def test_a_preset_or_a_law_drops_the_base_s_values(tmp_path):
    base = tmp_path / "stored.yaml"
    base.write_text(dump_task(load_task("knife_test", ["scene.bodies.sample.material.preset=wax"])))
    (potato,) = load_task(sample(base, material={"density": 900, "preset": "potato"})).scene.materials
    assert {name: potato.value(name) for name in COMMON_VALUES} == PRESETS["potato"] | {"density": 900}
    (brittle,) = load_task(sample(base, material={"law": "brittle"})).scene.materials
    assert (potato.law_name, brittle.yield_stress, brittle.toughness) == ("neo_hookean", None, 6)


def test_each_file_of_a_chain_has_its_own_folder_and_the_stored_task_needs_none(tmp_path, monkeypatch):
    first = write(tmp_path / "lab/first.yaml", sample(shape={"mesh": "food.obj"}) | {"description": "???"})
    ball = {"shape": {"mesh": "ball.obj"}}
    second = write(tmp_path / "own/second.yaml", {"base": "../lab/first.yaml", "scene": {"tools": {"ball": ball}}})
    monkeypatch.chdir(tmp_path)
    config = load_task({"base": "own/second.yaml", "duration": 3})
    assert config.scene.bodies["sample"].shape.mesh == str(tmp_path / "lab/food.obj")
    assert (config.scene.tools["ball"].shape.mesh, config.description) == (str(tmp_path / "own/ball.obj"), "???")
    first.unlink(), second.unlink()
    (tmp_path / "task.yaml").write_text(dump_task(config))
    assert dump_task(load_task("task.yaml")) == dump_task(config)


def test_each_file_is_read_by_its_own_format_version(tmp_path):
    old = write(tmp_path / "old.yaml", sample(shape={"mesh": "old.glb"}) | {"format_version": 1})
    ups = [load_task(sample(old, shape=own)).scene.bodies["sample"].shape.up for own in ({}, {"mesh": "new.glb"})]
    assert ups == ["z", None]


def test_a_robot_s_paths_are_anchored_but_not_a_shipped_name():
    arm = {"model": "ur5e.xml", "gripper": {"model": "hands/2f85"}, "package_paths": ["../ws", "/opt/own"]}
    written = OmegaConf.create({"scene": {"robot": arm, "robots": {"left": arm, "right": {"model": "fr3"}}}})
    anchor_paths(written, Path("/lab/tasks"))
    paths = {"model": "/lab/tasks/ur5e.xml", "gripper": {"model": "/lab/tasks/hands/2f85"}}
    paths["package_paths"] = ["/lab/ws", "/opt/own"]
    assert written.scene == {"robot": paths, "robots": {"left": paths, "right": {"model": "fr3"}}}


@pytest.mark.parametrize(("own", "kept"), [({"model": "ur5e.xml"}, False), ({"model": "fr3"}, True), ({}, True)])
def test_another_model_drops_the_base_s_home(own, kept):
    base, later = (OmegaConf.create({"scene": {"robot": keys}}) for keys in ({"home": [0]}, own))
    drop_replaced_homes(base, later)
    assert ("home" in base.scene.robot) == kept


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"base": "task.yaml"}, "circle.*task.yaml → .*task.yaml"),
        ({"base": "other.yaml"}, "circle.*task.yaml → .*other.yaml → .*task.yaml"),
        ({"base": "cut_toffu"}, "cut_toffu, which is the base of .*task.yaml.*cut_tofu"),
        ({"base": ["cut_tofu"]}, "one shipped name or path"),
        ({"base": "cut_tofu", "format_version": 9}, "task.yaml has format_version 9"),
        ({"base": "cut_tofu", "duraton": None}, "did you mean duration"),
        ({"base": "cut_tofu", "rewards": {"bord": None}}, "rewards.bord.*did you mean board"),
        ({"base": "cut_tofu", "scene": {"bodies": ["tofu"]}}, "scene.bodies must be a block"),
        ({"base": "cut_tofu", "replace": ["reward"]}, "replace names reward"),
        ({"base": "cut_tofu", "replace": "rewards"}, "replace must be a list"),
        (sample(position={"x": 1}), "sample.position must be a list"),
    ],
)
def test_bad_bases_are_explained(keys, named, tmp_path):
    write(tmp_path / "other.yaml", {"base": "./task.yaml"})
    with pytest.raises(InputError, match=named):
        load_task(write(tmp_path / "task.yaml", keys))
