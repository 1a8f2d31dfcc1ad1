"""The spoon and the shovel."""

import re

import numpy as np
import pytest
import trimesh
import warp as wp
from scenes import block, make_scene, mean_wrench, path, run

from stc_mpm_sim.core.device import KERNEL_OPTIONS, records
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.shape import Shape
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task
from stc_mpm_sim.geometry.config import ShapeConfig
from stc_mpm_sim.geometry.distance import shape_distance
from stc_mpm_sim.geometry.shapes.shovel import ShovelConfig
from stc_mpm_sim.geometry.shapes.spoon import SpoonConfig
from stc_mpm_sim.geometry.solids import SamplePool, make_solid

wp.set_module_options(KERNEL_OPTIONS)

SAND = dict(preset="sand")
SHAPES = {
    "spoon": ShapeConfig(spoon=SpoonConfig(thickness=0.004)),
    "hemisphere": ShapeConfig(spoon=SpoonConfig(depth=0.03)),
    "shovel": ShapeConfig(shovel=ShovelConfig(thickness=0.008)),
    "plate": ShapeConfig(shovel=ShovelConfig(hole_size=0)),
}


@wp.kernel
def measure(shapes: wp.array[Shape], samples: wp.array[float], points: wp.array[wp.vec3], out: wp.array[wp.vec4]):
    out[wp.tid()] = shape_distance(shapes[0], samples, points[wp.tid()])


def normals_and_distances(solid, points):
    out, shapes = wp.empty(len(points), dtype=wp.vec4), records(Shape, [SamplePool().shape_of(solid)])
    wp.launch(measure, len(points), [wp.array(shapes, dtype=Shape), wp.zeros(1), wp.array(points, dtype=wp.vec3), out])
    return out.numpy()[:, :3], out.numpy()[:, 3]


@pytest.mark.parametrize("name", SHAPES)
def test_distances_and_normals_lead_to_the_surface(name):
    solid, rng = make_solid(SHAPES[name], 0.005, "shape"), np.random.default_rng(0)
    surface = solid.surface
    assert surface.is_volume
    low, high = surface.bounds + np.array([[-0.005], [0.005]])
    points = rng.uniform(low, high, (200_000, 3))
    normals, distances = normals_and_distances(solid, points)
    assert (distances < 0).mean() * (high - low).prod() == pytest.approx(surface.volume, rel=0.03)
    nearest, gaps, _ = trimesh.proximity.closest_point_naive(surface.copy().apply_scale(1000), 1000 * points[:200])
    assert 1000 * np.abs(distances[:200]) == pytest.approx(gaps, abs=0.15)
    feet = 1000 * (points - normals * distances[:, None])[:200]
    assert np.median(np.linalg.norm(feet - nearest, axis=1)) < 0.5
    assert np.abs(solid.distance(feet / 1000)).max() < 1e-6


def test_a_spoon_opens_upwards_from_under_its_origin():
    normals, distances = normals_and_distances(
        make_solid(SHAPES["spoon"], 0.005, ""), [[0, 0, 0], [0, 0, -0.04], [0, 0, 0.01]]
    )
    assert distances == pytest.approx([0.028, 0.008, np.sqrt(0.03**2 - 0.01**2 + 0.02**2) - 0.002])
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1)


def test_a_shovel_has_as_many_holes_as_fit():
    assert make_solid(SHAPES["shovel"], 0.005, "").volume == pytest.approx((0.12 * 0.085 - 6 * 0.02**2) * 0.008)


def sieve(hole_size, thickness):
    """Sand in a shaft, on a level plate that jerks upwards. Returns where grains crossed it, in its x and z."""
    normals = dict(west=[1, 0, 0], east=[-1, 0, 0], south=[0, 1, 0], north=[0, -1, 0])
    walls = {name: dict(position=[-0.04 * n for n in normal], normal=normal) for name, normal in normals.items()}
    shape = dict(width=0.11, height=0.11, thickness=thickness, hole_size=hole_size, hole_pitch=0.045)
    level = (np.pi / 2, 0, 0)
    jerk = path((0.1, (0, 0.055, 0.1), level), (0.14, (0, 0.055, 0.12), level))
    sand = block([0.08, 0.08, 0.03], position=[0, 0, 0.117], material=SAND)
    scene = make_scene(walls=walls, bodies=dict(sand=sand), tools=dict(plate=dict(shape=dict(shovel=shape), path=jerk)))
    crossings = np.full((scene.positions.shape[1], 2), np.nan)
    for _ in range(250):
        run(scene, 0.002)
        pose = scene.tool_pose("plate")[0]
        local = (scene.positions[0] - pose[:3, 3]) @ pose[:3, :3] - [0, 0, 0.055]
        fresh = (local[:, 1] < 0) & np.isnan(crossings[:, 0])
        crossings[fresh] = local[fresh][:, [0, 2]]
    return scene, crossings[~np.isnan(crossings[:, 0])]


@pytest.mark.parametrize("thickness", [0.003, 0.0001])
def test_a_plate_with_no_holes_holds_all_the_sand(thickness):
    scene, crossings = sieve(0, thickness)
    assert len(crossings) == 0
    assert mean_wrench(scene, "plate", 0.2)[2] == pytest.approx(-9.81 * scene.masses.sum(), rel=0.03)


@pytest.mark.parametrize("thickness", [0.003, 0.0001])
def test_sand_passes_through_the_holes_and_not_through_the_bars(thickness):
    scene, crossings = sieve(0.03, thickness)
    assert len(crossings) > 0.3 * scene.masses.size
    assert np.abs(np.abs(crossings) - 0.045 / 2).max() < 0.015
    assert len(np.unique(np.sign(crossings), axis=0)) == 4


def test_a_spoon_carries_sand():
    spoon = dict(shape=dict(spoon=dict(radius=0.04, depth=0.04)), path=path((0.2, (0, 0, 0.1)), (0.4, (0.03, 0, 0.14))))
    sand = dict(shape=dict(sphere=0.02), position=[0, 0, 0.082], material=SAND)
    scene = make_scene(bodies=dict(sand=sand), tools=dict(spoon=spoon))
    run(scene, 0.8)
    assert np.linalg.norm(scene.positions[0] - [0.03, 0, 0.14], axis=1).max() < 0.039
    assert mean_wrench(scene, "spoon", 0.2)[2] == pytest.approx(-9.81 * scene.masses.sum(), rel=0.03)


def holding(shape, handle, waypoints, setback=0.025):
    """The arm and a tool, with a crumb far from them."""
    keys = dict(
        scene=dict(
            cell_size=0.01,
            bodies=dict(crumb=block([0.01] * 3, position=[0, -0.6], material=SAND)),
            tools=dict(tool=dict(shape=shape, handle=handle, mass=0.1)),
            robot=dict(holds="tool", grip=dict(setback=setback), home=[0, 0, 0, -2.4, 0, 2.4, 0.7854]),
        ),
        duration=10,
        actions=dict(arm=dict(func="stc_mpm_sim.terms.actions.CartesianIncrements")),
        script=dict(func="stc_mpm_sim.terms.waypoints.FollowWaypoints", params=dict(body="crumb", waypoints=waypoints)),
    )
    return Task(load_task(keys))


def follow(task, seconds):
    """The tool's poses."""
    poses = []
    for _ in range(round(seconds / task.config.control_period)):
        task.step(task.scripted_action())
        poses.append(task.scene.tool_pose("tool")[0])
    task.scene.raise_on_fault()
    return np.array(poses)


@pytest.mark.parametrize(
    ("shape", "handle", "lowest"),
    [(dict(spoon={}), [0.1, 0.014, 0.01], -0.031), (dict(shovel={}), [0.03, 0.018, 0.05], 0)],
    ids=["spoon", "shovel"],
)
def test_the_arm_holds_a_tool_upright_and_the_table_stops_it(shape, handle, lowest):
    task = holding(shape, handle, [dict(position=[0.5, 0.6, -lowest - 0.002])])
    pose = follow(task, 1.4)[-1]
    assert pose[2, 3] == pytest.approx(-lowest, abs=5e-4)
    assert pose[2, 2] > 0.999 and task.scene.arm.tool_slip[0] < 0.002


def test_the_arm_dips_a_spoon_and_levels_it_along_straight_legs():
    dipped, level = np.array([0.5, 0, 0.06]), np.array([0.55, 0.05, 0.12])
    waypoints = [
        dict(position=[0.5, 0.6, 0.06], orientation=[0, 0.9, 0], wait=0.8),
        dict(position=[0.55, 0.65, 0.12], orientation=[0, 0, 0], speed=0.07),
    ]
    task = holding(dict(spoon={}), [0.12, 0.014, 0.01], waypoints, setback=0.09)
    paused = follow(task, 1.6)[-1]
    assert paused[:3, 3] == pytest.approx(dipped, abs=0.001)
    assert paused[:3, 2] == pytest.approx([np.sin(0.9), 0, np.cos(0.9)], abs=0.01)
    poses = follow(task, 2.2)
    along = (level - dipped) / np.linalg.norm(level - dipped)
    assert np.linalg.norm(np.cross(poses[:, :3, 3] - dipped, along), axis=1).max() < 0.003
    assert np.diff(poses[:, :3, 3] @ along).max() / 0.02 == pytest.approx(0.07, rel=0.1)
    assert poses[-1, :3, 3] == pytest.approx(level, abs=0.001)
    assert poses[-1, 2, 2] > 0.9999 and task.scene.arm.tool_slip[0] < 0.002


@pytest.mark.parametrize(
    ("override", "named"),
    [
        ("scene.tools.shovel.shape.shovel.hole_size=0.015", "hole_size is under 2 cells"),
        ("scene.tools.shovel.shape.shovel.hole_size=0.04", "hole_size must"),
        ("scene.tools.shovel.shape.shovel.hole_pitch=0.2", "hole_pitch must"),
        ("scene.tools.shovel.shape.spoon={depth: 0.05}", "spoon.depth"),
        ("scene.tools.shovel.shape.sphere=0.02", "tools.shovel is gripped"),
        ("scene.tools.shovel.handle=null", "shovel.handle"),
        ("scene.robot.grip.setback=0.06", "setback"),
        ("script.params.waypoints=[]", "waypoints must"),
        ("script.params.waypoints=[{positon: [0, 0, 0]}]", "waypoints[0] must"),
        ("script.params.waypoints[1].speed=0", "waypoints[1].speed"),
    ],
)
def test_bad_values_are_named(override, named):
    with pytest.raises(InputError, match=re.escape(named)):
        Task(load_task("shovel_sand", ["scene.bodies.sand.shape.box=[0.02,0.02,0.02]", override]))
