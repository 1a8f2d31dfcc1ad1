"""The shipped robot tasks, and what each is there to show."""

import numpy as np
import pytest

from stc_mpm_sim.api import InputError, Task, load_task


def play(name, watch=lambda scene: None, keys=(), policy="scripted"):
    task = Task(load_task(name, [*keys, f"policy={policy}", "seed=3"]))
    total, seen = 0.0, []
    while True:
        step = task.step(task.policy_action())
        total += step.reward[0]
        seen.append(watch(task.scene))
        assert task.context.rigid_force[0] < 20
        if step.terminated[0] or step.truncated[0]:
            task.scene.raise_on_fault()
            return task.scene, bool(step.success[0]), total, seen


def test_brittle_cracks_ahead_of_the_edge():
    def lead(scene):
        broken = scene.positions[0, scene.damage[0] > 0.7, 2]
        return scene.tool_pose("knife")[0, 2, 3] - broken.min(initial=np.inf)

    scene, success, total, leads = play("cut_peanut_brittle", lead)
    assert success and total > 10 and max(leads) > 0.008
    records = scene.records()
    assert records["most_iterations"][0] <= 8 and 0 < records["worst_residual"][0] < 1e-5


def test_jelly_wobbles_once_it_is_cut():
    def sway(scene):
        top = (scene.positions[0, :, 2] > 0.04) & (scene.pieces[0] == 1)
        return scene.velocities[0, top, 1].mean() if top.any() else 0

    _, success, total, speeds = play("cut_jelly", sway, ["control_period=0.01"])
    moving = np.array([speed for speed in speeds if abs(speed) > 5e-4])
    assert success and total > 10 and (np.diff(np.sign(moving)) != 0).sum() >= 4


def test_wax_keeps_the_wedges_dent():
    scene, success, total, _ = play("cut_wax")
    half = scene.positions[0, scene.pieces[0] == 0]
    rest = scene.bodies[0].filling.position[scene.pieces[0] == 0]
    distortion = np.linalg.norm(half - half.mean(axis=0), axis=1) - np.linalg.norm(rest - rest.mean(axis=0), axis=1)
    assert success and total > 10 and np.abs(distortion).max() > 5e-4
    assert scene.records()["constitutive_loss"][0] > 5 * scene.records()["stored_energy"][0]


def test_the_scoop_lifts_one_lump():
    scene, success, total, _ = play("scoop_icecream")
    _, lump, *crumbs = scene.piece_masses()
    assert success and total > 10 and 0.015 < lump < 0.05 and sum(crumbs) < 0.001 and scene.active.all()
    assert scene.positions[0, scene.pieces[0] == 1, 2].min() > 0.036 + 0.01


def test_the_spatula_lays_the_slices_on_the_plate():
    keys = ["scene.cell_size=0.008"]
    scene, success, total, heights = play("serve_slices", lambda scene: scene.body_centroid("left")[0, 2], keys)
    x, y, z = scene.body_centroid("left")[0]
    assert success and total > 10 and max(heights) > 0.04
    assert np.hypot(x - 0.36, y) < 0.05 and z == pytest.approx(0.012 + 0.003, abs=0.001)


@pytest.mark.parametrize("name", ["cut_jelly", "scoop_icecream", "serve_slices"])
def test_doing_nothing_earns_nothing(name):
    _, success, total, _ = play(name, keys=["duration=0.3"], policy="zero")
    assert not success and total == pytest.approx(0.3 * load_task(name).rewards["time"].weight, abs=0.05)


def test_the_hidden_inclusion_resists_the_full_damage_model_alone():
    def impulses(*keys):
        """With the inclusion in three places, and then with none."""
        task = Task(load_task("paper/fidelity", ["script.params.speed=0.2", *keys]), worlds=4, device="cpu")
        materials = task.scene.model.materials.numpy()["toughness"]
        factors = materials.max(axis=1) / 20
        assert (np.sort(materials)[:, :6] == 20).all() and len(set(materials.argmax(axis=1))) > 1
        assert (abs(np.log(factors / 70)) < np.log(8) / 2).all() and len(set(factors)) == 4
        materials[-1] = 20
        for _ in range(36):  # to 1 cm over the board, where the script slows down
            task.step(task.scripted_action())
        return task.scene.tool_impulse("knife")[:, 2]

    parts = ["tofu", *(f"tofu.regions.{name}" for name in load_task("paper/fidelity").scene.bodies["tofu"].regions)]
    keys = ["scene.tools.knife.edge.model=sweep", *(f"scene.bodies.{p}.material.damage.model=none" for p in parts)]
    full, swept = impulses(), impulses(*keys)
    assert (full[:3] > 1.02 * full[3]).all() and (swept == swept[3]).all() and 0 < swept[3] < full[3]


def test_rounds_come_off_at_the_thickness_asked_for_and_topple():
    scene, success, total, _ = play("slice_cucumber", keys=["script.params={thickness: 0.002, slices: 3}"])
    assert success and total > 14 and scene.time[0] < 5
    assert scene.piece_masses()[1:] == pytest.approx([950 * np.pi * 0.02**2 * 0.002] * 3, rel=0.03)
    particles = scene.particles
    assert particles.positions[particles.pieces > 0][:, 2].max() < 0.015


def test_a_slice_of_another_thickness_than_the_goal_earns_nothing():
    goals = [f"{term}.params.thickness=0.004" for term in ("success", "rewards.slices")]
    scene, success, total, _ = play("slice_cucumber", keys=[*goals, "script.params.slices=1", "duration=1"])
    assert len(scene.piece_masses()) == 2 and not success and total < 0


def test_a_strip_of_peel_bends_away_from_the_blade_and_comes_off_whole():
    def lift(scene):
        return scene.particles.positions[0, :, 2].max() - 0.04 if len(scene.piece_masses()) == 1 else 0

    scene, success, _, lifts = play("peel_cucumber", lift, ["script.params.speed=0.1"])
    lens = 0.02**2 * np.arccos(0.95) - 0.019 * np.sqrt(0.02**2 - 0.019**2)
    assert success and max(lifts) > 0.003
    assert scene.piece_masses()[1:] == pytest.approx([950 * 0.1 * lens], rel=0.1)


@pytest.mark.parametrize(
    ("name", "key", "cause"),
    [
        ("slice_cucumber", "script.params.slices=2.5", "whole number"),
        ("slice_cucumber", "script.params.thickness=3", "more than all 0.1 m"),
        ("peel_cucumber", "success.params.stroke=[0,0,0]", "stroke must point"),
    ],
)
def test_a_goal_that_cannot_be_met_is_refused(name, key, cause):
    with pytest.raises(InputError, match=cause):
        Task(load_task(name, [key]))
