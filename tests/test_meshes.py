"""Mesh files as scanners and editors write them."""

import numpy as np
import pytest
import trimesh
from scenes import block, make_scene, path, run

from stc_mpm_sim.errors import InputError
from stc_mpm_sim.geometry import meshes
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.filling import fill
from stc_mpm_sim.geometry.knife_fitting import fit_knife
from stc_mpm_sim.geometry.meshes import read_mesh, read_surface
from stc_mpm_sim.geometry.solids import make_solid

FORMATS = {
    "a.obj": {},
    "binary.STL": dict(file_type="stl"),
    "ascii.stl": dict(file_type="stl_ascii"),
    "binary.ply": {},
    "ascii.Ply": dict(file_type="ply", encoding="ascii"),
    "a.glb": {},
}
BALL = trimesh.creation.icosphere(1, 0.03)


def in_every_format(original, folder):
    """With its texture seams still open."""
    mesh = trimesh.load_mesh(original, process=False, skip_materials=True)
    for name, options in FORMATS.items():
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(folder / name, **options)
    return [str(original), *(str(folder / name) for name in FORMATS)]


def filled(mesh, scale=1.0):
    return fill(make_solid(ShapeConfig(mesh=str(mesh), scale=scale), 0.005, "shape"))


@pytest.mark.parametrize(
    ("name", "scale", "volume"),
    [
        ("ycb_apple.obj", 1, 246.6e-6),
        ("ycb_banana.obj", 1, 171.5e-6),
        ("ycb_knife.obj", 1, 21.8e-6),
        ("sliceit_cucumber.stl", 0.001, 85.7e-6),
    ],
)
def test_a_scan_is_the_same_body_in_every_format(name, scale, volume, data, tmp_path):
    original, *others = (filled(file, scale) for file in in_every_format(data / "meshes" / name, tmp_path))
    assert original.volume.sum() == pytest.approx(volume, rel=0.03)
    for other in others:
        np.testing.assert_allclose(other.position, original.position, atol=1e-6)
        np.testing.assert_allclose(other.volume, original.volume, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "remedy"), [("sliceit_cucumber.stl", r"scale: 0\.001"), ("sliceit_knife_85.stl", "one closed surface")]
)
def test_a_mesh_that_is_no_body_gets_its_remedy_in_every_format(name, remedy, data, tmp_path):
    for file in in_every_format(data / "meshes" / name, tmp_path):
        with pytest.raises(InputError, match=remedy):
            filled(file)


@pytest.mark.parametrize("name", ["ycb_knife.obj", "sliceit_knife_85.stl"])
def test_a_knife_is_the_same_in_every_format(name, data, tmp_path):
    files = in_every_format(data / "meshes" / name, tmp_path)
    original, *others = (fit_knife(read_surface(file, 1, "shape"), None, "knife") for file in files)
    for other in others:
        assert (other.length, other.thickness) == pytest.approx((original.length, original.thickness), rel=0.01)
        np.testing.assert_allclose(other.profile, original.profile, atol=5e-4)


@pytest.mark.parametrize("edge", [{}, dict(points=[[-0.08, 0, 0.175], [-0.12, 0, 0.1825], [-0.21, 0, 0.183]])])
def test_a_plate_in_a_gripper_is_measured_and_cuts(edge, data):
    """SliceIt gives its knife's spine as 3.5 mm thick and 59 mm high. In the mesh, its edge points up."""
    stroke = path((0, (0, 0, 0.022)), (0.2, (0, 0, -0.005)))
    tool = dict(shape=dict(mesh=str(data / "meshes/sliceit_knife_85.stl")), edge=edge, path=stroke)
    scene = make_scene(bodies=dict(a=block((0.03, 0.04, 0.02), fixed_below=0.0)), tools=dict(k=tool))
    knife = scene.parts[0].knife
    assert (knife.thickness, knife.height) == pytest.approx((0.0035, 0.059), rel=0.05)
    assert knife.handle.center[2] > knife.height
    run(scene, 0.22)
    assert scene.piece_masses() == pytest.approx([0.012, 0.012])


def test_the_parts_of_a_glb_are_where_its_scene_puts_them(tmp_path):
    """One textured ball, placed twice under a parent that is scaled. The second is mirrored."""
    ball = BALL.copy()
    ball.unmerge_vertices()
    ball.visual = trimesh.visual.TextureVisuals(uv=np.random.default_rng(0).random((len(ball.vertices), 2)))
    scene = trimesh.Scene()
    scene.graph.update("parent", matrix=np.diag([0.5, 0.5, 0.5, 1]))
    scene.add_geometry(ball, geom_name="ball", node_name="left", parent_node_name="parent")
    mirrored = np.array([[-2, 0, 0, 0.2], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]])
    scene.graph.update("right", "parent", matrix=mirrored, geometry="ball")
    scene.add_geometry(trimesh.PointCloud([[9, 9, 9]]))
    scene.export(tmp_path / "two.glb")
    filling = filled(tmp_path / "two.glb")
    right = filling.position[:, 0] > 0.04
    assert [filling.volume[side].sum() / BALL.volume for side in (~right, right)] == pytest.approx([1 / 8, 1], rel=0.05)
    assert np.average(filling.position[right], 0, filling.volume[right]) == pytest.approx([0.1, 0, 0], abs=1e-4)


def test_a_part_that_is_repeated_past_the_limit_is_refused(tmp_path):
    scene = trimesh.Scene(dict(ball=trimesh.creation.icosphere(5, 0.03)))
    for copy in range(meshes.MAX_TRIANGLES // 20480):
        scene.graph.update(f"copy{copy}", geometry="ball")
    scene.export(tmp_path / "many.glb")
    with pytest.raises(InputError, match="triangles, over the limit"):
        filled(tmp_path / "many.glb")


OBJ = "v" + BALL.export(file_type="obj").split("\nv", 1)[1]


@pytest.mark.parametrize(
    "saved",
    [
        OBJ.replace("\n", "\r\n").encode("utf-8-sig"),
        OBJ.replace("\n", "\r").encode(),
        OBJ.replace(" ", "\t").replace("\n", "\n  ").encode(),
        f"# Äpfel\nmtllib absent.mtl\nusemtl peel\n{OBJ}".encode("cp1252"),
        OBJ.replace("\nf ", "\nv 5 5 5\nf ", 1).encode(),
    ],
    ids=["Notepad", "old line ends", "tabs", "a Latin comment and no .mtl", "a stray vertex"],
)
def test_an_obj_as_it_is_saved(saved, tmp_path):
    (tmp_path / "ball.OBJ").write_bytes(saved)
    mesh = read_mesh(str(tmp_path / "ball.OBJ"), 1, "shape")
    assert mesh.volume == pytest.approx(BALL.volume, rel=1e-5) and mesh.extents == pytest.approx(BALL.extents)


def test_each_object_of_an_obj_may_count_its_vertices_backwards(tmp_path):
    objects = [BALL, trimesh.creation.box(bounds=[[0.1, 0, 0], [0.12, 0.03, 0.04]])]
    with (tmp_path / "two.obj").open("w") as file:
        for part in objects:
            np.savetxt(file, part.vertices, fmt="v %g %g %g")
            np.savetxt(file, part.faces - len(part.vertices), fmt="f %d %d %d")
    assert read_mesh(str(tmp_path / "two.obj"), 1, "shape").volume == pytest.approx(BALL.volume + 24e-6, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("cloud.ply", trimesh.PointCloud(BALL.vertices).export(file_type="ply"), "surface of triangles"),
        ("part.step", b"ISO-10303-21;", "OBJ, STL, PLY or GLB"),
        ("comma.obj", OBJ.replace(".", ",").encode(), "export it anew"),
        ("short.glb", BALL.export(file_type="glb")[:-200], "export it anew"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_mesh_gets_its_remedy(name, content, remedy, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{remedy}"):
        filled(tmp_path / name)


def test_worlds_may_scale_a_mesh(tmp_path):
    BALL.export(tmp_path / "ball.stl")
    keys = [dict(bodies=dict(a=dict(shape=dict(mesh=str(tmp_path / "ball.stl"), scale=scale)))) for scale in (1, 0.8)]
    scene = make_scene([make_scene(**own).config for own in keys], **keys[0])
    assert scene.masses.sum(axis=1) == pytest.approx(1000 * BALL.volume * np.array([1, 0.8**3]), rel=0.02)
    radii = scene.state.radius.numpy()
    np.testing.assert_allclose(radii[1, radii[0] < 0.004], 0.8 * radii[0, radii[0] < 0.004], atol=1e-6)
