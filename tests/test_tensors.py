"""Tasks that compute with torch, as they do when training on a GPU. Without one, the device is the CPU."""

import contextlib
import itertools
import sys

import gymnasium
import numpy as np
import pytest
import warp as wp

from stc_mpm_sim.api import InputError, Task, load_task
from stc_mpm_sim.core import device
from stc_mpm_sim.core.arrays import Arrays
from stc_mpm_sim.envs.vector_env import TaskVectorEnv
from stc_mpm_sim.managers.streams import Streams
from stc_mpm_sim.scene.layout import Layout
from stc_mpm_sim.scene.rigid_only import make_rigid_only_scene
from stc_mpm_sim.terms.actions import CartesianIncrements
from stc_mpm_sim.terms.scripts import StraightCuts

torch = pytest.importorskip("torch")
WORLDS, DEVICE = 3, "cuda:0" if torch.cuda.is_available() else "cpu"
SMALL = ["scene.bodies.tofu.shape.box=[0.02,0.04,0.02]"]

from round_trips import round_trips  # noqa: E402  (it needs torch)


def assert_alike(make, steps, **options):
    """Both libraries play the script, through restarts of some worlds, and torch's never waits for its device."""
    plain, tensors = (TaskVectorEnv(make(xp), **options) for xp in (np, torch))
    np.testing.assert_allclose(tensors.reset(seed=1)[0].cpu(), plain.reset(seed=1)[0], atol=1e-6)
    restarts = 0
    for step in range(steps):
        action = plain.scripted_action()
        expected, given = plain.step(action), torch.asarray(action, device=DEVICE)
        with round_trips() if step < 5 else contextlib.nullcontext([]) as found:  # every step runs the same code
            own_action = tensors.scripted_action()
            got = tensors.step(given)
        assert not found or step == 0, found  # which uploads the constants
        np.testing.assert_allclose(own_action.cpu(), action, atol=1e-4)
        for ours, theirs in zip(got[:4], expected[:4], strict=True):
            np.testing.assert_allclose(ours.cpu(), theirs, atol=2e-4)
        for name, value in expected[4]["reward_terms"].items():
            np.testing.assert_allclose(got[4]["reward_terms"][name].cpu(), value, atol=2e-4)
        assert got[4]["ended_by"].tolist() == expected[4]["ended_by"].tolist()
        restarts += (expected[2] | expected[3]).any()
        if step == 0:  # so that they end at different times
            for envs in (plain, tensors):
                envs.reset(options={"reset_mask": np.arange(WORLDS) == 1})
    assert restarts
    for name, values in plain.task.context.drawn.items():
        np.testing.assert_allclose(tensors.task.context.drawn[name], values, rtol=1e-12)


@pytest.mark.parametrize(
    "name",
    [
        *("scoop_icecream", "shovel_sand", "dice_potato", "saw_tomato", "slice_cucumber", "peel_cucumber"),
        *("serve_slices", "cut_to_stone", "score_meat", "score_rind"),
        *("paper/cut_tofu", "paper/cut_peanut_brittle", "paper/fidelity"),
    ],
)
def test_a_step_of_any_task_makes_no_round_trip(name):
    coarse = ["scene.cell_size=0.01"] * (name != "serve_slices")
    config = load_task(name, ["duration=0.008", "control_period=0.004", *coarse])
    assert_alike(lambda xp: Task(config, worlds=WORLDS, device=DEVICE, xp=xp), 3)


def test_nor_does_a_compliant_arm_with_sensors_and_every_draw_that_restarts_in_the_next_step():
    keys = [*SMALL, "duration=0.04", "scene.sensors.wrist={force_torque: {noise: 0.1}}"]
    keys += ["actions.arm={func: stc_mpm_sim.terms.actions.CartesianImpedance, params: {stiffness_range: 2}}"]
    keys += ["observations.wrist={func: stc_mpm_sim.terms.observations.sensor, params: {sensor: wrist}}"]
    keys += ["scene.vary={scene.table.friction: [0.1, 1], scene.bodies.tofu.shape.box.0: [0.02, 0.025]}"]
    keys += ["scene.variants=4", "action_delay=[0,0.03]", "observation_noise.wrist={deviation: 0.1, bias: 0.2}"]
    keys += ["events.aim={func: stc_mpm_sim.terms.goals.draw, params: {name: aim, low: 0, high: 1}}"]
    keys += ["observations.aim={func: stc_mpm_sim.terms.goals.value, params: {name: aim}}"]
    keys += ["scene.sensors.eye={camera: {size: [8, 8]}}", "events.light.func=stc_mpm_sim.terms.cameras.vary_light"]
    keys += ["observations.eye={func: stc_mpm_sim.terms.cameras.image, params: {camera: eye, kind: depth}}"]
    config = load_task("cut_tofu", keys)
    assert_alike(lambda xp: Task(config, worlds=WORLDS, device=DEVICE, xp=xp), 5, autoreset_mode="NextStep")


@pytest.mark.parametrize(
    "trip",
    [
        lambda tensor, _: tensor.sum().item(),
        lambda tensor, _: 1 if tensor.any() else 0,
        lambda tensor, _: tensor.cpu().numpy(),
        lambda tensor, _: tensor[tensor > 0],
        lambda tensor, _: tensor[[0, 1]],
        lambda tensor, _: tensor.nonzero(),
        lambda tensor, _: tensor.long().ravel().bincount(),
        lambda tensor, _: torch.linalg.solve(tensor, tensor),
        lambda *_: torch.asarray([1.0], device=DEVICE),
        lambda _, array: array.numpy(),
        lambda _, array: device.host(array),
        lambda _, array: array.assign(np.zeros(2)),
        lambda _, array: wp.array([1.0]),
        lambda *_: wp.synchronize(),
    ],
)
def test_each_kind_of_round_trip_is_counted(trip):
    tensor, array = torch.eye(2, device=DEVICE), wp.zeros(2)
    device.host(array)
    with round_trips() as found:
        trip(tensor, array)
    assert found


def test_the_python_of_a_step_and_its_resets_does_not_grow_with_the_worlds():
    def lines(worlds):
        envs = gymnasium.make_vec("StcMpm/CutTofu-v0", worlds, overrides=[*SMALL, "duration=0.02"], xp=torch, threads=1)
        action, count = torch.zeros(worlds, 6, device=DEVICE), itertools.count()
        envs.step(action)

        def trace(frame, *_):
            if "stc_mpm_sim" in frame.f_code.co_filename:
                next(count)
                return trace

        sys.settrace(trace)
        try:
            assert envs.step(action)[3].all()
        finally:
            sys.settrace(None)
        return next(count)

    assert lines(2) == lines(12) > 1000


def test_memory_grows_in_time_though_the_host_looks_late_and_only_that_makes_it_wait(monkeypatch):
    monkeypatch.setattr(Layout, "spare_particles", 30)
    config = load_task("cut_tofu", ["scene.bodies.tofu.shape.box=[0.02,0.025,0.07]", "events.placement=null"])
    plain, task = Task(config, device=DEVICE), Task(config, device=DEVICE, xp=torch)
    action, generations = torch.asarray([[0, 0, -0.5, 0, 0, 0]], device=DEVICE), [task.scene.material.generation]
    task.step(0 * action)
    plain.step(np.zeros((1, 6)))
    for _ in range(24):
        plain.step(action.cpu().numpy())
        with round_trips() as found:
            task.step(action)
        generations.append(task.scene.material.generation)
        assert bool(found) == (len(set(generations[-3:])) > 1), found  # the next step makes views of the new arrays
    assert 1 < len(set(generations)) < 4 and task.scene.running.all()
    np.testing.assert_allclose(task.scene.particles.positions, plain.scene.particles.positions, atol=1e-5)


def test_the_devices_streams_are_numpys_and_move_only_in_the_chosen_worlds():
    seeds, streams = [0, 2**62, 7], Streams(Arrays(torch, DEVICE), 3, on_device=True)
    streams.seed([np.random.default_rng(seed) for seed in seeds])
    first, second = (streams.uniform(np.array(mask), 500).cpu() for mask in ([True, False, True], [True, True, False]))
    expected = [np.random.default_rng(seed).random(1000) for seed in seeds]
    np.testing.assert_array_equal(first, [expected[0][:500], np.zeros(500), expected[2][:500]])
    np.testing.assert_array_equal(second, [expected[0][500:], expected[1][:500], np.zeros(500)])


def test_bad_values_are_refused_though_the_host_does_not_wait_for_them():
    task = Task(load_task("cut_tofu", SMALL), worlds=2, device=DEVICE, xp=torch)
    action = torch.zeros(2, 6, device=DEVICE)
    with pytest.raises(InputError, match="6 finite numbers"):
        for _ in range(5):
            task.step(action / 0)
    assert task.step(action).reward.isfinite().all() and task.scene.running.all()
    task.rewards.terms["board"] = lambda: action[:, 0] / 0
    with pytest.raises(InputError, match=r"rewards\.board gave a value that is not finite"):
        for _ in range(5):
            task.step(action)


def test_records_and_piece_masses_are_the_same_through_tensors():
    keys = [*SMALL, "scene.mass_scale=9", "scene.bodies.tofu.position=[0.5,0.2,0.1]"]
    task = Task(load_task("cut_tofu", keys), device=DEVICE, xp=torch)
    task.step(task.scripted_action())
    assert task.scene.state.in_free_piece.numpy().any()
    with round_trips():  # which refuses NumPy's arrays among tensors
        records, masses = task.context.scene.records(), task.context.scene.piece_masses()
    np.testing.assert_equal((records, masses), (task.scene.records(), task.scene.piece_masses()))


@pytest.mark.parametrize("rigid_only", [False, True])
def test_a_whole_cut_is_the_same_in_both_libraries(rigid_only):
    cloud = "observations.cloud={func: stc_mpm_sim.terms.observations.SurfacePoints, params: {body: tofu, points: 4}}"
    keys = [*SMALL, "script.params.speed=0.25", "duration=1.6", cloud]
    config, successes = load_task("cut_tofu", keys), []

    def make(xp):
        common = {"worlds": WORLDS, "device": DEVICE}
        scene = make_rigid_only_scene(config.scene, jitter=(1, 0), seed=0, **common) if rigid_only else None
        task = Task(config, xp=xp, scene=scene, **common)
        task.terminations.terms["note"] = lambda: (
            successes.append(task.context.success.any()) or 0 * task.context.success
        )
        return task

    assert_alike(make, 80)
    assert any(map(bool, successes[1::2]))


class Lift:
    """A user's action term, in NumPy."""

    size = 1

    def __init__(self, context):
        self.arm = context.scene.arm

    def __call__(self, action):
        self.arm.targets = np.add(self.arm.targets, np.outer(action, 0.01 * np.eye(9)[1]))


def height(context):
    return np.where(context.success, np.linalg.norm(context.wrenches["knife"]), context.scene.positions[:, 0, 2])


def test_a_users_numpy_terms_work_among_tensors():
    keys = [f"actions.lift.func={__name__}.Lift", f"observations.height.func={__name__}.height"]
    envs = gymnasium.make_vec("StcMpm/CutTofu-v0", 2, overrides=keys, device=DEVICE, xp=torch)
    envs.reset(seed=0)
    before, action = envs.task.scene.arm.targets, torch.eye(7)[[6, 6]]
    with round_trips() as found:
        observation = envs.step(action)[0]
    assert found
    assert observation[:, -1].tolist() == pytest.approx([0.0025] * 2, abs=1e-4)
    np.testing.assert_allclose((envs.task.scene.arm.targets - before)[:, 1], 0.01, atol=1e-6)


def blow(context, chosen):
    assert isinstance(chosen, np.ndarray) and chosen.sum() == 1
    context.record_draw("wind", chosen, context.rng.normal(size=1))


@pytest.mark.parametrize("xp", [np, torch])
def test_a_users_event_takes_its_turn_in_each_worlds_stream(xp):
    task = Task(load_task("cut_tofu", [*SMALL, f"events.wind.func={__name__}.blow"]), worlds=2, device=DEVICE, xp=xp)
    task.reset(seed=5)
    task.reset(np.array([False, True]))
    for world, episodes in ((0, 1), (1, 2)):
        rng = np.random.default_rng(5 + world)
        place, _, wind = [(rng.uniform(-1, 1, 3), rng.random(), rng.normal()) for _ in range(episodes)][-1]
        assert task.context.drawn["wind"][world] == wind
        np.testing.assert_allclose(task.scene.body_start_pose("tofu")[world, :2, 3], [0.5, 0] + 0.04 * place[:2])


class OwnCuts(StraightCuts):
    pass


class OwnDrive(CartesianIncrements):
    pass


@pytest.mark.parametrize("key", [f"script.func={__name__}.OwnCuts", f"actions.arm.func={__name__}.OwnDrive"])
def test_a_users_subclass_works_beside_shipped_terms(key):
    task = Task(load_task("cut_tofu", [key]), device=DEVICE, xp=torch)
    with round_trips():
        action = task.scripted_action()
        task.step(action)
    np.testing.assert_allclose(action.cpu(), Task(load_task("cut_tofu")).scripted_action(), atol=1e-5)


def test_another_library_is_refused():
    with pytest.raises(InputError, match="numpy, torch"):
        Task(load_task("cut_tofu"), xp=sys)
