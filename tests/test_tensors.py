"""Tasks that compute with torch, as they do when training on a GPU. Without one, the device is the CPU."""

import contextlib
import sys

import gymnasium
import numpy as np
import pytest

from stc_mpm_sim.api import InputError, Task, load_task
from stc_mpm_sim.core import device
from stc_mpm_sim.envs.vector_env import TaskVectorEnv
from stc_mpm_sim.scene.rigid_only import make_rigid_only_scene
from stc_mpm_sim.terms.actions import CartesianIncrements
from stc_mpm_sim.terms.scripts import StraightCuts

torch = pytest.importorskip("torch")
WORLDS, DEVICE = 3, "cuda:0" if torch.cuda.is_available() else "cpu"
FETCHES = ("__array__", "numpy", "cpu", "tolist")


class Traffic(torch.overrides.TorchFunctionMode):
    """Refuses what a GPU would refuse, and notes how many numbers each fetch to the host has."""

    def __init__(self):
        super().__init__()
        self.fetched = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, operands = func.__name__, [*args, *(kwargs or {}).values()]
        if name in FETCHES:
            assert name != "__array__", "NumPy was given a tensor"
            self.fetched.append(args[0].numel())
        if name in ("__getitem__", "__setitem__"):
            del operands[1]  # an index may be on the host
        if name not in ("asarray", "as_tensor"):
            leaves = torch.utils._pytree.tree_leaves(operands)
            assert not any(isinstance(leaf, np.ndarray) for leaf in leaves), f"{name} was given a NumPy array"
        if name in ("zeros", "ones", "arange", "eye", "full", "tensor") or (
            name == "asarray" and not torch.is_tensor(args[0])
        ):
            assert "device" in kwargs, f"{name} was given no device"
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def watched(monkeypatch):
    """Gives the sizes of all fetches, by torch or from Warp."""
    traffic, host = Traffic(), device.host

    def counted(array):
        if not sys._getframe(1).f_globals["__name__"].endswith("core.grid"):  # which reads its few counters
            traffic.fetched.append(array.size)
        return host(array)

    with monkeypatch.context() as patch, traffic:
        for name, module in list(sys.modules.items()):
            if name.startswith("stc_mpm_sim") and getattr(module, "host", None) is host:
                patch.setattr(module, "host", counted)
        yield traffic.fetched


def assert_alike(make, monkeypatch, steps):
    """Both libraries play the script, through a restart, and torch fetches no particles, poses or wrenches."""
    plain, tensors = (TaskVectorEnv(make(xp)) for xp in (np, torch))
    np.testing.assert_allclose(tensors.reset(seed=1)[0].cpu(), plain.reset(seed=1)[0], atol=1e-6)
    restarts = 0
    for _ in range(steps):
        action = plain.scripted_action()
        expected = plain.step(action)
        with watched(monkeypatch) as fetched:
            own_action = tensors.scripted_action()
            got = tensors.step(action)
        restarts += "final_obs" in got[4]
        assert max(fetched, default=0) <= WORLDS * (20 if "final_obs" in got[4] else 1)  # a restart edits the arm
        np.testing.assert_allclose(own_action.cpu(), action, atol=1e-4)
        for ours, theirs in zip(got[:4], expected[:4], strict=True):
            np.testing.assert_allclose(ours.cpu(), theirs, atol=2e-4)
        for name, value in expected[4]["reward_terms"].items():
            np.testing.assert_allclose(got[4]["reward_terms"][name].cpu(), value, atol=2e-4)
    assert restarts
    return expected


@pytest.mark.parametrize(
    "name", ["scoop_icecream", "shovel_sand", "dice_potato", "paper/cut_tofu", "paper/cut_peanut_brittle"]
)
def test_every_kind_of_term_stays_on_the_device(name, monkeypatch):
    config = load_task(name, ["duration=0.04", "scene.cell_size=0.01"])
    assert_alike(lambda xp: Task(config, worlds=WORLDS, device=DEVICE, xp=xp), monkeypatch, 3)


@pytest.mark.parametrize("rigid_only", [False, True])
def test_a_whole_cut_is_the_same_in_both_libraries(rigid_only, monkeypatch):
    cloud = "observations.cloud={func: stc_mpm_sim.terms.observations.SurfacePoints, params: {body: tofu, points: 4}}"
    keys = ["scene.bodies.tofu.shape.box=[0.02,0.04,0.02]", "script.params.speed=0.25", "duration=1.6", cloud]
    config, successes = load_task("cut_tofu", keys), []

    def make(xp):
        common = {"worlds": WORLDS, "device": DEVICE}
        scene = make_rigid_only_scene(config.scene, jitter=(1, 0), seed=0, **common) if rigid_only else None
        task = Task(config, xp=xp, scene=scene, **common)
        task.terminations.terms["note"] = lambda: successes.append(task.context.success.any()) or [False] * WORLDS
        return task

    assert_alike(make, monkeypatch, 80)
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


def test_a_users_numpy_terms_work_among_tensors(monkeypatch):
    keys = [f"actions.lift.func={__name__}.Lift", f"observations.height.func={__name__}.height"]
    envs = gymnasium.make_vec("StcMpm/CutTofu-v0", 2, overrides=keys, device=DEVICE, xp=torch)
    envs.reset(seed=0)
    before, action = envs.task.scene.arm.targets, torch.eye(7)[[6, 6]]
    with watched(monkeypatch) as fetched:
        observation = envs.step(action)[0]
    assert max(fetched) > 1000  # the particles, which shows that the watch sees a fetch
    assert observation[:, -1].tolist() == pytest.approx([0.0025] * 2, abs=1e-4)
    np.testing.assert_allclose((envs.task.scene.arm.targets - before)[:, 1], 0.01, atol=1e-6)


class OwnCuts(StraightCuts):
    pass


class OwnDrive(CartesianIncrements):
    pass


@pytest.mark.parametrize("key", [f"script.func={__name__}.OwnCuts", f"actions.arm.func={__name__}.OwnDrive"])
def test_a_users_subclass_works_beside_shipped_terms(key, monkeypatch):
    task = Task(load_task("cut_tofu", [key]), device=DEVICE, xp=torch)
    with watched(monkeypatch):
        action = task.scripted_action()
        task.step(action)
    np.testing.assert_allclose(action.cpu(), Task(load_task("cut_tofu")).scripted_action(), atol=1e-5)


def test_another_library_is_refused():
    with pytest.raises(InputError, match="numpy, torch"):
        Task(load_task("cut_tofu"), xp=sys)
