import dataclasses
import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest

from stc_mpm_sim.api import Scene, load_task
from stc_mpm_sim.core.constraints import OneOf, Positive, Vector, between, radians, within
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.schema import build_config

KINDS = ["soft"]


@dataclasses.dataclass
class Part:
    count: Annotated[int, within(1, 10**6)] = 1
    stiffness: Annotated[float, within(100, 1e6, "Pa")] | None = None
    ratio: Annotated[float, between(-1, 0.5, "use 0.45")] = 0.0
    slope: Annotated[float, radians(0, 1.2)] = 0.0
    kind: Annotated[str, OneOf(KINDS)] = "soft"
    up: Literal["y", "z"] = "z"
    scale: Positive | Literal["auto"] = 1.0
    free: float = 0.0
    points: list[Vector] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Whole:
    parts: dict[str, Part | Literal["same"]]


def part(**keys):
    return build_config(Whole, {"parts": {"a": keys}}, "rig").parts["a"]


def test_values_are_converted_as_people_type_them():
    built = part(count="1e3", stiffness=200, scale="auto", points=[["−1", "2e-1", 3]])
    assert repr(built) == repr(Part(count=1000, stiffness=200.0, scale="auto", points=[[-1.0, 0.2, 3.0]]))
    assert load_task({"base": "knife_test", "policy": Path("own/best.pt")}).policy == "own/best.pt"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"count": 1.5}, "count must be a whole number, but it is 1.5"),
        ({"count": True}, "count must be a number"),
        ({"stiffness": 2}, "stiffness (Pa) must be from 100 to 1e+06, not 2"),
        ({"stiffness": float("nan")}, "stiffness (Pa) must be from 100 to 1e+06, not nan"),
        ({"ratio": 0.5}, "ratio must be above -1 and below 0.5, not 0.5; use 0.45"),
        ({"slope": 30}, "slope (radians) must be from 0 to 1.2, not 30; 30° is 0.5236"),
        ({"kind": "hard"}, "kind is 'hard'; choose from: soft"),
        ({"up": "x"}, "up must be 'y' or 'z', but it is 'x'"),
        ({"scale": float("inf")}, "scale must be above 0 and finite, not inf"),
        ({"scale": "a"}, "scale must be a number in SI units, as 0.5 or 2e5, but it is 'a'; it may also be 'auto'"),
        ({"free": True}, "free must be a number"),
        ({"slope": "30"}, "slope (radians) must be from 0 to 1.2, not 30; 30° is 0.5236"),
        ({"points": [[0, 0]]}, "points[0] must be a list of 3 numbers, not [0, 0]"),
        ({"points": [[0, 0, 0], [0, "a", 0]]}, "points[1][1] must be a number in SI units"),
        ({"count": 0, "slop": 1}, "slop is not a key; did you mean slope?"),
    ],
)
def test_a_message_names_the_key_and_its_rule(keys, message):
    with pytest.raises(InputError, match="^" + re.escape(f"rig.parts.a.{message}")):
        part(**keys)


def test_a_choice_may_be_registered_later():
    part()
    KINDS.append("own")
    try:
        assert part(kind="own").kind == "own"
    finally:
        KINDS.pop()


@pytest.mark.parametrize(
    ("name", "value"),
    [("friction", -1), ("friction", "0.2"), ("orientation", [0, 0, 90]), ("velocity", np.zeros(3)), ("path", None)],
)
def test_an_edited_config_is_checked_when_a_scene_is_built(name, value):
    config = load_task("knife_test")
    setattr(config.scene.tools["knife"], name, value)
    with pytest.raises(InputError, match=rf"^scene\.tools\.knife\.{name} "):
        Scene(config.scene)


def test_an_edit_may_use_tuples_and_numpy_s_numbers():
    config = load_task("knife_test")
    config.scene.gravity, config.scene.cfl, config.seed = (0, 0, np.float64(-1)), np.float32(0.25), np.int64(3)
    config.check()
    assert config.scene.gravity == (0, 0, -1)
