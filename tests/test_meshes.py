"""Mesh files as scanners and editors write them."""

import numpy as np
import pytest
import trimesh
from scenes import block, make_scene, path, run

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.geometry import meshes
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.filling import fill
from stc_mpm_sim.geometry.knife_fitting import fit_knife
from stc_mpm_sim.geometry.mesh_queries import SignedDistance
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


def y_up(points):
    x, y, z = np.transpose(points)
    return np.stack([x, z, -y], axis=1)


def in_every_format(original, folder):
    """With its texture seams still open. The GLB has y up, as its specification asks."""
    mesh = trimesh.load_mesh(original, process=False, skip_materials=True)
    for name, options in FORMATS.items():
        vertices = y_up(mesh.vertices) if name.endswith("glb") else mesh.vertices
        trimesh.Trimesh(vertices, mesh.faces, process=False).export(folder / name, **options)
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


def test_a_mesh_in_millimetres_gets_its_remedy_in_every_format(data, tmp_path):
    for file in in_every_format(data / "meshes/sliceit_cucumber.stl", tmp_path):
        with pytest.raises(InputError, match=r"scale: 0\.001"):
            filled(file)


def test_an_assembly_of_many_parts_with_open_edges_fills_their_volume(data):
    file = data / "meshes/sliceit_knife_85.stl"
    assert filled(file).volume.sum() == pytest.approx(trimesh.load_mesh(file).volume, rel=0.03)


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


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_plys_comments_are_only_text(encoding, tmp_path):
    comments = "comment Äpfel, 5 µm\ncomment see end_header, element and property\nobj_info ©\n".encode("latin-1")
    saved = BALL.export(file_type="ply", encoding=encoding).replace(b"element", comments + b"element", 1)
    (tmp_path / "ball.ply").write_bytes(saved)
    assert read_mesh(str(tmp_path / "ball.ply"), 1, "shape").volume == pytest.approx(BALL.volume, rel=1e-5)


def ball(radius, x=0.0, *, inverted=False):
    """Of 1,280 triangles."""
    sphere = trimesh.creation.icosphere(3, radius).apply_translation([x, 0, 0])
    return trimesh.Trimesh(sphere.vertices, sphere.faces[:, ::-1] if inverted else sphere.faces)


def with_faces(mesh, chosen):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[chosen], process=False)


def cube(x):
    return trimesh.creation.box(bounds=[[x, 0, 0], [x + 0.03, 0.03, 0.03]])


OUTER, TURNED = ball(0.03), ball(0.03, inverted=True)
TOP = OUTER.triangles_center[:, 2] > 0.01
WALLED = trimesh.Trimesh(cube(0).vertices * [-1, 1, 1], cube(0).faces[:, ::-1])  # its face at x = 0 is cube(0)'s
FAULTY = {  # the parts, and the volume in units of the outer ball's
    "each face twice": ([OUTER, OUTER], 1),
    "double-sided": ([TURNED, OUTER], 1),
    "some faces twice": ([OUTER, with_faces(TURNED, TOP), with_faces(OUTER, np.s_[::7])], 1),
    "a patch inverted": ([with_faces(OUTER, ~TOP), with_faces(TURNED, TOP)], 1),
    "every other face inverted": ([with_faces(OUTER, np.s_[::2]), with_faces(TURNED, np.s_[1::2])], 1),
    "the smaller part inverted": ([OUTER, ball(0.015, 0.05, inverted=True)], 9 / 8),
    "one of two alike inverted": ([TURNED, ball(0.03, 0.07)], 2),
    "a part with holes inverted": ([with_faces(TURNED, np.arange(1280) % 200 > 0), ball(0.015, 0.05)], 9 / 8),
    "a shell inside": ([OUTER, ball(0.027)], 1),
    "shells inside, all inverted": ([ball(0.01, inverted=True), TURNED, ball(0.02, inverted=True)], 1),
    "a cavity": ([OUTER, ball(0.015, inverted=True)], 7 / 8),
    "a cavity, all inverted": ([TURNED, ball(0.015)], 7 / 8),
    "a stone in a cavity": ([OUTER, ball(0.02, inverted=True), ball(0.01)], 20 / 27),
    "a wall between two parts": ([cube(0), WALLED], 54e-6 / OUTER.volume),
    "two parts that touch": ([cube(0), cube(0.03)], 54e-6 / OUTER.volume),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_mesh_with_a_fault_that_no_editor_shows_fills_its_true_volume(fault, tmp_path):
    parts, volume = FAULTY[fault]
    trimesh.util.concatenate(parts).export(tmp_path / "food.stl")
    solid = make_solid(ShapeConfig(mesh=str(tmp_path / "food.stl")), 0.005, "shape")
    assert solid.volume == pytest.approx(volume * OUTER.volume, rel=0.005)
    assert fill(solid).volume.sum() == pytest.approx(volume * OUTER.volume, rel=0.03)
    if volume == 1:  # and nothing inside is taken for the surface
        assert solid.distance(np.array([[0, 0, 0.02]])) == pytest.approx(-0.01, abs=5e-4)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([OUTER, ball(0.03, 0.03)], "overlap"),
        ([OUTER, ball(0.02, 0.02, inverted=True)], "overlap"),
        ([with_faces(OUTER, np.s_[3:]), ball(0.03, 0.03)], "overlap"),
        ([with_faces(OUTER, ~TOP)] * 2, "holes"),
    ],
)
def test_a_mesh_with_no_clear_inside_is_refused_for_the_true_cause_before_any_fine_field(
    parts, cause, tmp_path, monkeypatch
):
    fields, on_grid = [], SignedDistance.on_grid
    monkeypatch.setattr(SignedDistance, "on_grid", lambda *given: fields.append(given) or on_grid(*given))
    trimesh.util.concatenate(parts).export(tmp_path / "food.stl")
    with pytest.raises(InputError, match=cause):
        filled(tmp_path / "food.stl")
    assert len(fields) == 1
