"""Surfaces against closed forms."""

import numpy as np
import pytest
import trimesh
from scenes import WEIGHTLESS, block, knife, make_scene, run

from stc_mpm_sim.recording.capture import Capture
from stc_mpm_sim.viz.surfaces import piece_surfaces

SIZE = np.array([0.06, 0.08, 0.04])
SPACING = 0.005


def captured(body, **keys):
    capture = Capture(make_scene(bodies={"body": body}, **WEIGHTLESS, **keys), "test")
    return capture.stage, capture.frame()


def meshes(stage, frame):
    found = [trimesh.Trimesh(one.vertices, one.faces, process=False) for one in piece_surfaces(stage, frame).values()]
    assert all(mesh.is_watertight and mesh.is_winding_consistent for mesh in found)
    return found


def crossings(mesh, z):
    """The y of each face that a line along y meets, at this height and near x = 0."""
    segments = trimesh.intersections.mesh_plane(mesh, [1, 0, 0], [1e-4, 0, 0])
    low, high = segments[:, 0], segments[:, 1]
    met = (low[:, 2] < z) != (high[:, 2] < z)
    return np.sort((low + (high - low) * ((z - low[:, 2]) / np.where(met, (high - low)[:, 2], 1))[:, None])[met, 1])


@pytest.mark.parametrize(
    ("body", "volume", "tolerance"),
    [
        (block(SIZE.tolist()), SIZE.prod(), 0.015),
        (block([0.033, 0.047, 0.012], orientation=[0.3, 0.7, 1.1]), 0.033 * 0.047 * 0.012, 0.04),
        (block(SIZE.tolist(), material={"preset": "sand"}), SIZE.prod(), 0.05),
        ({"shape": {"sphere": 0.04}}, 4 / 3 * np.pi * 0.04**3, 0.03),
        ({"shape": {"cylinder": [0.03, 0.05]}}, np.pi * 0.03**2 * 0.05, 0.04),
    ],
)
def test_volume(body, volume, tolerance):
    (mesh,) = meshes(*captured(body))
    assert mesh.volume == pytest.approx(volume, rel=tolerance)


def test_a_sphere_is_round():
    (mesh,) = meshes(*captured({"shape": {"sphere": 0.04}, "position": [0, 0, 0]}))
    assert np.abs(np.linalg.norm(mesh.vertices, axis=1) - 0.04).max() < 0.15 * SPACING


@pytest.mark.parametrize("gap", [0.0002, 0.002])
def test_a_gap_between_pieces_shows_at_its_width_though_far_under_the_spacing(gap):
    stage, frame = captured(block(SIZE.tolist(), position=[0, 0, 0]))
    frame.piece = (frame.position[:, 1] > 0).astype(int)
    frame.position[:, 1] += gap * frame.piece
    left, right = meshes(stage, frame)
    assert crossings(right, 1e-4)[0] - crossings(left, 1e-4)[-1] == pytest.approx(gap, abs=2e-5)


def test_a_cut_that_has_closed_shows_down_to_its_depth():
    stage, frame = captured(block(SIZE.tolist(), position=[0, 0, 0], notch={"position": [0, 0, 0.005]}))
    (mesh,) = meshes(stage, frame)
    _, left, right, _ = crossings(mesh, 0.005 + SPACING)
    assert left < 0 < right < left + 0.5 * SPACING
    assert crossings(mesh, 0.005 - 0.5 * SPACING) == pytest.approx([-0.04, 0.04], abs=1e-4)


def test_a_knife_halfway_down_leaves_its_own_thickness():
    blade = knife((0, (0, 0, 0.041)), (0.3, (0, 0, 0.011)), thickness=0.003, bevel=0.005)
    scene = make_scene(bodies={"body": block(SIZE.tolist(), position=[0, 0], fixed_below=0)}, tools={"knife": blade})
    run(scene, 0.32)
    capture = Capture(scene, "test")
    (mesh,) = meshes(capture.stage, capture.frame())
    assert np.diff(crossings(mesh, 0.03))[1] == pytest.approx(0.003, abs=5e-4) and len(crossings(mesh, 0.005)) == 2


def test_grains_that_are_flung_far_are_drawn_and_coarsen_nothing():
    stage, frame = captured(block(SIZE.tolist(), position=[0, 0, 0], material={"preset": "sand"}))
    flung = frame.position[:, 2] > 0.015
    frame.position[flung] = np.random.default_rng(0).uniform(1, 50, (flung.sum(), 3))
    (mesh,) = meshes(stage, frame)
    grains = mesh.submesh([np.flatnonzero(mesh.triangles_center[:, 0] > 0.5)], append=True, repair=False)
    assert grains.volume == pytest.approx(SIZE.prod() / 8, rel=1e-3)
    assert mesh.volume == pytest.approx(SIZE.prod(), rel=0.05)
