"""Tools that would fit between the particles."""

import numpy as np
import pytest
import trimesh
from scenes import block, knife, make_scene, mean_wrench, path, run, wrenches

from stc_mpm_sim.api import Scene, load_task

ALONG_X = (0, np.pi / 2, 0)


def shapes(folder):
    """Each with the height of its origin over its lowest point, and its orientation."""
    trimesh.creation.cone(0.004, 0.03).export(folder / "spike.stl")
    return dict(
        needle=(dict(cylinder=[0.0002, 0.04]), 0.02, (0, 0, 0)),
        rod=(dict(cylinder=[0.0035, 0.04]), 0.02, (0, 0, 0)),
        finger=(dict(box=[0.1, 0.01, 0.03]), 0.015, (0, 0, 0)),
        wire=(dict(cylinder=[0.0002, 0.1]), 0.0002, ALONG_X),
        plate=(dict(box=[0.1, 0.0005, 0.03]), 0.015, (0, 0, 0.4)),
        bead=(dict(sphere=0.001), 0.001, (0, 0, 0)),
        spike=(dict(mesh=str(folder / "spike.stl")), 0.03, (np.pi, 0, 0)),
    )


@pytest.mark.parametrize("name", ["needle", "rod", "finger", "wire", "plate", "bead", "spike"])
def test_a_thin_tool_touches_at_the_surface_with_one_force_wherever_it_stands(name, tmp_path):
    shape, height, angles = shapes(tmp_path)[name]
    forces = []
    for x, y in np.random.default_rng(0).uniform(-0.0025, 0.0025, (3, 2)):
        stroke = path((0, (x, y, 0.021 + height), angles), (0.08, (x, y, 0.017 + height)))
        food = block((0.04, 0.04, 0.02), fixed_below=0)
        scene = make_scene(bodies=dict(a=food), tools=dict(tool=dict(shape=shape, path=stroke)), gravity=[0, 0, 0])
        force = wrenches(scene, "tool", 0.08, every=0.004)[:, 2]
        assert (force[7:] > 0).all()  # from 0.4 mm under the top
        assert force[:4].max() < 0.05 * force[-1]  # until 0.2 mm above it
        forces.append(force[-1])
    assert max(forces) < 1.2 * min(forces)


@pytest.mark.parametrize(("cell", "aside"), [(0.006, 0), (0.006, 0.0015), (0.009, 0.001)])
def test_a_wire_with_no_edge_keeps_what_was_in_its_way_under_it(cell, aside):
    wire = dict(shape=dict(cylinder=[0.00025, 0.1]))
    wire["path"] = path((0, (0, aside, 0.031), ALONG_X), (0.2, (0, aside, 0.001)))
    scene = make_scene(cell_size=cell, bodies=dict(a=block((0.018, 0.036, 0.03))), tools=dict(wire=wire))
    start = scene.positions[0]
    in_its_way = abs(start[:, 1] - aside) < 0.55 * cell / 2
    assert (wrenches(scene, "wire", 0.2)[2:, 2] > 2).all()
    assert np.median(scene.positions[0, in_its_way, 2]) < 0.003
    assert scene.positions[0, in_its_way & (start[:, 2] > 0.027), 2].max() < 0.001 + cell / 2


def test_a_foil_crushes_food_and_lets_none_through():
    foil = dict(
        shape=dict(box=[0.2, 0.2, 0.0001]),
        path=path((0, (0, 0, 0.031)), (0.2, (0, 0, 0.006)), (0.22, (0, 0, 0.006)), (0.3, (0, 0, 0.03))),
    )
    scene = make_scene(bodies=dict(a=block((0.03, 0.03, 0.03))), tools=dict(foil=foil))
    run(scene, 0.2)
    assert mean_wrench(scene, "foil", 0.02)[2] > 3e4 * 0.03**2
    run(scene, 0.1)
    assert scene.positions[0, :, 2].max() < 0.01 and not mean_wrench(scene, "foil", 0.02).any()


def test_a_thin_rod_drags_its_share_of_paste():
    forces = []
    for x in (0, 0.00125, 0.0025):
        rod = dict(shape=dict(cylinder=[0.0005, 0.04]), path=path((0, (x, -0.022, 0.025)), (0.2, (x, 0, 0.025))))
        paste = block((0.04, 0.04, 0.02), material=dict(preset="ice_cream"), fixed_below=0)
        forces.append(-wrenches(make_scene(bodies=dict(a=paste), tools=dict(rod=rod)), "rod", 0.2)[8:, 1].mean())
    assert 0 < max(forces) < 1.2 * min(forces)


@pytest.mark.parametrize("height", [0.008, 0.0095, 0.011, 0.0122])
def test_a_strip_that_would_fit_between_rows_pushes_with_its_flat(height):
    stroke = (0, (0, -0.022, height)), (0.1, (0, -0.016, height))
    strip = knife(*stroke, length=0.1, thickness=0.0005, bevel=0.001, height=0.003)
    food = block((0.04, 0.04, 0.03), fixed_below=0)
    force = -wrenches(make_scene(bodies=dict(a=food), tools=dict(strip=strip), gravity=[0, 0, 0]), "strip", 0.1)[:, 1]
    assert not force[:2].any() and (force[3:] > 0).all()
    assert force[-1] > 0.5 * 2e5 * 0.04 * 0.004 / 3  # a line load dents by about three times itself over the stiffness


def test_a_spine_crushes_tofu():
    flipped = (np.pi, 0, 0)
    blade = knife((0, (0, 0, 0.086), flipped), (0.25, (0, 0, 0.053), flipped))
    scene = make_scene(bodies=dict(a=block(fixed_below=0)), tools=dict(blade=blade))
    assert 10 < wrenches(scene, "blade", 0.25)[:, 2].max() < 3 * 3e4 * 0.04**2
    assert not scene.state.passed.numpy().any()


def test_the_fingers_meet_food_at_their_pads():
    parts = Scene(load_task("cut_tofu", ["scene.bodies.tofu.shape.box=[0.02,0.02,0.02]"]).scene).parts
    for finger in (part for part in parts if part.name.endswith("finger")):
        assert finger.surface.bounds[0, 1] == pytest.approx(0, abs=1e-9)  # a finger's joint is its pad's face


@pytest.mark.parametrize("toughness", [3000, 1e9])
def test_no_skin_is_too_tough_for_its_flesh(toughness):
    skin = dict(skin=0.002, material=dict(youngs_modulus=5e4, toughness=toughness, strength=1e6))
    flesh = dict(youngs_modulus=5e4, poisson_ratio=0.45, toughness=30)
    food = block((0.048, 0.048, 0.036), fixed_below=0, material=flesh, regions=dict(skin=skin))
    blade = knife((0, (0, 0, 0.037)), (0.5, (0, 0, 0.003)))
    force = wrenches(make_scene(cell_size=0.012, bodies=dict(a=food), tools=dict(blade=blade)), "blade", 0.5)[:, 2]
    if toughness == 3000:
        assert force.max() == pytest.approx(3000 * 0.048, rel=0.15) and force[-1] < 0.2 * force.max()
    else:
        assert force[-1] > 5 * 3000 * 0.048


@pytest.mark.parametrize("cell", [0.012, 0.008, 0.005])
@pytest.mark.parametrize("thickness", [0.0002, 0.003])
def test_a_skin_has_its_own_mass_and_stiffness_on_any_grid(cell, thickness):
    skin = dict(skin=thickness, material=dict(youngs_modulus=2e6, density=2000))
    scene = make_scene(cell_size=cell, bodies=dict(a=dict(shape=dict(sphere=0.025), regions=dict(skin=skin))))
    share = 1 - (1 - thickness / 0.025) ** 3
    volumes = scene.model.volume.numpy()[0]
    shear = scene.model.materials.numpy()["shear"][0, scene.model.material.numpy()[0]]
    assert scene.masses.sum() / volumes.sum() - 1000 == pytest.approx(1000 * share, rel=0.1)
    assert 2.8 * shear @ volumes / volumes.sum() - 2e5 == pytest.approx(1.8e6 * share, rel=0.1)


def test_a_snapshot_carries_a_dented_skin_and_a_pressing_rod_on_exactly():
    skin = dict(skin=0.0005, material=dict(youngs_modulus=1e6, toughness=300))
    rod = dict(shape=dict(cylinder=[0.001, 0.02]), path=path((0, (0, 0.012, 0.0305)), (0.2, (0, 0.012, 0.022))))
    tools = dict(rod=rod, blade=knife((0, (0, -0.005, 0.0205)), (0.2, (0, -0.005, 0.01)), thickness=0.003, bevel=0.003))
    scene = make_scene(worlds=2, bodies=dict(a=block((0.03, 0.04, 0.02), regions=dict(skin=skin))), tools=tools)
    run(scene, 0.03)
    snapshot = scene.snapshot()
    run(scene, 0.15)
    expected = scene.snapshot().arrays
    scene.reset()
    scene.restore(snapshot)
    run(scene, 0.15)
    for name, values in scene.snapshot().arrays.items():
        np.testing.assert_array_equal(values, expected[name], name)
