"""Values that the user overrides, and that an event would draw again."""

import inspect

import pytest
from commands import call

from stc_mpm_sim.core.device import host
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.task_files import load_task
from stc_mpm_sim.terms import events
from stc_mpm_sim.terms.pinning import SPREADS, pin_overridden_values

BODY = "scene.bodies.sample"
RIG = {
    "duration": 0.02,
    "scene": {
        "cell_size": 0.01,
        "bodies": {"sample": {"shape": {"box": [0.02] * 3}, "regions": {"peel": {"skin": 0.001}}}},
    },
    "events": {
        name: {"func": f"{events.__name__}.{name}", "params": {"body": "sample"} | params}
        for name, params in [
            ("scatter_body", {"shift": 0.04, "yaw": 0.3}),
            ("vary_toughness", {"factor": 3}),
            ("toughen_one_region", {"factor": 10}),
        ]
    },
}


def started(config):
    """What the solver holds for the first body and its last material."""
    scene = Task(config).scene
    pose, toughness = (
        scene.body_start_pose(next(iter(config.scene.bodies)))[0],
        host(scene.model.materials)["toughness"],
    )
    return {
        "x": pose[0, 3],
        "sine of yaw": pose[1, 0],
        "toughness": toughness[0, 0],
        "peel": toughness[0, len(config.scene.materials) - 1],
    }


def pinned(*overrides):
    config = load_task(RIG, overrides)
    pin_overridden_values(config, overrides)
    return started(config)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        (f"{BODY}.material.toughness=100", {"toughness": 100}),
        (f"{BODY}.material={{preset: jelly}}", {"toughness": 10}),
        (f"{BODY}.position=[0.1, 0]", {"x": 0.1}),
        (f"{BODY}.orientation=[0, 0, 0.5236]", {"sine of yaw": 0.5}),
        (f"{BODY}.regions.peel.material.toughness=7", {"peel": 7}),
        (f"{BODY}.material.density=900", {}),
    ],
)
def test_an_overridden_value_is_used_and_the_others_are_drawn_as_before(override, expected):
    assert pinned(override) == pytest.approx(pinned() | expected, rel=1e-4)


def test_a_spread_that_is_overridden_too_stays():
    spread = "events.vary_toughness.params.factor=2"
    drawn = pinned(f"{BODY}.material.toughness=100", spread)["toughness"]
    assert drawn == pytest.approx(5 * pinned(spread)["toughness"]) and drawn != 100


def test_every_shipped_event_can_be_pinned():
    own = inspect.getmembers(events, lambda member: inspect.getmodule(member) is events)
    assert {name for name, _ in own if not name.startswith("_")} == set(SPREADS)


def test_the_task_that_a_run_stores_keeps_the_value(tmp_path):
    overrides = ["scene.bodies.tofu.material.toughness=100", "scene.bodies.tofu.position[0]=0.52", "duration=0.02"]
    call("run", "cut_tofu", *overrides, "--out", tmp_path, "--threads", 1)
    start = started(load_task(tmp_path / "task.yaml"))
    assert (start["toughness"], start["x"]) == pytest.approx((100, 0.52)) and start["sine of yaw"]
