"""Robots' files are read as ROS and MuJoCo read them, or refused by name."""

import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
import trimesh
from robot_files import (
    BOX,
    PREFIX,
    attached,
    body_inertia,
    body_pose,
    inertial,
    joint,
    link_inertia,
    link_poses,
    mesh,
    mesh_points,
    posed,
    random_positions,
    save,
    urdf,
)

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.descriptions.reading import read_description

BRICK = trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.3]])
ONLY_GROUP_0 = '<compiler inertiagrouprange="0 0"/>'
RED = '<material name="red"><color rgba="1 0 0 1"/></material>'


@pytest.fixture(autouse=True)
def quiet(tmp_path_factory, monkeypatch, capfd):
    """Nothing may be printed, or left in the working directory, which is not the file's."""
    folder = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(folder)
    for variable in ("AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"):
        monkeypatch.delenv(variable, raising=False)
    yield
    assert capfd.readouterr().err == ""
    assert list(folder.iterdir()) == []


def save_mesh(path, shape=BRICK, kind=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = shape.export(file_type=kind or path.suffix[1:].lower())
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def surface_in_link(model, geom=0):
    data = posed(model, {})
    pose = body_pose(data, model.body(model.geom_bodyid[geom]).name.removeprefix(PREFIX))
    own = model.mesh(model.geom_dataid[geom])
    faces = model.mesh_face[own.faceadr[0] :][: own.facenum[0]]
    return trimesh.Trimesh((mesh_points(model, data, geom) - pose[:3, 3]) @ pose[:3, :3], faces)


def refusal(path, package_paths=()):
    with pytest.raises(InputError, match=r"^scene\.robot\.model: ") as error:
        read_description(path, package_paths, "scene.robot.model")
    assert path.name in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    "name",
    ["ur_description/urdf/ur5_robot", "xarm_description/urdf/xarm7", "panda_description/urdf/panda_collision"],
)
def test_a_real_arm_has_the_kinematics_and_the_masses_of_its_urdf(example_robots, name):
    path = example_robots / f"{name}.urdf"
    robot, model = ET.parse(path).getroot(), attached(path)
    positions = random_positions(model)
    data, poses = posed(model, positions), link_poses(robot, positions)
    for link in robot.findall("link"):
        if (name := link.get("name")) != "world":
            assert body_pose(data, name) == pytest.approx(poses[name], abs=1e-9)
            (mass, center, tensor), expected = body_inertia(model, name), link_inertia(link)
            assert mass == expected[0] and tensor == pytest.approx(expected[2], abs=1e-9)
            assert mass * center == pytest.approx(mass * expected[1])
    visual = model.geom_group == 2
    assert visual.any() and (model.geom_group[~visual] == 3).all()
    assert ((model.geom_contype == 0) == visual).all() and ((model.geom_conaffinity == 0) == visual).all()
    assert (model.mesh_graphadr[model.geom_dataid[visual & (model.geom_dataid >= 0)]] == -1).all()  # no hulls


def test_joints_keep_their_limits_and_their_mimics(tmp_path):
    limit = '<limit lower="-1" upper="1" effort="4" velocity="3"/>'
    insides = {
        "spin": ("continuous", limit),
        "unset": ("revolute", '<limit lower="0" upper="0" effort="0" velocity="0"/>'),
        "finger": (
            "prismatic",
            '<limit upper="0.04" effort="7"/><mimic joint="shoulder" multiplier="-2" offset="0.01"/>',
        ),
        "frame": ("fixed", limit + '<mimic joint="gone"/>'),
    }
    more = "".join(f'<link name="{n}"/>' + joint(n, "upper", n, *inside) for n, inside in insides.items())
    path = save(tmp_path / "r.urdf", urdf(more=more))
    assert read_description(path, [], "model").max_speeds == {"shoulder": 1.5, "spin": 3}
    model = attached(path)
    order = [model.joint(PREFIX + name).id for name in ("shoulder", "spin", "unset", "finger")]
    assert model.jnt_limited[order].tolist() == [True, False, False, True]
    assert model.jnt_range[order[::3]].tolist() == [[-1, 2], [0, 0.04]]
    assert model.jnt_actfrclimited[order].tolist() == [True, True, False, True]
    assert model.jnt_actfrcrange[order, 1].tolist() == [30, 4, 0, 7]
    assert (model.neq, model.eq_obj1id[0], model.eq_obj2id[0]) == (1, order[3], order[0])
    assert model.eq_data[0, :2].tolist() == [0.01, -2]


def test_a_world_link_places_the_base_and_the_tags_of_other_programs_are_passed_over(tmp_path):
    more = (
        f'<link name="world"><collision>{BOX}</collision></link>{joint("bolt", "world", "base", "fixed")}'
        '<gazebo><sensor:camera name="$(find x)"/></gazebo><transmission><joint name="shoulder"/></transmission>'
        '<ros2_control name="x"><joint name="shoulder"><command_interface name="position"/></joint></ros2_control>'
    )
    link = inertial() + '<collision_checking><capsule name="a"/></collision_checking>'  # Pinocchio's
    model = attached(save(tmp_path / "r.urdf", urdf(link, more)))
    assert (model.ngeom, model.njnt) == (0, 1)
    assert posed(model, {}).body(PREFIX + "base").xpos == pytest.approx([0.1, 0.2, 0.3])


MJCF = '<mujoco>\n<worldbody><body name="upper"><joint name="shoulder"/><geom size="0.1"/></body></worldbody></mujoco>'


@pytest.mark.parametrize("text", [urdf(), MJCF], ids=["urdf", "mjcf"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_however_it_was_saved(tmp_path, text, encoding):
    text = '\n<?xml version="1.0" encoding="utf-8"?>\n<!-- Jürgen -- 90° -->\n' + text.replace('upper"', 'épaule"')
    (path := tmp_path / "röbot.TXT").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert attached(path).body(PREFIX + "épaule").jntnum == 1


@pytest.mark.parametrize(
    "place", ["arm", "src/arm", "src/vendor/robots/arm", "install/arm/share/arm", "install/share/arm", "share/arm"]
)
def test_a_package_is_found_in_a_workspace(tmp_path, place):
    save_mesh(tmp_path / "ws" / place / "meshes/a.stl")
    path = save(tmp_path / "task/r.urdf", urdf(inertial() + mesh("package://arm/meshes/a.stl")))
    assert attached(path, [tmp_path / "absent", tmp_path / "ws"]).nmesh == 1
    assert attached(path, [tmp_path / "ws" / place]).nmesh == 1
    message = refusal(path, [tmp_path / "absent"])
    assert all(word in message for word in ("'upper'", "package 'arm'", "no folder", "package_paths"))


def test_packages_are_taken_from_the_key_then_from_above_the_file_then_from_the_environment(tmp_path, monkeypatch):
    files = [tmp_path / place / "a.stl" for place in ("ws/arm", "arm-main", "ament/share/arm", "ros/deep/arm")]
    for scale, file in enumerate(files, 1):
        save_mesh(file, BRICK.copy().apply_scale(scale))
    save(tmp_path / "arm-main/package.xml", "<package><name>arm</name></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/absent:{tmp_path}/ament")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros"))
    path = save(tmp_path / "arm-main/urdf/r.urdf", urdf(inertial() + mesh("package://arm/a.stl")))
    for scale, file in enumerate(files, 1):
        assert surface_in_link(attached(path, [tmp_path / "ws"])).extents == pytest.approx(scale * BRICK.extents)
        file.unlink()
    assert "no a.stl in the package 'arm'" in refusal(path, [tmp_path / "ws"])


@pytest.mark.parametrize(
    "name",
    ["../my meshes/a.stl", "my meshes\\a.stl", "file://{}/my%20meshes/a.stl", "file:///gone/share/arm/my meshes/a.stl"],
)
def test_a_mesh_is_found_by_a_path(tmp_path, name):
    save_mesh(tmp_path / "arm/my meshes/a.stl")
    assert (
        attached(save(tmp_path / "arm/urdf/r.urdf", urdf(inertial() + mesh(name.format(tmp_path / "arm"))))).nmesh == 1
    )


@pytest.mark.parametrize("form", ["visual", "collision", "mjcf"])
@pytest.mark.parametrize("name, kind", [("a.STL", "stl"), ("a.stl", "stl_ascii"), ("a.OBJ", "obj"), ("a.DAE", "dae")])
def test_a_mirrored_mesh_of_any_format_is_in_place_and_faces_outward(tmp_path, form, name, kind):
    save_mesh(tmp_path / name, kind=kind)
    text = urdf(inertial() + mesh(name, form, "2 -1 1"))
    if form == "mjcf":
        asset = f'<asset><mesh name="a" file="{name}" scale="2 -1 1"/></asset><worldbody>'
        text = MJCF.replace("<worldbody>", asset).replace('size="0.1"', 'type="mesh" mesh="a"')
    surface = surface_in_link(attached(save(tmp_path / "r.xml", text)))
    assert surface.bounds == pytest.approx(np.array([[0, -0.2, 0], [0.2, 0, 0.3]]), abs=1e-6)
    assert surface.volume == pytest.approx(0.012, rel=1e-4)


def test_a_glb_has_its_y_turned_up(tmp_path):
    save_mesh(tmp_path / "a.glb")
    surface = surface_in_link(attached(save(tmp_path / "r.urdf", urdf(inertial() + mesh("a.glb")))))
    assert surface.bounds == pytest.approx(np.array([[0, -0.3, 0], [0.1, 0, 0.2]]), abs=1e-6)


def dae(colors):
    """Bricks in a row along x, in millimetres and with y up."""
    bricks = [BRICK.copy().apply_translation([0.1 * index, 0, 0]).apply_scale(1000) for index in range(len(colors))]
    for brick, color in zip(bricks, colors, strict=True):
        brick.visual.face_colors = color
    root = ET.fromstring(trimesh.exchange.dae.export_collada(bricks))
    asset = root.find("{*}asset")
    asset.find("{*}up_axis").text = "Y_UP"
    ET.SubElement(asset, asset.tag.replace("asset", "unit"), name="millimeter", meter="0.001")
    return ET.tostring(root, encoding="unicode").replace("ns0:", "").replace(":ns0", "")


def test_a_dae_has_its_unit_its_own_axes_and_a_geom_for_each_colour(tmp_path):
    save(tmp_path / "a.dae", dae([[0, 255, 0, 255], [0, 0, 255, 255], [0, 255, 0, 255]]))
    model = attached(
        save(tmp_path / "r.urdf", urdf(inertial() + mesh("a.dae", after=RED) + mesh("a.dae", "collision")))
    )
    assert model.geom_group.tolist() == [2, 3, 2]
    assert model.geom_rgba[::2].tolist() == [[0, 1, 0, 1], [0, 0, 1, 1]]
    assert surface_in_link(model, 1).bounds == pytest.approx(np.array([[0, 0, 0], [0.3, 0.2, 0.3]]), abs=1e-6)
    assert surface_in_link(model, 2).bounds == pytest.approx(np.array([[0.1, 0, 0], [0.2, 0.2, 0.3]]), abs=1e-6)


def test_a_dae_loses_no_triangles_to_a_broken_material(tmp_path):
    save(
        tmp_path / "a.dae",
        dae([[0, 255, 0, 255]] * 2).replace('<instance_effect url="#', '<instance_effect url="#x', 1),
    )
    model = attached(save(tmp_path / "r.urdf", urdf(inertial() + mesh("a.dae", "collision"))))
    assert surface_in_link(model).extents == pytest.approx([0.2, 0.2, 0.3])


def test_colours_come_from_an_obj_or_else_from_the_urdf(tmp_path):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
    save(tmp_path / "one/a.obj", f"mtllib a.mtl\n{corners}usemtl g\nf 1 3 2\nf 1 2 4\nusemtl b\nf 2 3 4\nf 1 4 3\n")
    save(tmp_path / "one/a.mtl", "newmtl g\nKd 0 1 0\nnewmtl b\nKd 0 0 1\n")
    save(tmp_path / "two/a.obj", f"mtllib gone.mtl\n{corners}vt 0 0\nusemtl g\nf 1/1 3/1 2/1\nf 1/1 2/1 4/1\n")
    unnamed = [
        f'<visual>{BOX}<material name=""><color rgba="{c}"/></material></visual>' for c in ("1 1 0 1", "0 1 1 1")
    ]
    link = inertial() + mesh("one/a.obj") + mesh("two/a.obj", after='<material name="red"/>') + "".join(unnamed)
    model = attached(save(tmp_path / "r.urdf", urdf(link, RED)))
    assert sorted(model.geom_rgba[:, :3].tolist()) == [[0, 0, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0], [1, 1, 0]]


@pytest.mark.parametrize("role", ["visual", "collision"])
@pytest.mark.parametrize("scale", ["1 1 0", "1 1e-5 1e-5", "1e-2 1e-2 1e-2", "1e-3 1e-3 1e-3", "1e-4 1e-4 1e-4"])
def test_flat_and_tiny_meshes_are_kept(tmp_path, role, scale):
    save_mesh(tmp_path / "a.stl")
    save_mesh(tmp_path / "b.stl", trimesh.Trimesh([[0, 0, 0], [0.1, 0, 0.1], [0, 0.1, 0.1]], [[0, 1, 2]]))
    model = attached(save(tmp_path / "r.urdf", urdf(inertial() + mesh("a.stl", role, scale) + mesh("b.stl", role))))
    assert surface_in_link(model).extents == pytest.approx(BRICK.extents * np.array(scale.split(), float), abs=2e-4)
    assert surface_in_link(model, 1).extents == pytest.approx([0.1] * 3, abs=2e-4)


def test_each_call_gives_a_fresh_spec_and_sees_a_changed_mesh(tmp_path):
    save_mesh(tmp_path / "a.stl")
    path = save(tmp_path / "r.urdf", urdf(inertial() + mesh("a.stl")))
    read_description(path, [], "model").spec.body("upper").mass = 9
    save_mesh(tmp_path / "a.stl", BRICK.subdivide())
    model = attached(path)
    assert (model.body_mass.sum(), model.nmeshface) == (1, 48)


def test_harmless_inertias_are_mended_and_a_link_without_one_weighs_nothing(tmp_path):
    links = {
        "gimbal": ("upper", "revolute", ""),
        "plate": ("gimbal", "revolute", inertial(2, (0.01, 0.01, 0.0204))),
        "point": ("plate", "revolute", inertial(3, (0, 0, 0))),
        "guard": ("point", "fixed", f"<collision>{BOX}</collision>"),
        "tip": (
            "point",
            "fixed",
            inertial(0, (1, 0, 0)) + '<visual><geometry><sphere radius="0"/></geometry></visual>',
        ),
    }
    more = "".join(f'<link name="{n}">{link}</link>' + joint(n, up, n, kind) for n, (up, kind, link) in links.items())
    model = attached(save(tmp_path / "r.urdf", urdf(more=more)))
    assert [body_inertia(model, name)[0] for name in links] == pytest.approx([0, 2, 3, 0, 0], abs=2e-4)
    assert body_inertia(model, "plate")[2] == pytest.approx(np.diag([0.0102, 0.0102, 0.0204]), abs=1e-9)
    assert not body_inertia(model, "tip")[2].any()


def test_the_remedies_that_the_messages_give_for_inertias_work(tmp_path):
    for link, mass in ((f"<collision>{BOX}</collision>" + f"<visual>{BOX}</visual>", 1), (inertial(2, (1, 1, 5)), 2)):
        message = refusal(save(tmp_path / "r.urdf", urdf(link)))
        assert "link 'upper'" in message
        remedy = message[message.index("<mujoco>") : message.index(" to the <robot>")]
        assert attached(save(tmp_path / "r.urdf", urdf(link, remedy))).body_mass.sum() == pytest.approx(mass)


def with_hand(kind="revolute", inside=""):
    return urdf(more='<link name="hand"/>' + joint("wrist", "upper", "hand", kind, inside))


def mjcf_with_mesh(name):
    asset = f'<asset><mesh name="a" file="{name}"/></asset><worldbody>'
    return MJCF.replace("<worldbody>", asset).replace('size="0.1"', 'type="mesh" mesh="a"')


REFUSED = [
    ("", ["not well-formed"]),
    (urdf()[:-9], ["not well-formed", "line 4"]),
    ("<sdf/>", ["<sdf>", "MJCF", "URDF"]),
    ('<robot name="r"><group name="arm"/></robot>', ["no <link>"]),
    (urdf(more='<xacro:include filename="a"/>'), ["xacro:include", "run `xacro r.xml"]),
    (urdf(inertial("${mass}")), ["${mass}", "xacro"]),
    (urdf(inertial("1,5")), ["link 'upper'", '"1,5"', "decimal mark"]),
    (urdf(inertial(-1)), ["link 'upper'", "negative mass"]),
    (urdf(inertial().replace('ixy="0"', "")), ["link 'upper'", "ixy"]),
    (urdf(inertial() + "<visual><geometry><cone/></geometry></visual>"), ["link 'upper'", "<cone>"]),
    (urdf(inertial() + mesh("gone.stl")), ["visual mesh of link 'upper'", "no file", "gone.stl"]),
    (urdf(inertial() + mesh("gone.stl", "collision")), ["collision mesh of link 'upper'", "no file", "gone.stl"]),
    (urdf(inertial() + mesh("broken.dae")), ["link 'upper'", "broken.dae", "export it anew"]),
    (urdf(inertial() + mesh("broken.stl")), ["link 'upper'", "broken.stl", "export it anew"]),
    (urdf(inertial() + mesh("a.stl", scale="1000 1000 1000")), ["link 'upper'", "300 m long", "millimetres"]),
    (urdf(more='<link name="upper"/>'), ["2 links are named 'upper'"]),
    (urdf(more='<link name="loose"/>'), ["link 'loose'", "not joined"]),
    (urdf(more=joint("wrist", "upper", "hand")), ["joint 'wrist'", "'hand'"]),
    (urdf(more=joint("wrist", "upper", "base")), ["link 'upper'", "loop"]),
    (urdf(more=joint("wrist", "base", "upper")), ["link 'upper'", "two joints"]),
    (with_hand("floating"), ["joint 'wrist'", "'floating'"]),
    (with_hand("planar"), ["joint 'wrist'", "'planar'"]),
    (with_hand(inside='<axis xyz="0 0 0"/>'), ["joint 'wrist'", "axis"]),
    (with_hand(inside='<limit lower="1" upper="-1"/>'), ["joint 'wrist'", "from 1 to -1"]),
    (with_hand(inside='<mimic joint="elbow"/>'), ["joint 'wrist'", "'elbow'", "does not exist"]),
    (with_hand(inside='<mimic joint="wrist"/>'), ["joint 'wrist'", "itself"]),
    ("<mujoco/>", ["no <body>"]),
    (MJCF.replace("<joint", "<freejoint"), ["body 'upper'", "free joint"]),
    (MJCF.replace("<joint", '<joint type="ball"'), ["joint 'shoulder'", "ball"]),
    (MJCF.replace("<joint", '<joint colour="1"'), ["colour", "line 2"]),
    (MJCF.replace('<geom size="0.1"/>', ""), ["mass", "upper"]),
    (MJCF.replace("<worldbody>", '<include file="gone.xml"/><worldbody>'), ["gone.xml"]),
    (mjcf_with_mesh("gone.obj"), ["body 'upper'", "no file", "gone.obj"]),
    (mjcf_with_mesh("broken.obj"), ["body 'upper'", "broken.obj"]),
]


@pytest.mark.parametrize("text, words", REFUSED, ids=[" ".join(words) for _, words in REFUSED])
def test_a_model_that_cannot_be_used_is_refused_by_name(tmp_path, text, words):
    save_mesh(tmp_path / "a.stl")
    for suffix in ("dae", "stl", "obj"):
        save(tmp_path / f"broken.{suffix}", "this is no mesh")
    message = refusal(save(tmp_path / "r.xml", text))
    assert [word for word in words if word not in message] == [], message


def test_a_missing_file_is_named(tmp_path):
    assert "there is no file" in refusal(tmp_path / "gone.urdf")


ARM = """<mujoco>
  <compiler meshdir="assets" inertiagrouprange="0 0" fusestatic="true" discardvisual="true"/>
  <option integrator="implicitfast" impratio="10"><flag gravity="disable"/></option>
  <size njmax="500" nconmax="100" nuser_geom="1"/>
  <asset><mesh file="a.obj"/><material name="blue" rgba="0 0 1 1"/></asset>
  <worldbody>
    <light target="upper" mode="targetbody"/>
    <body name="upper" euler="0 0 90">
      <joint name="shoulder" range="-90 90"/>
      <geom name="core" type="box" size="0.05 0.05 0.05" user="3"/>
      <geom name="shell" type="mesh" mesh="a" material="blue" group="1" contype="0" conaffinity="0"/>
      <body><joint/><joint name="elbow" axis="1 0 0"/><geom size="0.01"/><body name="tip"/></body>
    </body>
  </worldbody>
  <contact><exclude body1="upper" body2="tip"/></contact>
  <tendon><fixed name="both"><joint joint="shoulder" coef="1"/><joint joint="elbow" coef="1"/></fixed></tendon>
  <equality><joint joint1="elbow" joint2="shoulder"/></equality>
  <actuator><position tendon="both"/></actuator>
  <keyframe><key name="home" qpos="0.1 0.2 0.3" ctrl="0.4"/></keyframe>
</mujoco>"""
SCENE = """<mujoco>
  <include file="arm.xml"/>
  <statistic extent="2"/>
  <visual><global azimuth="120"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" width="8" height="48"/>
    <texture name="tiles" type="2d" builtin="checker" width="8" height="8"/><material name="tiles" texture="tiles"/>
    <mesh name="room" file="a.obj" scale="100 100 100"/>
  </asset>
  <worldbody>
    <camera/><geom name="floor" type="plane" size="1 1 1" material="tiles"/><geom type="mesh" mesh="room"/>
  </worldbody>
  <contact><pair geom1="floor" geom2="core"/></contact>
</mujoco>"""


def test_an_mjcf_scene_gives_its_robot_whole_and_nothing_else(tmp_path):
    save_mesh(tmp_path / "assets/a.obj")
    original = mujoco.MjModel.from_xml_path(str(save(tmp_path / "arm.xml", ARM)))
    model = attached(save(tmp_path / "scene.xml", SCENE))
    assert (model.nlight, model.ncam, model.ntex, model.npair, model.nmesh) == (0, 0, 0, 0, 1)
    assert (model.nu, model.ntendon, model.neq, model.nexclude, model.nbody) == (1, 1, 1, 1, 4)
    key = model.key(PREFIX + "home")
    assert (key.qpos.tolist(), key.ctrl.tolist()) == ([0.1, 0.2, 0.3], [0.4])
    assert model.geom_group.tolist() == [3, 2, 3]
    assert model.geom(PREFIX + "shell").rgba.tolist() == [0, 0, 1, 1]
    assert model.body_mass == pytest.approx(original.body_mass) and model.body_mass[1] == pytest.approx(1)
    assert model.body_quat == pytest.approx(original.body_quat)
    assert model.jnt_range == pytest.approx(original.jnt_range)
    names = [*(model.body(body).name for body in range(1, 4)), *(model.joint(index).name for index in range(3))]
    assert all(name.removeprefix(PREFIX) for name in names)


def test_a_model_that_an_mjcf_attaches_keeps_its_own_meshes(tmp_path):
    save_mesh(tmp_path / "a.stl")
    save_mesh(tmp_path / "hand/a.stl", BRICK.subdivide())
    save(tmp_path / "hand/hand.xml", mjcf_with_mesh("a.stl"))
    text = mjcf_with_mesh("gone/a.stl").replace("<asset>", '<compiler strippath="true"/><asset>')
    text = text.replace("</asset>", '<model name="hand" file="hand/hand.xml"/></asset>')
    text = text.replace("</body>", '<attach model="hand" body="upper" prefix="hand_"/></body>')
    assert attached(save(tmp_path / "r.xml", text)).mesh_facenum.tolist() == [12, 48]


@pytest.mark.parametrize(
    "text", [urdf(), MJCF.replace("<worldbody>", ONLY_GROUP_0 + "<worldbody>")], ids=["urdf", "mjcf"]
)
def test_a_body_that_is_added_to_the_spec_is_weighed_as_usual(tmp_path, text):
    spec = read_description(save(tmp_path / "r.xml", text), [], "model").spec
    spec.body("upper").add_body(name="tool").add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.05] * 3, group=3)
    assert spec.compile().body("tool").mass == pytest.approx(1)


@pytest.mark.parametrize("name", ["universal_robots_ur5e/ur5e.xml", "robotiq_2f85/2f85.xml"])
def test_a_menagerie_model_is_as_mujoco_reads_it(data, name):
    path = data / "robots" / name
    model, original = attached(path), mujoco.MjModel.from_xml_path(str(path))
    for field in ("body_mass", "body_ipos", "body_inertia", "dof_M0", "geom_group", "geom_size", "eq_data", "key_qpos"):
        assert getattr(model, field) == pytest.approx(getattr(original, field), rel=1e-5, abs=1e-8), field
