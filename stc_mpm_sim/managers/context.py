"""What a term is given, and how a task file's entry becomes one."""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stc_mpm_sim.core.arrays import Array, Arrays, to_numpy
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.managers.config import TermConfig
from stc_mpm_sim.scene.scene import Scene


@dataclass
class Context:
    scene: Scene
    period: float  # s between actions
    rng: np.random.Generator = field(default_factory=np.random.default_rng)  # in an event, that world's own
    world_rngs: list[np.random.Generator] = field(default_factory=list)
    wrenches: dict[str, Array] = field(default_factory=dict)  # per tool, (worlds, 6): the last period's mean
    rigid_force: Array = field(init=False)  # (worlds,) N: the greatest mean, over that period, of a rigid contact
    drawn: dict[str, np.ndarray] = field(default_factory=dict)  # (worlds, ...) each: the events' draws for this episode
    success: Array = field(init=False)  # (worlds,): the task's success test, after the last period
    action_terms: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.arrays, self.xp = self.scene.arrays, self.scene.arrays.xp
        self.success = self.arrays.zeros(self.scene.worlds, dtype="bool")
        self.wrenches = {name: self.arrays.zeros(self.scene.worlds, 6) for name in self.scene.config.measured}
        self.rigid_force = self.arrays.zeros(self.scene.worlds)

    def seed(self, seed: int | np.random.Generator) -> None:
        """World i gets `seed + i`, as in gymnasium, so it draws what it would draw alone with that seed."""
        if isinstance(seed, np.random.Generator):
            self.world_rngs = [seed, *seed.spawn(self.scene.worlds - 1)]
        else:
            self.world_rngs = [np.random.default_rng(seed + world) for world in range(self.scene.worlds)]
        self.rng = self.world_rngs[0]

    def record_draw(self, name: str, chosen: np.ndarray, values: ArrayLike) -> None:
        """Add to `drawn` the numbers that an event drew, with a row for each chosen world. Other rows start as NaN."""
        rows = np.atleast_1d(np.asarray(values, float))
        if len(rows) != chosen.sum():
            raise InputError(f"the draw {name} has shape {rows.shape}; it must have a row for each chosen world")
        self.drawn.setdefault(name, np.full((self.scene.worlds, *rows.shape[1:]), np.nan))[chosen] = rows

    def forget_period(self, chosen: np.ndarray) -> None:
        """The chosen worlds have restarted, so they have had no success and no forces."""
        kept, where = self.arrays.take(~chosen), self.xp.where
        self.success, self.rigid_force = self.success & kept, where(kept, self.rigid_force, 0)
        self.wrenches = {name: where(kept[:, None], wrench, 0) for name, wrench in self.wrenches.items()}

    def begin_period(self) -> None:
        self._impulses = {name: self.scene.tool_impulse(name) for name in self.wrenches}
        self.scene.clear_rigid_impulses()

    def end_period(self, seconds: float) -> None:
        """Average `wrenches` and `rigid_force` over the seconds since `begin_period`."""
        for name, before in self._impulses.items():
            self.wrenches[name] = (self.scene.tool_impulse(name) - before) / seconds
        self.rigid_force = self.scene.greatest_rigid_impulse() / seconds


class _OnHost:
    """A context of tensors, as a term that computes with NumPy sees it."""

    arrays, xp = Arrays(), np

    def __init__(self, context: Context) -> None:
        self._context, self.scene = context, context.scene.seen_with(np)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    @property
    def wrenches(self) -> dict[str, np.ndarray]:
        return {name: to_numpy(wrench) for name, wrench in self._context.wrenches.items()}

    @property
    def rigid_force(self) -> np.ndarray:
        return to_numpy(self._context.rigid_force)

    @property
    def success(self) -> np.ndarray:
        return to_numpy(self._context.success)


def takes_tensors(term: Any) -> bool:
    """Whether a term's function or class gets the task's own arrays. Shipped ones do, and a user's module may ask."""
    module = inspect.getmodule(term)
    return getattr(module, "_TAKES_TENSORS", getattr(module, "__package__", None) == "stc_mpm_sim.terms")


def build_term(key: str, config: TermConfig, context: Context) -> Callable[..., Any]:
    """A function is called as `func(context, **params)`. A class is built that way once, then called."""
    try:
        target = pkgutil.resolve_name(config.func)
        signature = inspect.signature(target)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"{key}.func: cannot import a function named {config.func!r} ({error})") from error
    _check_params(key, config, signature)
    scene = context.scene
    lookups = {"body": scene.body_index, "tool": scene.part_index}
    for name, lookup in (lookups | ({"robot": scene.require_arm} if scene.arms else {})).items():
        if name in config.params:
            try:
                lookup(config.params[name])
            except InputError as error:
                raise InputError(f"{key}.params.{error}") from error
    bound = partial(target, context if context.xp is np or takes_tensors(target) else _OnHost(context), **config.params)
    return bound() if inspect.isclass(target) else bound


def reset_term(term: Any, chosen: np.ndarray) -> None:
    """A term that keeps state has a `reset`, called once the chosen worlds have restarted."""
    if hasattr(term, "reset"):
        term.reset(chosen)


def _check_params(key: str, config: TermConfig, signature: inspect.Signature) -> None:
    try:
        signature.bind_partial(**config.params)
        signature.bind_partial(None, **config.params)
    except TypeError as error:
        accepted = ", ".join(list(signature.parameters)[1:]) or "none"
        raise InputError(f"{key}.params: {config.func} {error}; its parameters are: {accepted}") from error
    for name, parameter in list(signature.parameters.items())[1:]:
        value = config.params.get(name, parameter.default)
        if value is parameter.empty and parameter.kind == parameter.KEYWORD_ONLY:
            raise InputError(f"{key}.params.{name} is required by {config.func}")
        if parameter.annotation is float and not (isinstance(value, int | float) and math.isfinite(value)):
            raise InputError(f"{key}.params.{name} must be a finite number, not {value!r}")


def per_world(key: str, value: Array, worlds: int, *, one_value: bool = True) -> Array:
    """Checked. One value a world is made (worlds,), since a column would be broadcast against the worlds."""
    if value.shape[:1] != (worlds,) or (one_value and math.prod(value.shape) > worlds):
        each = "value" if one_value else "row"
        raise InputError(f"{key} gave shape {tuple(value.shape)}; it must give one {each} per world")
    return value.reshape(worlds) if one_value else value


class Manager:
    """The named terms of one block of a task file."""

    block: str
    one_value = True  # per world, and not a row of them

    def __init__(self, configs: Mapping[str, TermConfig | None], context: Context) -> None:
        self.context = context
        self.terms: dict[str, Any] = {
            name: build_term(f"{self.block}.{name}", config, context) for name, config in configs.items() if config
        }

    def reset(self, chosen: np.ndarray) -> None:
        for term in self.terms.values():
            reset_term(term, chosen)

    def evaluate(self) -> dict[str, Array]:
        """Each term's value, with the world first. Only a world that has stopped may give a NaN."""
        scene, xp = self.context.scene, self.context.xp
        values = {}
        for name, term in self.terms.items():
            key = f"{self.block}.{name}"
            value = values[name] = per_world(key, scene.arrays.take(term()), scene.worlds, one_value=self.one_value)
            if not xp.isfinite(value).all() and not xp.isfinite(value[scene.running]).all():
                raise InputError(f"{key} gave a value that is not finite")
        return values
