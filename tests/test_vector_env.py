"""`gymnasium.make_vec`."""

import gymnasium
import numpy as np
import pytest

from stc_mpm_sim.api import InputError

FOOD = "scene.bodies.tofu"
BRIEF = [f"{FOOD}.shape.box=[0.03,0.04,0.07]", "duration=0.3"]
VARY = {f"{FOOD}.shape.box.2": [0.065, 0.075], f"{FOOD}.material.youngs_modulus": [1.9e5, 2e5]}
DOWN = np.array([0, 0, -1, 0, 0, 0], np.float32)


def make(worlds, *overrides, **options):
    return gymnasium.make_vec("StcMpm/CutTofu-v0", worlds, overrides=[*BRIEF, *overrides], device="cpu", **options)


def test_a_world_is_the_same_alone_as_in_a_batch_through_an_autoreset():
    near = "events.placement.params.shift=0.005"
    batch, alone = make(3, near, vary=VARY, threads=2), make(1, near, vary=VARY, vary_seed=2, threads=1)
    first = batch.reset(seed=10)[0]
    np.testing.assert_array_equal(first[2], alone.reset(seed=12)[0][0])
    scene = batch.task.scene
    materials = scene.model.materials.numpy()[:, 0]
    assert all(len(set(values)) == 3 for values in (scene.masses.sum(1), materials["shear"], materials["toughness"]))
    bottoms = scene.positions[..., 2].min(axis=1)
    np.testing.assert_allclose(bottoms, 0.0025, atol=2e-4)  # whatever its height, each rests on the table

    for step in range(1, 19):
        ours, theirs = batch.step(np.tile(DOWN, (3, 1))), alone.step(DOWN[None])
        for one, other in zip(ours[:4], theirs[:4], strict=True):
            np.testing.assert_allclose(one[2], other[0], rtol=1e-6, atol=1e-12)
        observation, _, _, truncated, info = ours
        assert truncated.all() == ("final_obs" in info) == (step == 15)
        if step == 15:
            assert (info["final_info"]["reward_terms"]["force"] < 0).all()
            assert (info["final_obs"][:, 16] < 0.05).all()  # the knife's height
            np.testing.assert_array_equal(observation[:, :21], first[:, :21])
            assert (observation[:, 21] != first[:, 21]).all()  # the block has a new place


def test_a_world_that_diverges_is_reported_and_restarts_alone():
    envs = make(2)
    envs.reset(seed=0)
    envs.task.scene.state.velocity.numpy()[1, 7] = np.nan
    observation, _, terminated, truncated, info = envs.step(np.zeros((2, 6)))
    assert truncated.tolist() == info["_final_obs"].tolist() == [False, True] and not terminated.any()
    assert info["fault"][0] is None and "diverged" in info["fault"][1]
    assert np.isfinite(observation).all() and np.isfinite(info["final_obs"]).all()
    assert envs.task.scene.time == pytest.approx([0.02, 0]) and envs.task.scene.running.all()


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({"scene.cell_size": [0.01, 0.02]}, "cannot differ"),
        ({"scene.bodies.cake.shape.box.0": [0.01, 0.02]}, "no such key"),
        ({f"{FOOD}.shape.box.0": [0.04, 0.03]}, "low, high"),
        ({f"{FOOD}.shape.box.0": 0.04}, "2 numbers"),
    ],
)
def test_a_bad_range_is_refused(vary, cause):
    with pytest.raises(InputError, match=cause):
        make(2, vary=vary)


def test_a_reset_mask_restarts_its_worlds_alone():
    envs = make(2)
    first = envs.reset(seed=0)[0]
    moved = envs.step(np.tile(DOWN, (2, 1)))[0]
    observation = envs.reset(options={"reset_mask": np.array([True, False])})[0]
    assert (observation[0, :21] == first[0, :21]).all() and (observation[1] == moved[1]).all()
    assert envs.task.scene.time == pytest.approx([0, 0.02])


def column(context):
    return [[1], [2]]


def test_a_reward_may_be_a_column():
    rewards = make(2, f"rewards.time={{func: {__name__}.column, weight: 100}}").step(np.zeros((2, 6)))[1]
    assert rewards.tolist() == pytest.approx([100, 200], abs=0.1)


def test_a_deeper_bed_is_no_heap():
    deeper = {"scene.bodies.sand.shape.box.2": [0.042, 0.042]}
    envs = gymnasium.make_vec("StcMpm/ShovelSand-v0", 1, vary=deeper, device="cpu")
    envs.reset(seed=0)
    assert not any(envs.step(np.zeros((1, 6)))[4]["is_success"][0] for _ in range(4))
