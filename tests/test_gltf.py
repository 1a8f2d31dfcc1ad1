"""glTF has y up, and tasks of format version 1, which read it with z up, keep their pose."""

import numpy as np
import pytest
import trimesh
import yaml
from commands import STORED_RECORDING, call

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.envs.task_files import dump_task, load_task
from stc_mpm_sim.scene.layout import lay_out

BODY = "scene.bodies.sample"
BRICK = trimesh.creation.box(bounds=[[0, 0, 0], [0.02, 0.04, 0.03]])


def bounds(task, *overrides):
    return lay_out(load_task(task, overrides).scene, 1).bodies[0].bounds


@pytest.fixture(autouse=True)
def meshes(tmp_path, monkeypatch):
    """Each has the same coordinates as a GLB and as an STL."""
    monkeypatch.chdir(tmp_path)
    plate = trimesh.creation.box(bounds=[[0, -0.001, 0], [0.1, 0.001, 0.03]])
    for suffix in ("glb", "stl"):
        BRICK.export(f"brick.{suffix}")
        plate.export(f"plate.{suffix}")


@pytest.mark.parametrize("shape", ["{mesh: brick.glb}", "{mesh: brick.stl, up: y}"])
def test_the_files_y_is_up_and_its_front_faces_minus_y(shape):
    np.testing.assert_allclose(
        bounds("knife_test", f"{BODY}.shape={shape}"), [[0, -0.03, 0], [0.02, 0, 0.04]], atol=1e-8
    )


def task_of(suffix):
    def placed(scale=1.0, **keys):
        return dict(shape=dict(mesh=f"brick.{suffix}", scale=scale), orientation=[1.5708, 0, 0.3], **keys)

    inner = dict(position=[0.005, 0.02, 0.005])
    body = placed(
        regions=dict(pit=placed(0.4, **inner)), grips=dict(end=placed(0.4, **inner)), cohort=placed(0.4, **inner)
    )
    path = [dict(time=0, position=[0.1, 0, 0.1]), dict(time=1, position=[0.1, 0, 0.1], orientation=[0, 1, 0])]
    knife = dict(shape=dict(mesh=f"plate.{suffix}"), edge=dict(points=[[0, 0, 0], [0.1, 0, 0]]), position=[0, 0, 0.1])
    return dict(scene=dict(bodies=dict(sample=body), tools=dict(press=placed(path=path), knife=knife)))


def geometry(config):
    layout = lay_out(config.scene, 1)
    (body,), press, knife = layout.bodies, *layout.parts[:2]
    held = body.particles_in(body.config.grips["end"], "end")
    poses = np.array([angles for _, _, angles in press.keyframes])
    return [
        body.points,
        body.region_distances("pit"),
        held,
        body.cohort,
        press.surface.bounds,
        poses,
        knife.surface.bounds,
    ]


def test_a_task_of_version_1_keeps_every_pose_even_when_it_is_stored_again(tmp_path):
    (tmp_path / "old.yaml").write_text(yaml.safe_dump({"format_version": 1} | task_of("glb"), sort_keys=False))
    (tmp_path / "new.yaml").write_text(dump_task(load_task("old.yaml")))
    assert "format_version: 2" in (tmp_path / "new.yaml").read_text()
    expected = geometry(load_task(task_of("stl")))
    for file in ("old.yaml", "new.yaml"):
        for found, kept in zip(geometry(load_task(file)), expected, strict=True):
            np.testing.assert_allclose(found, kept, atol=1e-5)


def test_a_knifes_edge_points_are_in_its_files_own_axes():
    knife = task_of("glb")["scene"]["tools"]["knife"]
    scene = dict(bodies=dict(sample=dict(shape=dict(sphere=0.02))), tools=dict(knife=knife))
    (part, *_) = lay_out(load_task(dict(scene=scene)).scene, 1).parts
    np.testing.assert_allclose(part.surface.bounds, [[-0.05, -0.001, 0], [0.05, 0.001, 0.03]], atol=1e-4)


def test_a_task_of_no_version_and_a_mesh_in_an_override_are_read_as_today():
    plain = dict(scene=dict(bodies=dict(sample=dict(shape=dict(mesh="brick.glb")))))
    old = dict(format_version=1, scene=dict(bodies=dict(sample=dict(shape=dict(sphere=0.02)))))
    assert (bounds(plain)[1, 2], bounds(old, f"{BODY}.shape.mesh=brick.glb")[1, 2]) == pytest.approx((0.04, 0.04))


def test_a_task_of_no_version_that_stands_its_gltf_up_is_asked_which_it_means():
    rolled = dict(scene=dict(bodies=dict(sample=dict(shape=dict(mesh="brick.glb"), orientation=[1.5708, 0, 0]))))
    with pytest.raises(InputError, match=f"{BODY}.shape.up"):
        load_task(rolled)
    heights = [bounds(rolled, f"{BODY}.shape.up={up}")[1, 2] for up in "zy"]
    assert heights == pytest.approx([0.04, 0.03], abs=1e-5)


def test_an_exported_glb_has_y_up(tmp_path):
    for suffix in ("glb", "ply"):
        call("export", STORED_RECORDING, "--out", tmp_path / suffix, "--mesh", suffix, "--time", 0.8)
    x, y, z = trimesh.load_mesh("ply/piece_0.ply").center_mass
    assert trimesh.load_mesh("glb/piece_0.glb").center_mass == pytest.approx([x, z, -y], abs=1e-6)
