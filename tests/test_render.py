"""Pictures, movies, stills and exports."""

import os
import sys
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import trimesh
from commands import STORED_RECORDING, call, contents
from PIL import Image, ImageSequence
from scenes import WEIGHTLESS, block, make_scene

from stc_mpm_sim.api import InputError
from stc_mpm_sim.recording.capture import Capture
from stc_mpm_sim.recording.frames import Shape
from stc_mpm_sim.recording.recording import Recording
from stc_mpm_sim.viz.camera import Camera
from stc_mpm_sim.viz.props import rigid_props
from stc_mpm_sim.viz.raster import draw

SMALL = ["--size", "160x120"]


def needs(module):
    return __import__(module) if os.environ.get("CI") else pytest.importorskip(module, reason="needs the render extra")


def tool_stage(**shape):
    tool = {"shape": shape, "position": [1, 0, 0]}
    return Capture(make_scene(bodies={"body": block((0.02,) * 3)}, tools={"tool": tool}, **WEIGHTLESS), "test").stage


def covered_area(stage, camera):
    """m² at the camera's target, of what is not the black backdrop."""
    image = draw([prop for _, prop in rigid_props(stage)], camera, 300, 200, table=False, backdrop=(0, 0, 0))
    return (image.max(axis=2) > 0.75 * np.median(image[image > 0])).sum() * (camera.half_height / 100) ** 2


def share_of(pixels, color):
    """That has this hue, in light or shade."""
    pixels = np.asarray(pixels, float).reshape(-1, 3)
    return (pixels @ color / np.linalg.norm(color) > 0.995 * np.linalg.norm(pixels, axis=1)).mean()


def test_a_shovel_is_drawn_with_its_holes():
    stage = tool_stage(shovel={"width": 0.12, "height": 0.085, "hole_size": 0.022, "hole_pitch": 0.035})
    area = covered_area(stage, Camera(np.array([0, 0, 0.0425]), 0.05, -np.pi / 2, 0, 1e-3))
    assert area == pytest.approx(0.12 * 0.085 - 6 * 0.022**2, rel=0.03)


def test_a_spoon_is_recorded_with_its_bowl():
    (shape,) = tool_stage(spoon={"radius": 0.025, "depth": 0.02, "thickness": 0.002}).shapes
    assert trimesh.Trimesh(shape.vertices, shape.faces).volume == pytest.approx(
        2 * np.pi * 0.025 * 0.02 * 0.002, rel=0.1
    )


def test_perspective_and_what_hides_what():
    stage, camera = Recording(STORED_RECORDING).stage, Camera(np.zeros(3), 1.0, 0, 0)
    squares = [trimesh.creation.box([1e-3, 0.5, 0.5]).apply_translation([x, 0, 0]) for x in (camera.distance / 2, 0)]
    stage.shapes = [
        Shape(0, color, False, one.vertices, one.faces) for color, one in zip(np.eye(3), squares, strict=False)
    ]
    assert covered_area(stage, camera) == pytest.approx(1.0, rel=0.03)
    assert draw([prop for _, prop in rigid_props(stage)], camera, 64, 64, table=False)[32, 32].argmax() == 0


def test_a_gif_shows_one_piece_become_two(tmp_path):
    call("render", STORED_RECORDING, *SMALL, "--color", "piece", "--out", tmp_path / "cut.gif")
    with Image.open(tmp_path / "cut.gif") as gif:
        first, _, last = (frame.convert("RGB") for frame in ImageSequence.Iterator(gif))
    yellow, blue = [0xEE, 0xC8, 0x78], [0x68, 0xA6, 0xCE]
    assert first.size == (160, 120) and share_of(first, yellow) > 0.03 and share_of(first, blue) < 0.002
    assert share_of(last, yellow) > 0.005 and share_of(last, blue) > 0.01


def test_an_mp4_has_every_frame(tmp_path):
    ffmpeg = needs("imageio_ffmpeg")
    call("render", STORED_RECORDING, *SMALL, "--color", "stress", "--out", tmp_path / "-a b;.mp4")
    about, *frames = ffmpeg.read_frames(str(tmp_path / "-a b;.mp4"))
    assert about["size"] == (160, 120) and len(frames) == len(set(frames)) == 3


def test_the_path_tracer_and_the_rasteriser_see_the_same_scene(tmp_path):
    needs("mitsuba")
    shared = [STORED_RECORDING, *SMALL, "--color", "piece", "--out"]
    call("render", *shared, tmp_path / "cut.gif")
    call("render", *shared, tmp_path / "cut.png", "--samples", 9, "--threads", 1)
    with Image.open(tmp_path / "cut.gif") as gif, Image.open(tmp_path / "cut.png") as still:
        gif.seek(2)
        drawn, traced = (np.array(picture.convert("RGB"), float)[:90] for picture in (gif, still))  # above the caption
    assert np.corrcoef(drawn.ravel(), traced.ravel())[0, 1] > 0.8 and np.abs(drawn - traced).mean() < 20


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("mitsuba", ["render", STORED_RECORDING, "--out", "a.png"], "render"),
        ("imageio_ffmpeg", ["render", STORED_RECORDING, "--out", "a.mp4"], "render"),
        ("viser", ["view", STORED_RECORDING], "view"),
        ("viser", ["run", "knife_test", "--view"], "view"),
    ],
)
def test_a_missing_extra_gets_its_install_command(module, arguments, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{extra}\]'"):
        call(*arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["render", "--out", "taken.gif"], "--overwrite"),
        (["render", "--out", "taken.gif", "--overwrite", "--zoom", "nan"], "--zoom"),
        (["render", "--out", "a.avi"], r"\.gif"),
        (["render", "--out", "absent/a.gif"], "folder"),
        (["render", "--out", "a.gif", "--size", "9000x9000"], "--size"),
        (["render", "--out", "a.mp4", "--size", "65x65"], "even"),
        (["render", "--out", "a.gif", "--color", "heat"], "stress"),
        (["export", "--out", "."], "--overwrite"),
        (["export", "--out", ".", "--overwrite", "--time", 5], "0.8"),
        (["export", "--out", ".", "--overwrite", "--mesh", "step"], "obj"),
    ],
)
def test_bad_input_loses_nothing(arguments, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("taken.gif", "particles.pvd"):
        (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=named):
        call(*arguments, STORED_RECORDING)
    assert contents(tmp_path) == before


def test_another_reader_takes_the_particles(tmp_path):
    call("export", STORED_RECORDING, "--out", tmp_path)
    series = [entry.attrib for entry in ElementTree.parse(tmp_path / "particles.pvd").iter("DataSet")]
    assert [float(entry["timestep"]) for entry in series] == [0, 0.4, 0.8]
    read, frame = meshio.read(tmp_path / series[1]["file"]), np.load(STORED_RECORDING / "frame_00001.npz")
    np.testing.assert_array_equal(read.points, frame["position"])
    np.testing.assert_array_equal(read.point_data["stress"], frame["stress"])
    assert len(read.cells_dict["vertex"]) == 192 and read.point_data["volume"].sum() == pytest.approx(
        0.03 * 0.04 * 0.02
    )


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl", "glb"])
def test_another_reader_takes_the_pieces(suffix, tmp_path):
    call("export", STORED_RECORDING, "--out", tmp_path, "--mesh", suffix, "--time", 0.8)
    for label in (0, 1):
        path = tmp_path / f"piece_{label}.{suffix}"
        if suffix == "glb":  # which meshio does not read
            triangles = trimesh.load_mesh(path).triangles
        else:
            read = meshio.read(path)
            triangles = read.points[read.cells_dict["triangle"]]
        assert np.linalg.det(triangles).sum() / 6 == pytest.approx(0.03 * 0.02 * 0.02, rel=0.05)
