import re

import pytest
import trimesh

from stc_mpm_sim.catalog import shipped_tasks
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.errors import InputError
from stc_mpm_sim.managers.task_files import dump_task, load_task

BODY, TOOL = "scene.bodies.sample", "scene.tools.knife"
TYPED = """\
duration: 0.8
scene:
  cell_size: 0.005
  gravity: [0, 0, -9.81]
  bodies:
    sample:
      shape: {box: [0.06, 0.08, 0.04]}  # é
      position: [0, 0, 0.02]
      material: {preset: tofu, youngs_modulus: 2e5, toughness: 30, damage: {model: none}}
"""


@pytest.mark.parametrize("name", shipped_tasks())
def test_a_resolved_task_reads_back_the_same(name, tmp_path):
    resolved = dump_task(load_task(name))
    (tmp_path / "task.yaml").write_text(resolved)
    assert dump_task(load_task(tmp_path / "task.yaml")) == resolved
    assert "format_version: 1" in resolved and "youngs_modulus: null" not in resolved


@pytest.mark.parametrize("saved", [TYPED.encode(), TYPED.replace("\n", "\r\n").encode("utf-8-sig")])
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "task.yaml").write_bytes(saved)
    assert load_task(tmp_path / "task.yaml").scene.bodies["sample"].material.youngs_modulus == 200_000


def test_mesh_paths_are_relative_to_where_they_are_written(tmp_path, monkeypatch):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/task.yaml").write_text(TYPED.replace("box: [0.06, 0.08, 0.04]", "mesh: food.stl"))
    monkeypatch.chdir(tmp_path)
    assert load_task("tasks/task.yaml").scene.bodies["sample"].shape.mesh == str(tmp_path / "tasks/food.stl")
    shape = load_task("knife_test", [f"{BODY}.shape.mesh=food.stl"]).scene.bodies["sample"].shape
    assert (shape.mesh, shape.box) == (str(tmp_path / "food.stl"), None)


@pytest.mark.parametrize(
    ("override", "named"),
    [
        (f"{BODY}.material.toughnes=3", f"{BODY}.material.toughnes"),
        ("scene.bodies.smaple.material.toughness=3", "smaple"),
        (f"{BODY}.material.poisson_ratio=0.5", "poisson_ratio"),
        (f"{BODY}.material.density=-1", "density"),
        (f"{BODY}.material.youngs_modulus=.nan", "youngs_modulus"),
        (f"{BODY}.material.youngs_modulus=2e12", "youngs_modulus"),
        (f"{BODY}.material.youngs_modulus=soft", "youngs_modulus"),
        (f"{BODY}.material.preset=granite", "preset"),
        (f"{BODY}.material=potato", "material"),
        (f"{BODY}.shape.box=[0.1,-0.1,0.1]", "shape.box"),
        (f"{BODY}.shape.box=0.1", "box"),
        (f"{BODY}.shape.box=[0.1,0.1,0.001]", "cell_size"),
        (f"{BODY}.shape.mesh=absent.obj", "absent.obj"),
        (f"{BODY}.position=[0,0,0]", "into the table"),
        (f"{BODY}.position=[[0],0,0]", "position"),
        ("scene.bodies.second={shape: {sphere: 0.02}}", "overlap"),
        ("scene.tools.ball={shape: {sphere: 0.02}}", "overlap"),
        (f"{BODY}.regions.peel={{material: {{toughness: 9}}}}", "regions.peel"),
        (f"{BODY}.grips.end={{shape: {{sphere: 0.01}}, position: [1, 0, 0]}}", "grips.end"),
        (f"{BODY}.grips.knife={{shape: {{sphere: 0.01}}}}", "knife"),
        (f"{TOOL}.shape.sphere=0.01", "edge"),
        (f"{BODY}.regions.pit={{shape: {{sphere: 0.01}}, position: [0.5, 0, 0]}}", "regions.pit"),
        (f"{TOOL}.path[0].position=[0,0,0.02]", "overlap"),
        (f"{TOOL}.shape.blade.thickness=2", "thickness"),
        (f"{BODY}.material.youngs_modulus=2", "Pa"),
        ("scene.bodies=[]", "bodies"),
        ("scene.cell_size=1e-5", "particles"),
        (f"{TOOL}.path[1].time=0", "path"),
        (f"{TOOL}.path=[{{time: 0, positon: [0,0,1]}}]", "positon"),
        (f"{TOOL}.path=[{{time: 0}}]", "position"),
        (f"{TOOL}.mass=1", "mass"),
        ("scene.tools.2nd={shape: {sphere: 0.02}}", "2nd"),
        ("scene.robot={}", "handle"),
        ("scene.rigid_step=0.003", "control_period"),
        ("observations.wrench.func=no.such.term", "observations.wrench.func"),
        ("observations.wrench.params.tol=1", "tol"),
        ("observations.wrench.params.tool=fork", "observations.wrench.params.tool"),
        ("observations.arm={func: stc_mpm_sim.terms.observations.joint_positions}", "scene.robot"),
        ("duration", "KEY=VALUE"),
        ("duration=[1,", "duration"),
        ("duration=${nowhere}", "nowhere"),
    ],
)
def test_bad_values_are_named(override, named):
    with pytest.raises(InputError, match=re.escape(named)):
        Task(load_task("knife_test", [override]))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "scene.bodies"),
        ("- 1", "list"),
        ("just words", "just words"),
        ("scene: [", "YAML"),
        ("duration: 1\nduration: 2", "duplicate"),
        ("format_version: 2", "format_version"),
        ("a: " + "[" * 5000 + "]" * 5000, "YAML"),
    ],
    ids=range(7),
)
def test_bad_files_are_explained(text, named, tmp_path):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=named):
        load_task(tmp_path / "task.yaml")


@pytest.mark.parametrize("content", [b"", b"\x00\xff" * 99, trimesh.creation.box().export(file_type="stl")[:200]])
def test_a_broken_mesh_is_named(content, tmp_path):
    (tmp_path / "broken.stl").write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.stl"):
        Task(load_task("knife_test", [f"{BODY}.shape.mesh={tmp_path}/broken.stl"]))
