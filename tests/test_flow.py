"""Walls and plane strain, on which the flow cases stand, and the state that flow keeps."""

import numpy as np
import pytest
from scenes import WEIGHTLESS, block, make_scene, mean_wrench, path, run
from scipy.spatial.transform import Rotation

from stc_mpm_sim.materials.config import MaterialConfig


@pytest.mark.parametrize(("friction", "slides"), [(0, True), (0.3, True), (0.8, False)])
def test_a_block_on_a_sloping_wall_obeys_coulomb(friction, slides):
    slope, angles = 0.5, [0, 0.5, 2.0]
    downhill, _, normal = Rotation.from_euler("xyz", angles).as_matrix().T
    point = np.array([0.3, -0.2, 0.1])
    wall = dict(position=point.tolist(), normal=(3 * normal).tolist(), friction=friction)
    body = block([0.04, 0.04, 0.02], position=(point + 0.01 * normal).tolist(), orientation=angles)
    scene = make_scene(table=None, walls=dict(ramp=wall), bodies=dict(block=body))
    run(scene, 0.2)
    expected = slides * 9.81 * (np.sin(slope) - friction * np.cos(slope)) * 0.2 * downhill
    assert scene.velocities[0].mean(axis=0) == pytest.approx(expected, abs=0.01)


def test_a_slab_one_cell_thick_has_the_plane_strain_modulus():
    stroke = path((0, (0, 0, 0.09)), (0.2, (0, 0, 0.0884)))
    scene = make_scene(
        **WEIGHTLESS,
        cell_size=0.005,
        plane_strain=True,
        walls=dict(floor=dict(normal=[0, 0, 1])),
        bodies=dict(slab=block([0.04, 0.005, 0.08])),
        tools=dict(press=block([0.1, 0.1, 0.02], friction=0, path=stroke)),
    )
    start, tofu = scene.positions[0], MaterialConfig()
    run(scene, 0.2)
    stress = mean_wrench(scene, "press", 0.1)[2] / (0.04 * 0.005)
    inner = np.abs(start[:, 2] - 0.04) < 0.03
    strain = 1 - scene.positions[0, inner, 2].std() / start[inner, 2].std()
    assert stress / strain == pytest.approx(
        tofu.value("youngs_modulus") / (1 - tofu.value("poisson_ratio") ** 2), rel=0.04
    )
    assert np.array_equal(scene.positions[0, :, 1], start[:, 1])


def splash(worlds=1):
    liquid = dict(preset="ice_cream", yield_stress=0, consistency=0.01, power=1)
    ball = dict(shape=dict(sphere=0.01), mass=0.01, position=[0, 0, 0.041])
    return make_scene(worlds, bodies=dict(pool=block([0.03] * 3, material=liquid)), tools=dict(ball=ball))


def test_a_liquid_carries_on_exactly_from_a_snapshot_and_repeats_after_a_reset():
    scene = splash(worlds=2)
    scene.step(27)
    snapshot = scene.snapshot()
    scene.step(23)
    expected = scene.positions
    scene.restore(snapshot)
    scene.step(23)
    np.testing.assert_allclose(scene.positions, expected, atol=1e-7)
    scene.reset(np.array([False, True]))
    scene.step(50)
    np.testing.assert_allclose(scene.positions[1], expected[1], atol=1e-7)
