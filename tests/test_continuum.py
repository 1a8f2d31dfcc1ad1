"""The solver with no cut in it, against mechanics."""

import numpy as np
import pytest
from scenes import WEIGHTLESS, block, make_scene, mean_wrench, path, run

G = 9.81


def test_free_fall():
    scene = make_scene(bodies=dict(a=block(position=[0, 0, 0.5])))
    start = scene.positions
    run(scene, 0.2)
    np.testing.assert_allclose(scene.positions - start, np.broadcast_to([0, 0, -G * 0.02], start.shape), atol=3e-4)


@pytest.mark.parametrize("preset", ["tofu", "potato"])
def test_a_slow_drift_far_from_the_origin(preset):
    body = block(position=[1.55, -1, 1], velocity=[1e-4, 0, 0], material=dict(preset=preset))
    scene = make_scene(bodies=dict(a=body), **WEIGHTLESS)
    start = scene.positions
    run(scene, 0.1)
    np.testing.assert_allclose((scene.positions - start)[0, :, 0], 1e-5, rtol=0.001)


def test_a_bar_rebounds_after_one_round_trip_of_its_wave():
    bar = block((0.01, 0.01, 0.2), velocity=[0, 0, -0.05], material=dict(youngs_modulus=1e5, poisson_ratio=0))
    scene = make_scene(cell_size=0.005, bodies=dict(a=bar), gravity=[0, 0, 0], table=dict(friction=0))
    run(scene, 0.01)
    # Sound runs at 10 m/s, so contact lasts 40 ms, with a stress of ρ c v.
    assert -mean_wrench(scene, "table", 0.02)[2] == pytest.approx(1000 * 10 * 0.05 * 1e-4, rel=0.02)
    run(scene, 0.016)
    assert mean_wrench(scene, "table", 0.01)[2] == 0


def test_uniaxial_compression_measures_youngs_modulus():
    plate = dict(shape=dict(box=[0.1, 0.1, 0.02]), friction=0, path=path((0, (0, 0, 0.09)), (0.1, (0, 0, 0.0892))))
    scene = make_scene(
        bodies=dict(a=block((0.04, 0.04, 0.08))), tools=dict(plate=plate), gravity=[0, 0, 0], table=dict(friction=0)
    )
    run(scene, 0.12)
    assert mean_wrench(scene, "plate", 0.1)[2] == pytest.approx(2e5 * 0.01 * 0.04**2, rel=0.05)


def test_pressed_ten_times_a_block_recovers_its_volume():
    presses = [(0.04 * i, (0, 0, 0.05 - 0.008 * (i % 2))) for i in range(21)]
    scene = make_scene(
        bodies=dict(a=block(material=dict(strength=1e6))),
        tools=dict(plate=dict(shape=dict(box=[0.1, 0.1, 0.02]), path=path(*presses))),
    )
    spread = np.linalg.det(np.cov(scene.positions[0].T))
    assert mean_wrench(scene, "plate", 0.8)[2] > 10
    run(scene, 0.1)
    assert np.sqrt(np.linalg.det(np.cov(scene.positions[0].T)) / spread) == pytest.approx(1, abs=0.02)


def test_stiffer_material_takes_more_substeps_and_stays_stable():
    soft, stiff = (
        make_scene(bodies=dict(a=block(position=[0, 0, 0.03], material=dict(youngs_modulus=e)))) for e in (2e5, 2e6)
    )
    assert soft.timing.substep / stiff.timing.substep == pytest.approx(10**0.5, rel=0.1)
    run(stiff, 0.2)
    assert abs(stiff.velocities).max() < 0.6


def test_mass_scaling_changes_inertia_and_not_weight():
    scene = make_scene(bodies=dict(a=block()), mass_scale=100)
    assert scene.timing.substep > 8 * make_scene(bodies=dict(a=block())).timing.substep
    run(scene, 2)
    assert scene.masses.sum() == pytest.approx(0.064)
    assert -mean_wrench(scene, "table", 4)[2] == pytest.approx(0.064 * G, rel=0.02)


def test_material_that_falls_out_of_the_scene_is_counted():
    bodies = dict(falling=block(position=[0, 0, 0]), held=block(position=[0.2, 0, 0.02], fixed_below=0))
    scene = make_scene(bodies=bodies, table=None)
    run(scene, 0.5)
    assert scene.masses[~scene.active].sum() == pytest.approx(0.064)
    assert scene.piece_masses() == pytest.approx([0.064])
