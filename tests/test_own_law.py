"""A law with a tensor of state needs one file, examples/maxwell_law.py, and a line that registers it."""

import copy
import importlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import warp as wp
import yaml
from scenes import WEIGHTLESS, block, path

from stc_mpm_sim.api import InputError, Scene, Snapshot, load_task
from stc_mpm_sim.envs.task_files import dump_task
from stc_mpm_sim.envs.task_schema import task_schema
from stc_mpm_sim.materials.brittle import Brittle
from stc_mpm_sim.materials.config import register_law, unregister_law
from stc_mpm_sim.materials.dispatch import law_set_of
from stc_mpm_sim.mpm.backends.cuda import cuda_transfer
from stc_mpm_sim.scene import solver_model
from stc_mpm_sim.scene.variations import draw_worlds

ROOT = Path(__file__).parents[1]
KEY = "scene.bodies.cube.material"
SIDE, SHARE = 0.03, 0.6
MAXWELL = dict(preset="jelly", law="maxwell", relaxing_share=SHARE, relaxation_time=0.05)


@pytest.fixture(scope="module", autouse=True)
def maxwell():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples")
        law = importlib.import_module("maxwell_law").Maxwell
    load_task("knife_test"), task_schema()  # so that what they cache must be renewed
    register_law(law)
    yield law
    unregister_law(law)


def squeezed(**material):
    """Smooth plates squeeze a turned cube by 2% in 40 ms, and hold it."""
    strokes = {
        name: path((0, (0, 0, side * 0.025)), (0.04, (0, 0, side * 0.0247)))
        for name, side in (("top", 1), ("bottom", -1))
    }
    plates = {name: block([0.1, 0.1, 0.02], friction=0, path=stroke) for name, stroke in strokes.items()}
    cube = block([SIDE] * 3, position=[0, 0, 0], orientation=[0, 0, 0.5], material=MAXWELL | material)
    return load_task({"scene": dict(WEIGHTLESS, cell_size=0.005, bodies=dict(cube=cube), tools=plates)})


def standard_linear_solid(material, times):
    """Its relaxation modulus in uniaxial stress, with a constant bulk modulus."""
    bulk, first, last = material.bulk_modulus, material.shear_modulus, (1 - SHARE) * material.shear_modulus
    instant, lasting = (9 * bulk * shear / (3 * bulk + shear) for shear in (first, last))
    time = material.relaxation_time * (3 * bulk + first) / (3 * bulk + last)
    return lasting + (instant - lasting) * np.exp(-times / time)


def test_each_world_relaxes_as_its_standard_linear_solid_and_accounts_for_the_work():
    configs = [squeezed(relaxation_time=time).scene for time in (0.05, 0.15)]
    scene, period = Scene(configs[0], worlds=configs), 0.004
    heights, impulses = [], []
    for _ in range(61):
        heights.append(scene.positions[:, :, 2].std(axis=1))
        impulses.append(scene.tool_impulse("top")[:, 2])
        scene.step(2)
    strains, stresses = np.diff(-np.log(heights), axis=0), np.diff(impulses, axis=0) / (period * SIDE**2)
    stresses *= heights[1:] / heights[0]  # Kirchhoff's stress is the force times the stretch, over the first area
    ages = period * (np.arange(60)[:, None] - np.arange(60))
    for world, config in enumerate(configs):
        moduli = np.tril(standard_linear_solid(config.materials[0], np.abs(ages)))
        expected = moduli[15:] @ strains[:, world]  # Boltzmann's superposition, while it is held
        assert stresses[15:, world] == pytest.approx(expected, rel=0.03)
        assert expected[-1] < 0.75 * expected[0]  # so an elastic law would fail
    records = scene.records()
    assert (records["constitutive_loss"] > 0.3 * records["tool_work"]).all()
    assert (np.abs(records["unexplained_energy"]) < 0.05 * records["tool_work"]).all()


def test_its_state_goes_through_a_snapshots_file_and_a_reset(tmp_path):
    config = squeezed().scene
    scene = Scene(config, worlds=2, device="cpu")
    scene.step(30)
    scene.snapshot().save(tmp_path / "held")
    scene.step(10)
    expected, branches = scene.positions, scene.state.law_state.numpy().copy()
    assert branches.shape == (*expected.shape[:2], 9) and np.abs(branches).max() > 0.01

    other = Scene(config, worlds=2, device="cpu")
    other.restore(Snapshot.load(tmp_path / "held"))
    other.step(10)
    np.testing.assert_array_equal(other.positions, expected)

    scene.reset(np.array([False, True]))
    assert np.array_equal(scene.state.law_state.numpy(), branches * [[[1]], [[0]]])
    scene.step(40)
    np.testing.assert_array_equal(scene.positions[1], expected[1])


def test_cudas_kernel_agrees_on_the_cpu_and_compiles(monkeypatch, tmp_path):
    scenes = [Scene(squeezed().scene, device="cpu")]
    monkeypatch.setattr(solver_model, "device_lanes", lambda: 64)
    scenes.append(Scene(squeezed().scene, device="cpu"))
    for scene in scenes:
        scene.step(25)
    batched, laned = (scene.state.law_state.numpy() for scene in scenes)
    assert np.abs(laned - batched).max() < 0.01 * np.abs(batched).max()
    if wp.get_cuda_supported_archs():
        kernel = cuda_transfer(law_set_of(scenes[1].model), True)
        (ptx,) = wp.compile_aot_module(kernel.module, arch=90, use_ptx=True, module_dir=tmp_path)
        assert kernel.key in ptx.read_text()


def test_a_scene_without_it_pays_nothing_and_refuses_its_snapshot():
    task = squeezed(law=None, relaxing_share=None, relaxation_time=None)
    scene = Scene(task.scene)
    assert scene.state.law_state.size == scene.model.law_parameters.size == 0 and not scene.model.inelastic
    assert law_set_of(scene.model).laws == (task.scene.materials[0].constitutive_law.functions(),)
    with pytest.raises(InputError, match="another scene"):
        scene.restore(Scene(squeezed().scene).snapshot())


def test_its_keys_are_stored_overridden_and_varied_as_any_others():
    keys = yaml.safe_load(dump_task(squeezed(relaxing_share=None)))
    assert keys["scene"]["bodies"]["cube"]["material"]["relaxing_share"] == 0.5
    assert load_task(copy.deepcopy(keys), [f"{KEY}.relaxation_time=2"]).scene.materials[0].relaxation_time == 2
    assert load_task(keys, [f"{KEY}.law=brittle"]).scene.materials[0].relaxation_time is None
    worlds = draw_worlds(squeezed().scene, 3, {f"{KEY}.relaxation_time": [1, 2]}, 0)
    assert len({world.materials[0].relaxation_time for world in worlds}) == 3


def test_its_keys_are_in_the_schema():
    keys = json.loads(task_schema())["$defs"]["MaterialConfig"]["properties"]
    assert "maxwell" in keys["law"]["anyOf"][0]["enum"] and keys["relaxation_time"]["anyOf"][0]["maximum"] == 1e3
    assert keys["relaxing_share"]["description"] == "of the shear modulus"


@pytest.mark.parametrize(
    ("material", "named"),
    [
        (dict(relaxation_time=None), "relaxation_time is required"),
        (dict(relaxation_time=0), "relaxation_time (s) must be from"),
        (dict(law="brittle"), "relaxing_share would be ignored by the brittle law; remove it, or set law to maxwell"),
    ],
)
def test_its_bad_values_are_named(material, named):
    with pytest.raises(InputError, match=re.escape(f"{KEY}.{named}")):
        squeezed(**material)


@pytest.mark.parametrize(("name", "key"), [("maxwell", "own"), ("own", "density"), ("own", "yield_stress")])
def test_a_law_that_clashes_is_refused(name, key):
    law = dataclass(kw_only=True)(type("Own", (Brittle,), {"name": name, "__annotations__": {key: float}}))
    with pytest.raises(InputError, match="another name"):
        register_law(law)


def test_a_granular_law_with_nowhere_to_keep_its_gap_is_refused(monkeypatch):
    monkeypatch.setattr(Brittle, "granular", True)
    with pytest.raises(InputError, match="gap between its grains"):
        Scene(squeezed(law="brittle", relaxing_share=None, relaxation_time=None).scene)


def test_the_guide_quotes_the_example():
    section = (ROOT / "docs/extending.md").read_text().partition("## A material law")[2]
    assert section.split("```py\n")[1].split("```")[0] in (ROOT / "examples/maxwell_law.py").read_text()
