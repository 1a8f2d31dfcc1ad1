"""A URDF that is written from a model moves, weighs and looks as the model does."""

import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
from robot_files import (
    PREFIX,
    attached,
    body_inertia,
    body_pose,
    link_inertia,
    link_poses,
    mesh_points,
    posed,
    random_positions,
    save,
)
from scipy.spatial import KDTree

from stc_mpm_sim.rigid.descriptions.urdf_writing import write_urdf

ODD = """<mujoco><compiler angle="radian"/><worldbody>
  <body name="gimbal" pos="0.1 0.2 0.3" euler="0.1 0.2 0.3">
    <joint name="pan" pos="0.1 0 0" axis="0 1 1" ref="0.4" range="-1 2" actuatorfrcrange="-5 5" damping="2"/>
    <joint name="lift" type="slide" axis="1 1 0" ref="0.2"/>
    <joint name="tilt" pos="0 0.2 0" axis="1 0 0" ref="-0.3"/>
    <geom type="capsule" fromto="0 0 0 0.3 0.4 0" size="0.02" rgba="1 0 0 1"/>
    <body name="arm &amp; hand" pos="0 0 0.2" euler="0 1.5707963267948966 0">
      <joint name="wrist" ref="0.1"/>
      <geom type="ellipsoid" size="0.01 0.02 0.03"/>
      <geom type="box" size="0.1 0.2 0.3" contype="0" conaffinity="0" rgba="0 1 0 1"/>
      <body name="tip" pos="0.1 0 0"/>
    </body>
  </body></worldbody>
  <equality><joint joint1="wrist" joint2="pan" polycoef="0.05 -2 0 0 0"/></equality>
  <actuator><motor joint="tilt" gear="20" ctrlrange="-1 1"/></actuator>
</mujoco>"""


def written(model, folder, **max_speeds):
    bodies = range(1, model.nbody)
    robot = write_urdf(model, bodies, prefix=PREFIX, max_speeds=max_speeds, mesh_folder=folder / "my meshes")
    return robot, attached(save(folder / "written.urdf", ET.tostring(robot, encoding="unicode")))


def assert_same_bodies(model, robot, root):
    positions = random_positions(model)
    data, poses = posed(model, positions), link_poses(robot, positions)
    base = np.eye(4) if root == "world" else body_pose(data, root)
    for name in (model.body(body).name.removeprefix(PREFIX) for body in range(1, model.nbody)):
        assert base @ poses[name] == pytest.approx(body_pose(data, name), abs=1e-7)
        (mass, center, tensor), expected = link_inertia(robot.find(f"link[@name='{name}']")), body_inertia(model, name)
        assert [mass, *mass * center, *tensor.flat] == pytest.approx(
            [expected[0], *mass * expected[1], *expected[2].flat]
        )


@pytest.mark.parametrize(
    "name, root, efforts",
    [
        ("universal_robots_ur5e/ur5e.xml", "base", [150, 150, 150, 28, 28, 28]),
        ("robotiq_2f85/2f85.xml", "base_mount", [2.5, 0, 0, 0] * 2),
    ],
)
def test_a_menagerie_model_comes_back_as_it_was(data, tmp_path, name, root, efforts):
    model = attached(data / "robots" / name)
    robot, again = written(model, tmp_path)
    assert_same_bodies(model, robot, root)
    assert again.jnt_range == pytest.approx(model.jnt_range)
    assert again.jnt_actfrcrange[:, 1].tolist() == efforts

    def drawn(own):
        state = posed(own, random_positions(model))
        base = body_pose(state, root)
        points = np.concatenate([mesh_points(own, state, geom) for geom in np.flatnonzero(own.geom_group == 2)])
        return (points - base[:3, 3]) @ base[:3, :3]

    before, after = drawn(model), drawn(again)
    assert max(KDTree(before).query(after)[0].max(), KDTree(after).query(before)[0].max()) < 1e-6
    assert again.geom_rgba[again.geom_group == 2] == pytest.approx(model.geom_rgba[model.geom_group == 2], abs=1e-4)


@pytest.fixture
def odd(tmp_path):
    return attached(save(tmp_path / "odd.xml", ODD))


def test_joints_that_a_urdf_lacks_go_through_bare_links(odd, tmp_path):
    robot, again = written(odd, tmp_path, pan=3)
    assert_same_bodies(odd, robot, "world")
    positions = random_positions(odd)
    assert body_pose(posed(again, positions), "tip") == pytest.approx(body_pose(posed(odd, positions), "tip"), abs=1e-7)
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    assert [joints[name].get("type") for name in ("pan", "lift", "tilt")] == ["revolute", "prismatic", "continuous"]
    assert joints["pan"].find("limit").attrib == {"lower": "-1", "upper": "2", "effort": "5", "velocity": "3"}
    assert joints["tilt"].find("limit").attrib == {"effort": "20", "velocity": "0"}
    assert again.joint(PREFIX + "pan").damping == 2


def test_a_mimic_satisfies_the_equality(odd, tmp_path):
    mimic = written(odd, tmp_path)[0].find("joint[@name='wrist']/mimic")
    data = posed(
        odd, {mimic.get("joint"): 0.7, "wrist": 0.7 * float(mimic.get("multiplier")) + float(mimic.get("offset"))}
    )
    mujoco.mj_forward(odd, data)
    assert data.ne == 1 and data.efc_pos[0] == pytest.approx(0, abs=1e-9)


def test_a_capsule_is_a_cylinder_and_two_spheres_and_is_drawn_where_nothing_else_is(odd, tmp_path):
    robot = written(odd, tmp_path)[0]
    gimbal, hand = robot.find("link[@name='gimbal']"), robot.find("link[@name='arm & hand']")
    for role in ("visual", "collision"):
        assert gimbal.find(f"{role}/geometry/cylinder").attrib == {"radius": "0.02", "length": "0.5"}
        ends = [shape.find("origin").get("xyz") for shape in gimbal.findall(f"{role}/geometry/sphere/../..")]
        assert sorted(np.array([end.split() for end in ends], float).round(9).tolist()) == [[0, 0, 0], [0.3, 0.4, 0]]
    assert [shape.tag for shape in hand.findall("*/geometry/*")] == ["box", "mesh"]
    assert hand.find("visual/geometry/box").get("size") == "0.2 0.4 0.6"
    assert hand.find("visual/material/color").get("rgba") == "0 1 0 1"


def test_a_part_of_a_model_is_written_without_what_it_follows(odd, tmp_path):
    robot = write_urdf(odd, [2, 3], prefix=PREFIX, max_speeds={}, mesh_folder=tmp_path)
    assert [link.get("name") for link in robot.findall("link")] == ["gimbal", "arm & hand", "tip"]
    assert robot.find("joint/mimic") is None
    with pytest.raises(ValueError, match="one tree"):
        write_urdf(odd, [1, 3], prefix=PREFIX, max_speeds={}, mesh_folder=tmp_path)
