"""Knives from meshes."""

import numpy as np
import pytest
import trimesh
from scenes import block, make_scene, path, wrenches
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry.knife import STATIONS, Knife
from stc_mpm_sim.geometry.knife_fitting import fit_knife

X = np.linspace(-0.07, 0.07, STATIONS)
EDGE = 0.025 * np.maximum(0, (X - 0.02) / 0.05) ** 2  # straight, then curving up to the tip


def chefs_knife(thickness=0.002):
    blade = Knife(0.14, thickness, 0.012, np.stack([EDGE, np.full(STATIONS, 0.035)], axis=1)).blade_surface
    return trimesh.util.concatenate(
        [blade, trimesh.creation.box(bounds=[[-0.17, -0.008, 0.015], [-0.07, 0.008, 0.035]])]
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("given", [False, True])
def test_a_knife_is_measured_however_its_mesh_lies(seed, given):
    pose = np.eye(4)
    pose[:3] = np.c_[Rotation.random(rng=seed).as_matrix(), [0.3, -0.2, 0.1]]
    edge = trimesh.transform_points(np.stack([X, 0 * X, EDGE], axis=1)[[0, 20, 24, 28, 32]], pose)
    knife = fit_knife(chefs_knife().apply_transform(pose), edge if given else None, "knife")
    assert knife.length == pytest.approx(0.14, abs=0.008)
    assert knife.thickness == pytest.approx(0.002, rel=0.1)
    assert knife.bevel == pytest.approx(0.012, rel=0.2)
    np.testing.assert_allclose(knife.profile[2:18], [[0, 0.035]] * 16, atol=0.001)
    assert knife.profile[-1, 0] == pytest.approx(0.025, abs=0.004)
    assert knife.handle.size[1:] == pytest.approx([0.016, 0.02], abs=0.002)


@pytest.mark.parametrize("seed", range(2))
def test_a_plain_plate_has_its_edge_on_the_side_away_from_the_handle(seed):
    parts = [[[-0.07, -0.001, 0], [0.07, 0.001, 0.04]], [[-0.17, -0.008, 0.02], [-0.07, 0.008, 0.04]]]
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=bounds) for bounds in parts])
    mesh.vertices = Rotation.random(rng=seed).apply(np.array(mesh.vertices))
    knife = fit_knife(mesh, None, "knife")
    assert knife.thickness == pytest.approx(0.002, rel=0.1)
    assert knife.handle.center[2] == pytest.approx(0.03, abs=0.002)


@pytest.mark.parametrize(
    ("mesh", "edge", "cause"),
    [
        (trimesh.creation.icosphere(radius=0.05), None, "no blade"),
        (trimesh.creation.box([0.2, 0.002, 0.04]), None, "equally thin"),
        (chefs_knife(), [[-70, 0, 0], [70, 0, 0]], "not on the mesh"),
        (chefs_knife(), [[-0.07, 0, 0], [0.02, 0, 0], [0, 0, 0]], "turning back"),
    ],
)
def test_an_unclear_edge_is_refused(mesh, edge, cause):
    with pytest.raises(InputError, match=cause):
        fit_knife(mesh, edge and np.array(edge), "knife")


def test_a_curved_edge_spends_the_toughness_once_per_area(tmp_path):
    chefs_knife(1e-4).export(tmp_path / "knife.stl")
    stroke = path((0, (-0.04, 0, 0.032)), (0.6, (-0.04, 0, -0.028)))
    tool = dict(shape=dict(mesh=str(tmp_path / "knife.stl")), edge={}, friction=0, path=stroke)
    scene = make_scene(bodies=dict(a=block((0.04, 0.04, 0.03), fixed_below=0.0)), tools=dict(k=tool))
    assert wrenches(scene, "k", 0.6)[:, 2].sum() * 0.001 == pytest.approx(20 * 0.04 * 0.03, rel=0.1)
    assert len(scene.piece_masses()) == 2
