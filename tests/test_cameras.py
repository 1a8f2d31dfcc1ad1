"""Cameras, against closed forms."""

import subprocess
import sys

import numpy as np
import pytest
from scenes import WEIGHTLESS, block, knife, make_scene, path, run
from scipy import ndimage
from scipy.spatial.transform import Rotation

from stc_mpm_sim.api import ImageSplitter, Task, load_task
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.palette import LOOKS, from_hex
from stc_mpm_sim.managers.config import TermConfig
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.scene.variations import draw_worlds
from stc_mpm_sim.sensors.camera import Viewfinder

OBLIQUE = dict(position=[0.13, 0.07, 0.1], look_at=[0.0, 0.005, 0.01], size=[96, 64], fov=0.7)
TERMS = "stc_mpm_sim.terms.cameras"


def eye(**keys):
    return dict(eye=dict(camera=OBLIQUE | keys))


def rays(position, look_at, size, fov):
    """(height, width, 3), with a length of one along the optical axis. It uses nothing of the camera's."""
    ahead = np.subtract(look_at, position) / np.linalg.norm(np.subtract(look_at, position))
    right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
    rows, columns = (
        (np.indices(size[::-1]) + 0.5 - np.reshape(size[::-1], (2, 1, 1)) / 2) * 2 * np.tan(fov / 2) / size[1]
    )
    return ahead + columns[..., None] * right + rows[..., None] * np.cross(ahead, right)


def depth_of_box(origin, directions, low, high):
    near, far = np.sort([(np.array(side) - origin) / directions for side in (low, high)], axis=0)
    return np.where(near.max(axis=-1) < far.min(axis=-1), near.max(axis=-1), np.inf)


def depth_of_ball(origin, directions, middle, radius):
    offset, squares = np.subtract(middle, origin), (directions**2).sum(axis=-1)
    along = directions @ offset / squares
    room = along**2 - (offset @ offset - radius**2) / squares
    return np.where(room > 0, along - np.sqrt(np.abs(room)), np.inf)


def depth_of_table(origin, directions):
    return np.where(directions[..., 2] < 0, -origin[2] / directions[..., 2], np.inf)


def seen(scene, label, world=0, name="eye"):
    return scene.sensor(name)["segmentation"][world] == scene.sensors[name].labels.index(label)


def points(scene, world=0, name="eye"):
    """(height, width, 3) in the world, as a user would find them."""
    camera, depth = scene.sensors[name], scene.sensor(name)["depth"][world]
    pixels = np.dstack([*np.indices(depth.shape)[::-1], np.ones(depth.shape)])
    pose = camera.poses()[world]
    return depth[..., None] * pixels @ np.linalg.inv(camera.intrinsics).T @ pose[:3, :3].T + pose[:3, 3]


def test_depth_and_segmentation_are_those_of_the_true_shapes():
    bodies = dict(cube=block([0.04, 0.03, 0.02]), ball=dict(shape=dict(sphere=0.015), position=[0.01, 0.04]))
    board = dict(shape=dict(box=[0.6, 0.01, 0.03]), position=[0, -0.03, 0.015])  # it reaches behind the eye
    scene = make_scene(bodies=bodies, tools=dict(board=board), sensors=eye(clip=[0.001, 0.3]))
    origin, directions = np.array(OBLIQUE["position"]), rays(**OBLIQUE)
    expected = {
        "background": np.full((64, 96), 0.3),
        "table": depth_of_table(origin, directions),
        "cube": depth_of_box(origin, directions, [-0.02, -0.015, 0], [0.02, 0.015, 0.02]),
        "ball": depth_of_ball(origin, directions, [0.01, 0.04, 0.015], 0.015),
        "board": depth_of_box(origin, directions, [-0.3, -0.035, 0], [0.3, -0.025, 0.03]),
    }
    images, depths = scene.sensor("eye"), np.array(list(expected.values()))
    assert scene.sensors["eye"].labels == list(expected)
    assert (images["rgb"].shape, images["rgb"].dtype, images["depth"].shape) == ((1, 64, 96, 3), np.uint8, (1, 64, 96))
    agree = images["segmentation"][0] == depths.argmin(axis=0)
    assert (~agree).sum() <= 4 and (np.bincount(depths.argmin(axis=0).ravel()) > 50).all()
    errors = np.abs(images["depth"][0] - depths.min(axis=0))
    assert errors[agree & ~seen(scene, "ball")].max() < 2e-6
    assert np.quantile(errors[seen(scene, "ball")], 0.95) < 2e-5
    assert np.abs(np.linalg.norm(points(scene)[seen(scene, "ball")] - [0.01, 0.04, 0.015], axis=1) - 0.015).max() < 2e-5


def test_the_intrinsics_and_the_optical_frame_are_opencvs():
    above = dict(position=[0, 0, 0.3], look_at=[0, 0, 0], size=[80, 60], fov=np.pi / 2)
    scene = make_scene(bodies=dict(cube=block(position=[0.1, 0.05])), sensors=eye(**above))
    camera = scene.sensors["eye"]
    assert camera.intrinsics == pytest.approx(np.array([[30, 0, 39.5], [0, 30, 29.5], [0, 0, 1]]))
    assert camera.poses()[0, :3] == pytest.approx(np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0.3]]))
    rows, columns = np.nonzero(np.abs(scene.sensor("eye")["depth"][0] - 0.26) < 1e-6)
    assert (columns.mean(), rows.mean()) == pytest.approx((39.5 + 30 * 0.1 / 0.26, 29.5 - 30 * 0.05 / 0.26), abs=0.5)
    turned = make_scene(bodies=dict(cube=block()), sensors=eye(look_at=None, orientation=[np.pi, 0, 0]))
    assert turned.sensors["eye"].poses()[0, :3, :3] == pytest.approx(np.diag([1, -1, -1]))


def test_an_oblique_cut_has_a_flat_face_that_shows_what_is_inside():
    yaw, jelly, tofu = 0.4, dict(preset="jelly"), dict(preset="tofu")
    normal, along = np.array([-np.sin(yaw), np.cos(yaw), 0]), [0, 0, yaw]
    regions = dict(skin=dict(skin=0.002, material=tofu), core=dict(shape=dict(sphere=0.008), material=jelly))
    stroke = [(0, [0, 0, 0.035], along), (0.3, [0, 0, 0], along), (0.35, [0, 0, 0], along), (0.5, [0, 0, 0.06], along)]
    body = block([0.04, 0.04, 0.03], material=tofu, regions=regions)
    facing = dict(position=(-0.1 * normal + [0, 0, 0.05]).tolist(), look_at=[0, 0, 0.015], size=[128, 128], fov=0.6)
    scene = make_scene(bodies=dict(food=body), tools=dict(knife=knife(*stroke)), sensors=eye(**facing))
    assert seen(scene, "food.skin").sum() > 2000 and not (seen(scene, "food") | seen(scene, "food.core")).any()
    run(scene, 0.6)
    particles = scene.particles
    nearer = particles.pieces[0] == particles.pieces[0, np.argmin(particles.positions[0] @ normal)]
    lost = scene.state.lost.numpy()
    lost[0, : len(nearer)] = nearer  # take that half away
    scene.state.lost.assign(lost)
    scene.step()
    flesh, core, skin = (seen(scene, label) for label in ("food", "food.core", "food.skin"))
    face = points(scene)[flesh | core]
    _, _, axes = np.linalg.svd(face - face.mean(axis=0), full_matrices=False)
    assert abs(axes[2] @ normal) > 0.999 and np.ptp(face @ axes[2]) < 0.0005  # particles are 5 mm apart
    assert np.array_equal(ndimage.binary_fill_holes(flesh | core | skin), flesh | core | skin)
    assert core.sum() / (flesh | core).sum() == pytest.approx(np.pi * 8**2 / (36 / np.cos(yaw) * 26), rel=0.1)
    hue = scene.sensor("eye")["rgb"][0, core].mean(axis=0)
    assert hue / hue[0] == pytest.approx(np.divide(from_hex(LOOKS["jelly"].color), 224 / 255), abs=0.05)


def test_cudas_division_of_the_work_draws_the_same_picture(monkeypatch):
    bodies = dict(cube=block(), ice=block(position=[0, 0.05], material=dict(preset="ice_cream")))
    keys = dict(bodies=bodies, tools=dict(knife=knife((0, [0, 0, 0.045]))), sensors=eye())
    alone = make_scene(**keys).sensor("eye")
    monkeypatch.setattr("stc_mpm_sim.sensors.rendering.renderer.device_lanes", lambda: 64)
    assert all(np.array_equal(image, alone[name]) for name, image in make_scene(**keys).sensor("eye").items())


def test_a_skin_that_names_no_preset_looks_like_its_food_and_a_colour_can_be_given():
    tomato = block(material=dict(preset="tomato"), regions=dict(skin=dict(skin=0.0003)))
    scene = make_scene(bodies=dict(tomato=tomato), sensors=eye(colors=dict(table=[0, 1, 0])))
    rgb = scene.sensor("eye")["rgb"][0]
    red, green, _ = rgb[seen(scene, "tomato.skin")].mean(axis=0)
    assert red > 2 * green and not rgb[seen(scene, "table")][:, ::2].any()


def test_what_flows_is_a_smooth_surface():
    above = dict(position=[0.01, 0.02, 0.2], look_at=[0, 0, 0.02], fov=0.3)
    scene = make_scene(
        bodies=dict(ice=block([0.08, 0.08, 0.02], material=dict(preset="ice_cream"))), sensors=eye(**above)
    )
    where = points(scene)
    top = where[np.abs(where[..., :2]).max(axis=-1) < 0.025, 2]
    assert len(top) > 2000 and abs(top.mean() - 0.02) < 0.001 and top.std() < 0.00015


def test_a_camera_on_a_tool_goes_with_it_and_holds_a_frame_at_its_rate():
    probe = dict(shape=dict(sphere=0.005), path=path((0, [0, 0, 0.1]), (1, [0, 0, 0.6])))
    down = dict(link="probe", position=[0, 0, -0.01], look_at=[0, 0, -1], size=[9, 9])
    sensors = dict(every=dict(camera=down), slow=dict(camera=down | dict(rate=25)))
    scene = make_scene(worlds=2, bodies=dict(cube=block()), tools=dict(probe=probe), sensors=sensors, **WEIGHTLESS)

    def depths():
        return [scene.sensor(name)["depth"][:, 4, 4] for name in sensors]

    saved, history = scene.snapshot(), [depths()]
    for _ in range(3):
        run(scene, 0.02)
        history.append(depths())
    expected = [[0.05, 0.05], [0.06, 0.05], [0.07, 0.07], [0.08, 0.07]]
    assert np.array(history)[..., 0] == pytest.approx(np.array(expected), abs=1e-5)
    scene.reset(np.array([True, False]))
    assert np.array(depths()) == pytest.approx(np.array([[0.05, 0.08], [0.05, 0.07]]), abs=1e-5)
    scene.restore(saved)
    assert np.array(depths()) == pytest.approx(0.05, abs=1e-5)


def test_each_world_shows_its_own_size():
    config = load_task(dict(scene=dict(cell_size=0.01, bodies=dict(cube=block()), sensors=eye()))).scene
    worlds = draw_worlds(config, 3, {"scene.bodies.cube.shape.box.2": [0.034, 0.046]}, 0)
    scene = Scene(config, worlds=worlds)
    tops = [points(scene, world)[seen(scene, "cube", world), 2].max() for world in range(3)]
    assert tops == pytest.approx([own.bodies["cube"].shape.box[2] for own in worlds], abs=1e-5)


def test_each_episode_shows_the_size_that_it_drew():
    key = "scene.bodies.ball.shape.sphere"
    scene = dict(cell_size=0.01, bodies=dict(ball=dict(shape=dict(sphere=0.02))), sensors=eye())
    task = Task(load_task(dict(scene=scene | dict(vary={key: [0.017, 0.023]}, variants=4))))
    for seed in range(3):
        task.reset(seed=seed)
        radius = task.context.drawn[key][0]
        surface = points(task.scene)[seen(task.scene, "ball")] - [0, 0, radius]
        assert np.linalg.norm(surface, axis=1) == pytest.approx(radius, abs=2e-5)


def test_a_wrist_camera_sees_the_world_stand_still_and_the_knife_where_it_is():
    wrist = "scene.sensors.eye={camera: {link: fr3_hand, position: [0.08, 0.08, 0.02], fov: 1.4}}"
    task = Task(load_task("cut_tofu", [wrist, "scene.sensors.far={camera: {position: [0.7, 0.7, 0.5]}}"]))
    scene, first = task.scene, task.scene.sensors["eye"].poses()[0]
    assert abs(first[2, 0]) < 1e-6 and first[2, 1] < 0  # upright
    for _ in range(8):
        task.step(np.ones((1, task.actions.size)))
    where, pose = points(scene), scene.tool_pose("knife")[0]
    assert np.linalg.norm(scene.sensors["eye"].poses()[0, :3, 3] - first[:3, 3]) > 0.005
    assert np.abs(where[seen(scene, "table"), 2]).max() < 1e-5
    assert where[seen(scene, "tofu"), 2].max() == pytest.approx(0.04, abs=5e-4)
    on_knife = (where[seen(scene, "knife")] - pose[:3, 3]) @ pose[:3, :3]
    assert len(blade := on_knife[on_knife[:, 0] > -0.079]) > 300 and np.abs(blade[:, 1]).max() < 0.00101
    hand = scene.sensors["eye"].poses()[0] @ np.linalg.inv(scene.sensors["eye"].mount)
    on_hand = (points(scene, name="far")[seen(scene, "fr3_hand", name="far")] - hand[:3, 3]) @ hand[:3, :3]
    looks = scene.arm.robot.looks(1 + scene.arm.robot.link_names.index("fr3_hand"))
    corners = np.concatenate([surface.vertices for _, surface in looks])
    assert len(on_hand) > 100 and (np.abs(on_hand) < np.abs(corners).max(axis=0) + 1e-5).all()


def test_the_viewfinder_shows_the_first_camera_or_else_frames_the_food():
    scene = make_scene(bodies=dict(cube=block()), sensors=eye())
    assert np.array_equal(Viewfinder(scene)(), scene.sensor("eye")["rgb"])
    scene = make_scene(worlds=2, bodies=dict(cube=block(position=[3, -2])))
    viewfinder = Viewfinder(scene)
    first = viewfinder()
    assert first.shape == (2, 360, 480, 3) and 0.02 < (first[..., 0] > first[..., 2]).mean() < 0.5  # the table is blue
    scene.set_body_start("cube", np.array([False, True]), np.array([[3.02, -2]]), Rotation.identity(1))
    scene.reset()
    assert (viewfinder() == first).all(axis=(1, 2, 3)).tolist() == [True, False]


def varied_task(events, **keys):
    sensors = eye(size=[24, 16]) | dict(other=dict(camera=dict(size=[24, 16])))
    observations = {
        kind: dict(func=f"{TERMS}.image", params=dict(camera="eye", kind=kind)) for kind in ("rgb", "depth")
    }
    events = {name: dict(func=f"{TERMS}.{name}", params=params) for name, params in events.items()}
    scene = dict(cell_size=0.01, bodies=dict(cube=block()), sensors=sensors)
    return Task(load_task(dict(scene=scene, observations=observations, events=events)), **keys)


EVENTS = dict(vary_colors={}, vary_light={}, vary_camera_pose=dict(camera="eye", shift=0.01, turn=0.05))


@pytest.mark.parametrize("event", EVENTS)
def test_an_event_varies_each_episode_by_its_seed(event):
    task = varied_task({event: EVENTS[event]}, worlds=2)
    first, images = task.reset(seed=3), task.scene.sensor("eye")
    assert first == pytest.approx(np.c_[images["rgb"].reshape(2, -1) / 255, images["depth"].reshape(2, -1)])
    assert np.abs(images["rgb"][0] - images["rgb"][1].astype(int)).mean() > 1
    assert np.array_equal(*images["depth"]) == (event != "vary_camera_pose")
    assert np.abs(points(task.scene)[seen(task.scene, "table"), 2]).max() < 1e-4
    second = task.reset(np.array([False, True]))
    assert np.array_equal(second[0], first[0]) and not np.array_equal(second[1], first[1])
    assert np.array_equal(task.reset(seed=4)[0], first[1])


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (dict(vary_colors=dict(labels="cube")), "must be a list"),
        (dict(vary_colors=dict(labels=[])), "must be a list"),
        (dict(vary_camera_pose=dict(camera="eye", shift=-1)), "shift.*from 0"),
    ],
)
def test_a_bad_event_is_refused(events, message):
    with pytest.raises(InputError, match=message):
        varied_task(events).reset()


def test_cameras_agree_in_a_colour_and_others_keep_theirs():
    scene = varied_task(dict(vary_colors=dict(share=1, labels=["cube"]))).scene
    usual, (one, other) = scene.sensors["eye"].colors, (own.state_arrays["colors"] for own in scene.sensors.values())
    assert np.array_equal(one.numpy(), other.numpy())
    assert np.isclose(one.numpy()[0], usual).all(axis=1).tolist() == [True, True, False]


def test_the_splitter_gives_back_the_images_and_the_rest():
    task = varied_task(EVENTS, worlds=2)
    task.config.observations["top"] = TermConfig("stc_mpm_sim.terms.cutting.top_height", {"body": "cube"})
    task = Task(task.config, worlds=2)
    split, observation = ImageSplitter(task), task.reset(seed=0)
    parts, images = split(observation), task.scene.sensor("eye")
    assert np.array_equal(parts["rgb"], images["rgb"]) and np.array_equal(parts["depth"][..., 0], images["depth"])
    assert np.array_equal(parts["state"], observation[:, -1:]) and split(observation[0]) in split.space


def test_tensors_get_the_same_pictures():
    torch = pytest.importorskip("torch")
    arrays, tensors = (varied_task(EVENTS, worlds=2, xp=xp) for xp in (np, torch))
    assert tensors.reset(seed=1).cpu().numpy() == pytest.approx(arrays.reset(seed=1), abs=0.005)
    assert ImageSplitter(tensors)(tensors.reset(seed=1))["rgb"].equal(tensors.context.scene.sensor("eye")["rgb"])
    assert tensors.context.scene.sensor("eye")["rgb"].dtype == torch.uint8


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (dict(link="hand"), "link.*knife"),
        (dict(fov=45), "radians.*45° is"),
        (dict(size=[0, 10]), "size"),
        (dict(look_at=OBLIQUE["position"]), "must differ"),
        (dict(orientation=[0, 0, 0]), "not both"),
        (dict(clip=[2, 1]), "least depth"),
        (dict(position=None, link="knife"), "position is needed"),
        (dict(colors=dict(cub=[1, 0, 0])), "colors.*cube"),
    ],
)
def test_a_bad_camera_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        make_scene(bodies=dict(cube=block()), tools=dict(knife=knife((0, [0, 0, 0.1]))), sensors=eye(**keys))


def test_no_kernel_of_a_camera_is_even_imported_until_one_is_read():
    code = f"import sys, stc_mpm_sim.api, {TERMS}; print([m for m in sys.modules if 'sensors.rendering.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
