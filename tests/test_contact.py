import numpy as np
import pytest
import trimesh
from scenes import WEIGHTLESS, block, knife, make_scene, mean_wrench, path, run, wrenches

from stc_mpm_sim.studies.validation.mechanics import total_momenta

G = 9.81
WEIGHT = 0.064 * G


@pytest.mark.parametrize(("offset", "mass"), [(0, 0.3), (0.035, 0.005)])
def test_an_impact_on_a_light_box_conserves_both_momenta(offset, mass):
    scene = make_scene(
        bodies=dict(a=block(position=[-0.08, offset, 0.1], velocity=[1.5, 0, 0])),
        tools=dict(box=dict(shape=dict(box=[0.1, 0.12, 0.08]), position=[0, 0, 0.1], mass=mass, friction=0.5)),
        **WEIGHTLESS,
    )
    before = total_momenta(scene)
    run(scene, 0.05)
    errors = [np.linalg.norm(b - a) / np.linalg.norm(a) for a, b in zip(before, total_momenta(scene), strict=True)]
    assert max(errors) < 1e-5
    box = scene.state.rigids.numpy()[0, 0]
    inelastic = 1.5 * 0.064 / (0.064 + mass)
    assert 0.5 * inelastic < box["velocity"][0] < 2 * inelastic
    assert (box["spin"][2] < -0.5) == (offset > 0)


@pytest.mark.parametrize("cfl", [0.5, 0.25, 0.1])
def test_a_flat_blade_carries_a_blocks_weight(cfl):
    blade = dict(shape=dict(blade=dict(height=0.1, bevel=0.005)), position=[0, 0.05, 0], orientation=[np.pi / 2, 0, 0])
    scene = make_scene(bodies=dict(a=block(position=[0, 0, 0.021])), tools=dict(blade=blade), table=None, cfl=cfl)
    run(scene, 0.1)
    wrench = mean_wrench(scene, "blade", 0.2)
    assert wrench[2] == pytest.approx(-WEIGHT, rel=0.02)
    assert wrench[3] == pytest.approx(0.05 * WEIGHT, rel=0.02)  # the block is 5 cm from the edge
    assert scene.positions[0, :, 2].mean() == pytest.approx(0.021, abs=3e-4)


@pytest.mark.parametrize("height", [0.001, 0.015])
def test_a_blade_swept_sideways_pushes_and_does_not_cut(height):
    blade = knife((0, (0, -0.03, height)), (0.2, (0, 0.07, height)), thickness=0.0025)
    scene = make_scene(bodies=dict(a=block((0.04, 0.06, 0.03), position=[0, 0.01])), tools=dict(blade=blade))
    run(scene, 0.2)
    beside = scene.positions[0, :, 2] > height
    assert scene.positions[0, beside, 1].min() > 0.07
    assert len(scene.piece_masses()) == 1
    assert not scene.state.faces.numpy().any()


def test_a_spine_pushes_and_does_not_cut():
    flipped = (np.pi, 0, 0)
    blade = knife((0, (0, 0, 0.087), flipped), (0.2, (0, 0, 0.079), flipped))
    scene = make_scene(bodies=dict(a=block()), tools=dict(blade=blade))
    assert not wrenches(scene, "blade", 0.04).any()
    run(scene, 0.16)
    assert mean_wrench(scene, "blade", 0.04)[2] > 10  # the edge would cut at 0.8 N
    assert not scene.state.passed.numpy().any()


def test_a_board_moved_by_its_pose_carries_a_block():
    board = dict(
        shape=dict(box=[0.2, 0.2, 0.02]), friction=0.8, path=path((0.1, (0, 0, -0.01)), (0.6, (0.01, 0, -0.01)))
    )
    scene = make_scene(bodies=dict(a=block()), tools=dict(board=board), table=None)
    run(scene, 0.7)
    assert scene.positions[0, :, 0].mean() == pytest.approx(0.01, rel=0.02)


@pytest.mark.parametrize("slope", [0.3, 0.7])
def test_coulomb_friction_sticks_and_slides(slope):
    scene = make_scene(bodies=dict(a=block((0.06, 0.04, 0.02))), gravity=[slope * G, 0, -G], table=dict(friction=0.5))
    run(scene, 0.1)
    start = scene.positions[0, :, 0].mean(), scene.velocities[0, :, 0].mean()
    run(scene, 0.3)
    if slope < 0.5:
        assert abs(scene.positions[0, :, 0].mean() - start[0]) < 2e-5
    else:
        assert (scene.velocities[0, :, 0].mean() - start[1]) / 0.3 == pytest.approx((slope - 0.5) * G, rel=0.03)


@pytest.mark.parametrize("shape", ["sphere", "cylinder", "mesh"])
def test_thick_tools_are_felt_at_their_true_surface(shape, tmp_path):
    trimesh.creation.icosphere(3, 0.02).export(tmp_path / "ball.stl")
    shapes = dict(sphere=0.02, cylinder=[0.015, 0.04], mesh=str(tmp_path / "ball.stl"))
    tool = dict(shape={shape: shapes[shape]}, path=path((0, (0, 0, 0.065)), (0.2, (0, 0, 0.055))))
    forces = wrenches(make_scene(bodies=dict(a=block()), tools=dict(tool=tool)), "tool", 0.2)[:, 2]
    assert not forces[:9].any()  # until 0.5 mm above the top
    assert (forces[12:] > 0).all()  # from 1 mm below it


def test_bodies_stack_at_their_surfaces_and_come_apart():
    bodies = dict(low=block((0.06, 0.06, 0.02)), high=block((0.04, 0.04, 0.02), position=[0, 0, 0.04]))
    scene = make_scene(bodies=bodies)
    run(scene, 0.4)
    assert scene.positions[0, scene.body_particles("high"), 2].mean() == pytest.approx(0.03, abs=0.001)
    assert -mean_wrench(scene, "table", 0.2)[2] == pytest.approx(0.104 * G, rel=0.02)
    assert scene.piece_masses() == pytest.approx([0.072, 0.032])

    bodies["high"] |= dict(position=[0, 0, 0.03], velocity=[0, 0, 0.1])
    scene = make_scene(bodies=bodies, **WEIGHTLESS)
    run(scene, 0.1)
    assert abs(scene.velocities[0, scene.body_particles("low")]).max() < 1e-5


@pytest.mark.parametrize("shape", [dict(box=[0.04, 0.04, 0.02]), dict(sphere=0.01)])
def test_a_free_tool_lands_on_the_table(shape):
    tool = dict(shape=shape, mass=0.3, position=[0.2, 0, 0.03])
    scene = make_scene(bodies=dict(a=block((0.02, 0.02, 0.02))), tools=dict(tool=tool))
    run(scene, 0.3)
    landed = scene.tool_pose("tool")[0, :3, 3]
    np.testing.assert_allclose(landed, [0.2, 0, 0.01], atol=1e-4)
    run(scene, 0.5)
    np.testing.assert_allclose(scene.tool_pose("tool")[0, :3, 3], landed, atol=1e-5)
