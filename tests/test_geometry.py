import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry import poses
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.filling import fill
from stc_mpm_sim.geometry.solids import make_solid

sizes = st.floats(0.015, 0.08)


def filled(spacing=0.005, **shape):
    return fill(make_solid(ShapeConfig(**shape), spacing, "shape"))


def saved(mesh, path):
    mesh.export(path)
    return str(path)


@given(sizes, sizes, sizes)
def test_primitives_fill_to_their_volume(a, b, c):
    assert filled(box=[a, b, c]).volume.sum() == pytest.approx(a * b * c, rel=1e-6)
    assert filled(sphere=a).volume.sum() == pytest.approx(4 / 3 * np.pi * a**3, rel=0.01)
    assert filled(cylinder=[a, b]).volume.sum() == pytest.approx(np.pi * a**2 * b, rel=0.01)


def test_particle_radii_reach_the_true_surface():
    filling = filled(sphere=0.023)
    outer = filling.radius < 0.005
    np.testing.assert_allclose(
        np.linalg.norm(filling.position[outer], axis=1) + filling.radius[outer], 0.023, atol=1e-6
    )


@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "glb"])
def test_a_torus_fills_to_its_volume_in_every_format(tmp_path, suffix):
    torus = trimesh.creation.torus(0.04, 0.012, major_sections=64, minor_sections=64)
    filling = filled(mesh=saved(torus, tmp_path / f"torus.{suffix}"))
    assert filling.volume.sum() == pytest.approx(2 * np.pi**2 * 0.04 * 0.012**2, rel=0.03)
    across_its_axis = [0, 2] if suffix == "glb" else [0, 1]  # a GLB's z is level
    assert np.linalg.norm(filling.position[:, across_its_axis], axis=1).min() > 0.028


def test_small_holes_and_inward_faces_do_no_harm(tmp_path):
    sphere = trimesh.creation.icosphere(4, 0.03).apply_translation([1, 2, 3])
    scan = trimesh.Trimesh(sphere.vertices, np.delete(sphere.faces, np.s_[::200], axis=0)[:, ::-1])
    assert filled(mesh=saved(scan, tmp_path / "scan.obj")).volume.sum() == pytest.approx(sphere.volume, rel=0.03)


def test_an_open_bowl_is_refused(tmp_path):
    sphere = trimesh.creation.icosphere(2, 0.03)
    bowl = trimesh.Trimesh(sphere.vertices, sphere.faces[sphere.triangles_center[:, 2] < 0])
    with pytest.raises(InputError, match="holes"):
        filled(mesh=saved(bowl, tmp_path / "bowl.stl"))


def test_millimetres_are_recognised(tmp_path):
    mesh = saved(trimesh.creation.box([30, 40, 50]), tmp_path / "box.stl")
    with pytest.raises(InputError, match=r"scale: 0\.001"):
        filled(mesh=mesh)
    assert filled(mesh=mesh, scale=0.001).volume.sum() == pytest.approx(6e-5, rel=0.03)


@pytest.mark.parametrize("spacing", [0.005, 0.0025])
@pytest.mark.parametrize(("name", "volume"), [("ycb_banana", 171.5e-6), ("ycb_apple", 246.6e-6)])
def test_scans_fill_to_their_published_volume(data, name, volume, spacing):
    filling = filled(spacing, mesh=str(data / "meshes" / f"{name}.obj"))
    assert filling.volume.sum() == pytest.approx(volume, rel=0.03)


def test_rotations_convert_as_scipy_does_up_to_half_a_turn():
    vectors = np.concatenate([Rotation.random(200, rng=0).as_rotvec(), np.eye(3) * (np.pi - 1e-9), np.eye(3) * 1e-12])
    turns = Rotation.from_rotvec(vectors)
    np.testing.assert_allclose(poses.turns_by(vectors), turns.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(poses.matrices_of(3 * turns.as_quat()), turns.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(poses.quaternions_of(turns.as_matrix()), turns.as_quat(canonical=True), atol=1e-12)
    np.testing.assert_allclose(poses.rotation_vectors(turns.as_matrix()), vectors, atol=1e-12)
    np.testing.assert_allclose(poses.cross(vectors, vectors[::-1]), np.cross(vectors, vectors[::-1]), atol=1e-12)
