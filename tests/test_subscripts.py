"""The solver's kernels index their arrays directly on the CPU."""

import numpy as np
import pytest
import warp as wp
from warp._src.codegen import StructInstance

from stc_mpm_sim.api import Task, load_task
from stc_mpm_sim.core.catalog import DATA
from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.grid import Grid


def test_subscripts_follow_outer_strides_and_a_negative_one_gives_the_first_element():
    @wp.kernel(module="unique", module_options=KERNEL_OPTIONS)
    def copy(grid: Grid, given: wp.array4d[wp.vec3], copied: wp.array3d[wp.vec3], below: int):
        i, j, k = wp.tid()
        copied[i, j, k] = given[i, 1, j, k] + given[i, below, j, below] * float(grid.taken[below])

    values, grid = np.random.default_rng(0).integers(99, size=(6, 3, 5, 4, 3)).astype(np.float32), Grid()
    with wp.ScopedDevice("cpu"):
        grid.taken, copied = wp.array([1000, 7], dtype=int), wp.zeros((3, 4, 3), dtype=wp.vec3)
        wp.launch(copy, copied.shape, [grid, wp.array(values, dtype=wp.vec3)[::2, :, 1:, 1:], copied, -1])
    given = values[::2, :, 1:, 1:]
    assert (copied.numpy() == given[:, 1] + 1000 * given[:, 0, :, :1]).all()


def arrays_in(values):
    for value in values:
        if isinstance(value, StructInstance):
            yield from arrays_in(vars(value).values())
        elif isinstance(value, wp.array):
            yield value


@pytest.mark.parametrize("task", ["cut_tofu", "wire_cheese", "scoop_icecream", "rigs/bar", "rigs/fork", "rigs/stone"])
def test_the_solvers_arrays_are_contiguous_along_their_last_axis(task, monkeypatch):
    launch, steps = wp.launch, set()

    def note_and_launch(kernel, dim, inputs=(), *others, **keys):
        if kernel.func.__module__.startswith(("stc_mpm_sim.mpm", "stc_mpm_sim.fracture", "stc_mpm_sim.core")):
            arrays = [array for array in arrays_in(inputs) if array.size and array.shape[-1] > 1]
            steps.update(array.strides[-1] / wp.types.type_size_in_bytes(array.dtype) for array in arrays)
        return launch(kernel, dim, inputs, *others, **keys)

    monkeypatch.setattr(wp, "launch", note_and_launch)
    Task(load_task(DATA / "tasks" / f"{task}.yaml"), worlds=3, device="cpu", threads=2)
    assert steps == {1}
