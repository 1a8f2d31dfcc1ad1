"""Food with no damage model gives way for good past its strength."""

import numpy as np
import pytest
from scenes import WEIGHTLESS, block, knife, make_scene, mean_wrench, path, run, wrenches

STRENGTH, AREA, HEIGHT = 3e4, 0.024 * 0.024, 0.032
LAWS = [dict(), dict(law="brittle"), dict(law="corotated"), dict(poisson_ratio=0.1)]


def press(material, lowest, **keys):
    plate = block((0.2, 0.2, 0.01), friction=0)
    plate["path"] = path((0, (0, 0, HEIGHT + 0.005)), (0.2, (0, 0, lowest + 0.005)), (0.3, (0, 0, 0.04)))
    food = block((0.024, 0.024, HEIGHT), material=material)
    return make_scene(cell_size=0.004, bodies=dict(a=food), tools=dict(plate=plate), table=dict(friction=0), **keys)


@pytest.mark.parametrize("material", LAWS)
def test_a_smooth_press_meets_the_strength(material):
    """Kirchhoff's stress is the force times the height over the first volume."""
    scene = press(material, 0.016)
    run(scene, 0.15)
    height = HEIGHT - 0.016 * 0.16 / 0.2
    assert mean_wrench(scene, "plate", 0.02)[2] * height / (AREA * HEIGHT) == pytest.approx(STRENGTH, rel=0.1)


def test_crushed_food_stays_flat_and_the_work_is_accounted_for():
    scene = press({}, 0.006)
    assert wrenches(scene, "plate", 0.4)[:, 2].max() < 1.25 * STRENGTH * AREA * HEIGHT / 0.006
    assert scene.positions[0, :, 2].max() < 0.008
    records = scene.records()
    assert records["constitutive_loss"] > 0.9 * records["tool_work"]
    assert abs(records["unexplained_energy"]) < 0.05 * records["tool_work"]


def test_food_under_its_strength_springs_back():
    scene = press({}, 0.029)
    run(scene, 0.4)
    assert scene.records()["constitutive_loss"] == 0
    assert scene.positions[0, :, 2].mean() == pytest.approx(HEIGHT / 2, rel=0.01)


def test_a_bar_gives_way_in_tension_too():
    ends = {
        name: dict(shape=dict(box=[0.01, 1, 1]), position=[0.035 * side, 0, 0], path=path((0, (0, 0, 0)), (0.3, pull)))
        for name, side, pull in (("left", -1, (0, 0, 0)), ("right", 1, (0.03, 0, 0)))
    }
    scene = make_scene(bodies=dict(a=block((0.08, 0.02, 0.02), grips=ends)), **WEIGHTLESS)
    assert wrenches(scene, "left", 0.3)[:, 0].max() == pytest.approx(STRENGTH * 0.02**2 * np.exp(-0.15), rel=0.12)


def test_an_edge_in_weak_tough_food_still_cuts_at_its_toughness():
    """Its own stress, 300 N/m over a cell, is twice the strength."""
    razor = knife((0, (0, 0, 0.031)), (0.3, (0, 0, 0.012)), thickness=1e-4, friction=0)
    food = block((0.02, 0.04, 0.03), fixed_below=0, material=dict(youngs_modulus=1e6, toughness=300))
    scene = make_scene(cell_size=0.005, mass_scale=4, bodies=dict(a=food), tools=dict(razor=razor))
    run(scene, 0.15)
    assert mean_wrench(scene, "razor", 0.14)[2] == pytest.approx(300 * 0.02, rel=0.02)
    assert scene.records()["constitutive_loss"] < 0.02 * scene.records()["tool_work"]
