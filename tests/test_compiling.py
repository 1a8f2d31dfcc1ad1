"""Compiling on all cores, into a cache that processes share."""

import fcntl
import re
import signal
import threading
import time
from itertools import count, product

import numpy as np
import pytest
import warp as wp

from stc_mpm_sim.core import clang, compiling
from stc_mpm_sim.core.device import KERNEL_OPTIONS, capture

NUMBERS = count()


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    wp.init()
    (cache := tmp_path / "a cache").mkdir()
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(cache))
    monkeypatch.setattr(compiling.joblib, "cpu_count", lambda: 2)
    with wp.ScopedDevice("cpu"):
        yield cache


def double_and_add_one(values: wp.array[float]):
    values[wp.tid()] = 2.0 * values[wp.tid()] + 1.0


def new_kernel():
    module = wp.Module(f"new_{next(NUMBERS)}")
    module.options |= KERNEL_OPTIONS
    return wp.Kernel(double_and_add_one, module=module)


def run_graph(kernels):
    values = wp.zeros(1, dtype=float)
    wp.capture_launch(capture(lambda: [wp.launch(kernel, 1, [values]) for kernel in kernels]))
    return values.numpy()[0]


def before_compiling(monkeypatch, act):
    def compile_module(module, block_dim):
        act(module)
        clang.compile_module(module, block_dim)

    monkeypatch.setattr(compiling, "compile_module", compile_module)


def test_a_graphs_modules_compile_at_the_same_time_and_each_launch_runs_once(monkeypatch):
    both = threading.Barrier(2, timeout=60)
    before_compiling(monkeypatch, lambda _: both.wait())
    assert run_graph([new_kernel(), new_kernel()]) == 3


def test_so_does_a_kernel_under_a_condition():
    kernel, values, yes = new_kernel(), wp.zeros(1, dtype=float), wp.ones(1, dtype=int)
    wp.capture_launch(capture(lambda: wp.capture_if(yes, lambda: wp.launch(kernel, 1, [values]))))
    assert values.numpy()[0] == 1


@wp.struct
class Bag:
    values: wp.array[float]
    scale: float
    shift: wp.vec2


@wp.func
def read(bag: Bag) -> float:
    return bag.values[bag.values.shape[0] - 1] * bag.scale + bag.shift[1]


@wp.func
def set_field(bag: Bag) -> float:
    bag.scale = 20.0
    return read(bag)


@wp.func
def set_component(bag: Bag) -> float:
    bag.shift[1] += 100.0
    return read(bag)


@wp.func
def set_array(bag: Bag, other: wp.array[float]) -> float:
    before = bag.values
    bag.values = other
    return read(bag) + before[0]


@wp.func
def triple(bag: wp.ref[Bag]):
    bag.scale *= 3.0


@wp.func
def lend(bag: Bag) -> float:
    triple(bag)
    return read(bag)


@wp.func
def rebind(values: wp.array[float], other: wp.array[float], times: int) -> float:
    for _ in range(times):
        values = other
    return values[0]


def test_an_argument_that_is_read_is_not_copied_and_one_that_is_changed_still_is(empty_cache):
    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def change_copies(bag: Bag, own: wp.array[float], other: wp.array[float], found: wp.array[float]):
        found[0] = set_field(bag)
        found[1] = set_component(bag)
        found[2] = set_array(bag, other)
        found[3] = lend(bag)
        found[4] = rebind(own, other, other.shape[0])
        found[5] = read(bag) + own[0]

    bag, found = Bag(), wp.zeros(6, dtype=float)
    bag.values, bag.scale, bag.shift = wp.full(1, 3.0), 2.0, wp.vec2(0, 1)
    wp.launch(change_copies, 1, [bag, bag.values, wp.full(1, 5.0), found])
    assert found.numpy().tolist() == [61, 107, 14, 19, 5, 10]
    (source,) = empty_cache.glob("*/*.cpp")
    assert re.findall(r"(\w+)_\d+\(\n +Bag_\w+& var_bag", source.read_text()) == ["read"]


@pytest.mark.parametrize("other_finishes", [True, False])
def test_a_module_is_left_to_another_process_unless_that_never_finishes(other_finishes, monkeypatch):
    taken, free = new_kernel(), new_kernel()
    target, compiled = clang.object_path(taken.module, 1), []
    target.parent.mkdir()
    monkeypatch.setattr(compiling, "PATIENCE", 60 if other_finishes else 0)
    with target.with_suffix(".lock").open("w") as others_lock:
        fcntl.flock(others_lock, fcntl.LOCK_EX)

        def note(module):
            compiled.append(module)
            if other_finishes:
                clang.compile_module(taken.module, 1)
                fcntl.flock(others_lock, fcntl.LOCK_UN)

        before_compiling(monkeypatch, note)
        assert run_graph([taken, free]) == 3
    assert compiled == [free.module] + [taken.module] * (not other_finishes)


def test_a_launch_waits_for_a_module_that_is_compiling_ahead(monkeypatch):
    kernel, begun, compiled = new_kernel(), threading.Event(), []
    before_compiling(monkeypatch, lambda module: (compiled.append(module), begun.set(), time.sleep(0.2)))
    with compiling.compiling_ahead([kernel.module]):
        assert begun.wait(60) and run_graph([kernel]) == 1
    assert compiled == [kernel.module]


def test_ctrl_c_drops_what_has_not_begun_and_leaves_a_cache_that_works(monkeypatch, empty_cache):
    kernels, calls = [new_kernel() for _ in range(8)], count()

    def interrupt(_):
        if next(calls) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.2)

    before_compiling(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_graph(kernels)
    for thread in threading.enumerate():  # one that was being started may be unknown to its pool
        if thread.name.startswith("stc-mpm-compile"):
            thread.join()
    assert 2 <= len(list(empty_cache.glob("*/*.o"))) < 8 and not list(empty_cache.glob("*/*/"))
    before_compiling(monkeypatch, lambda _: None)
    assert run_graph(kernels) == 2**8 - 1


def test_a_kernel_that_does_not_compile_raises_and_caches_nothing(empty_cache, capfd):
    @wp.func_native("not C++;")
    def wrong(): ...

    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def broken():
        wrong()

    with pytest.raises(RuntimeError, match=r"could not compile .*broken"):
        wp.launch(broken, 1)
    assert "not C++" in capfd.readouterr().err and not list(empty_cache.rglob("*.o"))


def test_only_the_launched_kernels_of_a_library_compile(empty_cache):
    def unused():
        pass

    shared = wp.get_module("some_library.kernels")
    shared.options |= KERNEL_OPTIONS
    kernels = [wp.Kernel(function, module=shared) for function in (double_and_add_one, unused)]
    compiling.compile_kernels_apart("some_library")
    assert run_graph(kernels[:1]) == 1
    (source,) = empty_cache.glob("*/*.cpp")
    assert "__unused" not in source.read_text() and not shared.kernels


@pytest.mark.parametrize(("real", "vector"), [(wp.float32, wp.vec2), (wp.float64, wp.vec2d)])
def test_extrema_pass_over_a_nan_as_numpys_do(real, vector, empty_cache):
    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def find_extrema(triples: wp.array2d[real], found: wp.array2d[real]):
        row = wp.tid()
        a, b, c = triples[row, 0], triples[row, 1], triples[row, 2]
        found[row, 0] = wp.min(a, b)
        found[row, 1] = wp.max(a, b)
        found[row, 2] = wp.clamp(a, b, c)
        found[row, 3] = wp.max(wp.min(vector(a, b), vector(c, c)))
        found[row, 4] = wp.min(wp.max(vector(a, b), vector(c, c)))
        found[row, 5] = real(wp.clamp(row, 3, wp.max(5, 7)))

    triples = np.array(list(product([-np.inf, -2, 0, 0.5, np.inf, np.nan], repeat=3)))
    found, (a, b, c), low, high = wp.zeros((len(triples), 6), dtype=real), triples.T, np.fmin, np.fmax
    wp.launch(find_extrema, len(triples), [wp.array(triples, dtype=real), found])
    floats = [low(a, b), high(a, b), low(high(a, b), c), high(low(a, c), low(b, c)), low(high(a, c), high(b, c))]
    np.testing.assert_array_equal(found.numpy().T, [*floats, np.arange(len(a)).clip(3, 7)])
    (source,) = empty_cache.glob("*/*.cpp")
    assert not re.search(r"= wp::(min|max|clamp)\(", source.read_text())
