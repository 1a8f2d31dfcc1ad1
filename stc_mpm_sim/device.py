"""Small helpers over Warp's arrays and devices."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import warp as wp

from stc_mpm_sim.errors import require_choice

# Every kernel module sets these. On the CPU, Warp fuses no multiplies and adds unless it is told to.
KERNEL_OPTIONS = {
    "enable_backward": False,
    "cpu_compiler_flags": f"{wp.config.cpu_compiler_flags or ''} -ffp-contract=fast",
}
wp.set_module_options(KERNEL_OPTIONS)


def quieten_warp() -> None:
    """For programs that own their output: no banner, and no line per kernel module."""
    wp.config.log_level = wp.LOG_WARNING


def find_device(name: str | None) -> wp.Device:
    """The named device, or Warp's default: the first GPU, else the CPU."""
    if name is not None:
        names = [device.alias for device in wp.get_devices()]
        require_choice("device", name, names + ["cuda"] * wp.is_cuda_available())
    return wp.get_device(name)


def capture(launch: Callable[[], None]) -> wp.Graph:
    """Record, without running them, the kernels that a function launches on the current device."""
    with wp.ScopedCapture() as recording:
        launch()
    return recording.graph


def records(struct: Any, rows: int | list[Any]) -> np.ndarray:
    """A host array with the layout of a Warp struct: from tuples in field order, or so many zeroed."""
    create = np.zeros if isinstance(rows, int) else np.array
    return create(rows, dtype=struct.numpy_dtype())


def element_type(struct: Any, name: str) -> Any:
    """Of an array field of a Warp struct."""
    return struct.vars[name].type.dtype


def arrays_of(struct: Any) -> Iterator[tuple[str, wp.array]]:
    """The array fields of a Warp struct instance, by name."""
    for name, value in vars(struct).items():
        if isinstance(value, wp.array):
            yield name, value


@wp.kernel
def _zero_rows(chosen: wp.array[wp.bool], rows: wp.array2d[wp.uint8]) -> None:
    world, byte = wp.tid()
    if chosen[world]:
        rows[world, byte] = wp.uint8(0)


def zero_worlds(array: wp.array, chosen: wp.array) -> None:
    """Zero the chosen worlds of an array whose first index is the world."""
    if array.size:
        shape = (array.shape[0], array.strides[0])
        rows = wp.array(ptr=array.ptr, shape=shape, dtype=wp.uint8, device=array.device)
        wp.launch(_zero_rows, shape, [chosen, rows], device=array.device)


@wp.func_native(
    """
#if defined(__CUDA_ARCH__)
    return __ffsll((long long)bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
"""
)
def lowest_bit(bits: wp.uint64) -> int:  # type: ignore[empty-body]
    """The index of the lowest set bit. There must be one."""
    ...


@wp.func
def without_lowest_bit(bits: wp.uint64) -> wp.uint64:
    return bits & (bits - wp.uint64(1))
