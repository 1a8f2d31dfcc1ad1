"""Materials in task files, and mixed in one scene."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scenes import WEIGHTLESS, block, make_scene, path, run

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.envs.task_files import dump_task, load_task
from stc_mpm_sim.materials.config import LAW_VALUES, PRESETS
from stc_mpm_sim.scene.snapshot import Snapshot

KEY = "scene.bodies.sample.material"


def task(**material):
    return {"scene": {"bodies": {"sample": block(material=material)}}}


def loaded(keys, *overrides):
    return load_task(keys, [f"{KEY}.{override}" for override in overrides]).scene.bodies["sample"].material


def stored(**material):
    return yaml.safe_load(dump_task(load_task(task(**material))))


def test_a_file_that_names_no_law_is_neo_hookean():
    keys = stored(preset="jelly")
    for name in ("law", *LAW_VALUES):
        del keys["scene"]["bodies"]["sample"]["material"][name]
    assert loaded(keys).law_name == "neo_hookean"


@pytest.mark.parametrize("given", [dict(preset=name) for name in PRESETS] + [dict(preset="jelly", law="corotated")])
def test_a_stored_task_does_not_depend_on_its_preset(given):
    keys, original = stored(**given), loaded(task(**given))
    for other in ("wax", "sand"):
        keys["scene"]["bodies"]["sample"]["material"]["preset"] = other
        material = loaded(keys)
        assert material.constitutive_law == original.constitutive_law


def test_a_preset_in_an_override_brings_its_law():
    material = loaded(task(preset="wax", law="corotated", yield_stress=5, density=700), "preset=sand")
    assert (material.law_name, material.yield_stress, material.value("density")) == ("granular", None, 1600)
    for overrides in (("law=corotated", "preset=tofu"), ("preset=tofu", "law=corotated")):
        assert loaded(task(preset="jelly", law="corotated"), *overrides).law_name == "corotated"
    assert loaded(stored(preset="wax"), "preset=wax").value("yield_stress") == PRESETS["wax"]["yield_stress"]


def test_another_law_keeps_only_the_values_that_it_reads():
    material = loaded(task(preset="ice_cream", yield_stress=77, power=0.3), "law=corotated")
    assert (material.yield_stress, material.power) == (77, None)


@pytest.mark.parametrize(
    ("material", "named"),
    [
        (dict(law="plastic"), "law is 'plastic'"),
        (dict(yield_stress=1e3), "yield_stress would be ignored"),
        (dict(preset="sand", power=1), "power would be ignored"),
        (dict(law="granular"), "friction_angle is required"),
        (dict(preset="wax", law="viscoplastic", power=1), "consistency is required"),
        (dict(preset="sand", friction_angle=30), "friction_angle (radians) must"),
        (dict(preset="ice_cream", power=0), "power must"),
        (dict(preset="wax", yield_stress=float("nan")), "yield_stress (Pa) must"),
        (dict(preset="wax", poisson_ratio=-0.2), "poisson_ratio"),
    ],
)
def test_bad_values_are_named(material, named):
    with pytest.raises(InputError, match=re.escape(f"{KEY}.{named}")):
        load_task(task(**material))


def test_five_laws_under_one_press_each_answer_in_their_own_way():
    presets = ["tofu", "peanut_brittle", "wax", "ice_cream", "sand"]
    bodies = {
        preset: block([0.02] * 3, position=[0.08 * (index - 2), 0], material=dict(preset=preset, strength=1e6))
        for index, preset in enumerate(presets)
    }
    stroke = path((0, (0, 0, 0.03)), (0.08, (0, 0, 0.025)), (0.16, (0, 0, 0.032)))
    scene = make_scene(bodies=bodies, tools=dict(press=block([0.5, 0.1, 0.02], friction=0, path=stroke)))
    start = scene.positions[0]
    run(scene, 0.25)
    height, lost = {}, {}
    for preset in presets:
        own = scene.body_particles(preset)
        height[preset] = scene.positions[0, own, 2].mean() / start[own, 2].mean()
        lost[preset] = scene.state.dissipated.numpy()[0, own].sum()
    assert [height["tofu"], height["peanut_brittle"]] == pytest.approx([1, 1], abs=0.01)
    assert height["sand"] < height["wax"] < 0.9 and height["ice_cream"] < 0.92
    assert lost["tofu"] == lost["peanut_brittle"] == 0 < lost["sand"] < lost["ice_cream"] < lost["wax"]


@pytest.mark.parametrize("mass_scale", [1, 4])
def test_squeezed_wax_turns_the_tools_work_into_heat_at_its_yield_stress(mass_scale):
    plates = {
        name: block([0.1, 0.1, 0.02], friction=0, path=path((0, (0, 0, side * 0.025)), (0.1, (0, 0, side * 0.022))))
        for name, side in (("top", 1), ("bottom", -1))
    }
    wax = block([0.03] * 3, position=[0, 0, 0], material=dict(preset="wax"))
    scene = make_scene(**WEIGHTLESS, cell_size=0.005, mass_scale=mass_scale, bodies=dict(wax=wax), tools=plates)
    height = scene.positions[0, :, 2].std()
    run(scene, 0.1)
    records, yield_stress = scene.records(), PRESETS["wax"]["yield_stress"]
    plastic_strain = np.log(height / scene.positions[0, :, 2].std()) - yield_stress / PRESETS["wax"]["youngs_modulus"]
    assert records["constitutive_loss"][0] == pytest.approx(yield_stress * plastic_strain * 0.03**3, rel=0.1)
    assert records["constitutive_loss"] + records["stored_energy"] == pytest.approx(records["tool_work"], rel=0.05)


def five_laws_under_a_press():
    liquid = dict(preset="ice_cream", yield_stress=0, consistency=0.01, power=1)
    materials = [liquid, *(dict(preset=name) for name in ("tofu", "peanut_brittle", "wax", "sand"))]
    bodies = {f"b{i}": block([0.02] * 3, position=[0.08 * i, 0], material=own) for i, own in enumerate(materials)}
    ball = dict(shape=dict(sphere=0.008), mass=0.01, position=[0, 0, 0.029])  # which packs the liquid too closely
    press = block([0.3, 0.1, 0.02], path=path((0, (0.2, 0, 0.03)), (0.1, (0.2, 0, 0.026))))
    return make_scene(cell_size=0.005, bodies=bodies, tools=dict(press=press, ball=ball))


def test_every_law_carries_on_from_a_snapshot_of_version_4():
    file = Path(__file__).parent / "stored/snapshot_v4_laws.npz"  # after 15 steps
    scene, afresh = five_laws_under_a_press(), five_laws_under_a_press()
    scene.restore(Snapshot.load(file))
    for name in ("laws", "law_parameters"):
        assert getattr(scene.model, name).numpy().tolist() == getattr(afresh.model, name).numpy().tolist()
    memory, liquid, sand = np.load(file)["memory"][0], scene.body_particles("b0"), scene.body_particles("b4")
    assert memory[liquid].any() and np.array_equal(scene.state.swelling.numpy()[0, liquid], memory[liquid])
    assert memory[sand].any() and np.array_equal(scene.state.law_state.numpy()[0, sand, 0], memory[sand])
    scene.step(5)
    afresh.step(20)
    np.testing.assert_allclose(scene.positions, afresh.positions, atol=2e-4)
