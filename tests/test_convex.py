"""Convex parts: their union as one collider, and the parts with which each shape collides in MuJoCo."""

import sys

import mujoco
import numpy as np
import pytest
import trimesh
import warp as wp
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.device import records
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.shape import Shape
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.convex import ConvexPart, convex_union
from stc_mpm_sim.geometry.convex_part import hull_of
from stc_mpm_sim.geometry.distance import shape_distance
from stc_mpm_sim.geometry.mesh_queries import SignedDistance
from stc_mpm_sim.geometry.shapes.shovel import ShovelConfig
from stc_mpm_sim.geometry.shapes.spoon import SpoonConfig
from stc_mpm_sim.geometry.solids import SamplePool, make_solid

SPACING = 0.0025
BALL = 0.005  # m, its radius
POSE = np.eye(4)
POSE[:3, :3], POSE[:3, 3] = Rotation.from_rotvec([0.3, -0.8, 0.5]).as_matrix(), [0.02, -0.01, 0.03]
PRIMITIVES = {
    "box": [0.01, 0.02, 0.015],
    "sphere": [0.02, 0, 0],
    "cylinder": [0.01, 0.02, 0],
    "capsule": [0.008, 0.02, 0],
    "ellipsoid": [0.03, 0.008, 0.015],
}
_DIRECTIONS = Rotation.random(3000, 0).apply([0, 0, 1])
HULLS = {
    "egg": _DIRECTIONS * [0.05, 0.04, 0.1] + [0, 0.1, 0],
    "wedge": np.array([[x, y, z] for x in (0, 0.03) for y, z in ((0, 0), (0.005, 0.04), (-0.005, 0.04))]),
}


@wp.kernel
def measure(shapes: wp.array[Shape], samples: wp.array[float], points: wp.array[wp.vec3], out: wp.array[wp.vec4]):
    out[wp.tid()] = shape_distance(shapes[0], samples, points[wp.tid()])


def normals_and_distances(solid, points):
    pool, out = SamplePool(), wp.empty(len(points), dtype=wp.vec4)
    pool.shape_of(convex_union([hull_of(HULLS["wedge"])], SPACING, "another"))  # so that its table is not the first
    shapes = wp.array(records(Shape, [pool.shape_of(solid)]), dtype=Shape)
    wp.launch(measure, len(points), [shapes, wp.array(pool.samples), wp.array(points, dtype=wp.vec3), out])
    return out.numpy()[:, :3], out.numpy()[:, 3]


def near(surface, count=2000, reach=SPACING):
    points = trimesh.sample.sample_surface(surface, count, seed=0)[0]
    return points + np.random.default_rng(0).uniform(-reach, reach, points.shape)


def ball_and(parts):
    spec = mujoco.MjSpec()
    spec.worldbody.add_body(mocap=True).add_geom(size=[BALL, 0, 0])
    for index, part in enumerate(parts):
        geom = spec.worldbody.add_geom(pos=part.pose[:3, 3], size=part.size)
        geom.quat = Rotation.from_matrix(part.pose[:3, :3]).as_quat(scalar_first=True)
        geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{part.kind.upper().replace('HULL', 'MESH')}")
        if part.kind == "hull":
            geom.meshname = spec.add_mesh(name=str(index), uservert=part.vertices.ravel()).name
    return spec.compile()


def gaps_in_mujoco(parts, centres):
    """From a ball at each centre to the nearest part."""
    model = ball_and(parts)
    data, gaps = mujoco.MjData(model), []
    for data.mocap_pos[0] in centres:
        mujoco.mj_kinematics(model, data)
        gaps.append(min(mujoco.mj_geomDistance(model, data, len(parts), i, 0.05, None) for i in range(len(parts))))
    return np.array(gaps)


@pytest.mark.parametrize("kind", PRIMITIVES)
def test_a_posed_primitive_is_as_far_as_mujoco_finds_it(kind):
    part = ConvexPart(kind, np.array(PRIMITIVES[kind]), POSE)
    solid, points = convex_union([part], SPACING, "link"), near(part.surface, 300, 0.02)
    normals, distances = normals_and_distances(solid, points)
    clear = distances > BALL
    assert distances[clear] == pytest.approx(gaps_in_mujoco([part], points[clear]) + BALL, abs=5e-6)
    assert distances == pytest.approx(SignedDistance(part.surface.vertices, part.surface.faces).at(points), abs=6e-4)
    assert np.abs(solid.distance(points - normals * distances[:, None])).max() < 1e-6
    assert solid.thickness == pytest.approx(2 * min(size for size in PRIMITIVES[kind] if size))
    assert np.linalg.norm(solid.surface.vertices, axis=1).max() <= solid.radius


@pytest.mark.parametrize("name", HULLS)
def test_a_hull_is_true_near_its_faces_edges_and_corners(name):
    part = ConvexPart("hull", np.zeros(3), POSE, HULLS[name])
    solid, surface = convex_union([part], SPACING, "link"), part.surface
    points = np.concatenate([near(surface), surface.vertices + [0.001, -0.001, -0.002]])
    normals, distances = normals_and_distances(solid, points)
    exact = SignedDistance(surface.vertices, surface.faces)
    assert distances == pytest.approx(exact.at(points), abs=1e-4)
    assert np.percentile(np.abs(exact.at(points - normals * distances[:, None])), 90) < 2e-5
    assert solid.thickness == pytest.approx(np.ptp(HULLS[name], axis=0).min(), rel=0.03)
    assert np.linalg.norm(surface.vertices, axis=1).max() <= solid.radius


def test_a_union_is_the_least_over_its_parts_and_never_more_from_afar():
    parts = [hull_of(HULLS["egg"]), ConvexPart("box", np.array(PRIMITIVES["box"]), POSE), hull_of(HULLS["wedge"])]
    union = convex_union(parts, SPACING, "link")
    points = np.concatenate([near(union.surface), near(union.surface, reach=0.3)])
    least = np.min([convex_union([part], 1.0, "part").distance(points) for part in parts], axis=0)
    close = least < 0.04
    assert union.distance(points)[close] == pytest.approx(least[close], abs=1e-7)
    assert union.distance(points)[~close].min() >= 0.04 and (union.distance(points) < 1.03 * np.abs(least) + 1e-7).all()


def test_a_flat_hull_is_refused_by_name():
    with pytest.raises(InputError, match=r"link7 .* flat"):
        convex_union([hull_of(HULLS["wedge"] * [1, 0, 1])], SPACING, "link7")


@pytest.mark.parametrize(
    "shape",
    [
        ShapeConfig(box=[0.02, 0.03, 0.04]),
        ShapeConfig(sphere=0.02),
        ShapeConfig(cylinder=[0.01, 0.05]),
        ShapeConfig(shovel=ShovelConfig(hole_size=0)),
    ],
)
def test_a_convex_shape_collides_as_itself(shape):
    solid = make_solid(shape, SPACING, "tool")
    points = near(solid.surface, 100, 0.02)
    points = points[solid.distance(points) > BALL]
    assert len(solid.convex_parts) == 1
    assert gaps_in_mujoco(solid.convex_parts, points) + BALL == pytest.approx(solid.distance(points), abs=5e-6)


def touching_balls(solid):
    """The centres of balls that touch its surface, and fit there."""
    points, faces = trimesh.sample.sample_surface(solid.surface, 300, seed=0)
    centres = points + BALL * solid.surface.face_normals[faces]
    return centres[SignedDistance(solid.surface.vertices, solid.surface.faces).at(centres) > 0.99 * BALL]


@pytest.mark.parametrize(
    ("spoon", "most"), [(SpoonConfig(), 22), (SpoonConfig(0.02, 0.005, 0.001), 10), (SpoonConfig(0.1, 0.1, 0.003), 120)]
)
def test_a_ball_touches_a_spoon_at_its_wall(spoon, most):
    solid = make_solid(ShapeConfig(spoon=spoon), SPACING, "tool")
    assert len(solid.convex_parts) <= most
    assert np.abs(gaps_in_mujoco(solid.convex_parts, touching_balls(solid))).max() < 0.001


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    wp.init()
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))


def mesh_solid(surface, folder):
    surface.export(folder / "tool.stl")
    return make_solid(ShapeConfig(mesh=str(folder / "tool.stl")), SPACING, "tool")


def test_a_ball_touches_a_scanned_dish_at_its_wall(tmp_path, own_cache, monkeypatch, capfd):
    profile = np.array([(0, 0), (25, 0), (40, 20), (37, 20), (24, 3), (0, 3)], float)
    dish = trimesh.creation.revolve(profile, sections=48).apply_scale(0.001)
    dish.update_faces(np.arange(len(dish.faces)) != 101)  # scans have holes
    solid = mesh_solid(dish, tmp_path)
    assert np.abs(gaps_in_mujoco(solid.convex_parts, touching_balls(solid))).max() < 0.001
    assert capfd.readouterr() == ("", "")
    monkeypatch.setitem(sys.modules, "coacd", None)  # the second time needs no CoACD
    assert len(mesh_solid(dish, tmp_path).convex_parts) == len(solid.convex_parts)


def test_a_convex_mesh_is_one_hull(tmp_path, own_cache):
    egg = trimesh.creation.icosphere(3).apply_scale([0.02, 0.03, 0.05]).apply_translation([0.1, 0, 0])
    (part,) = mesh_solid(egg, tmp_path).convex_parts
    assert part.surface.bounds == pytest.approx(egg.bounds)
    assert part.surface.volume == pytest.approx(egg.volume)
