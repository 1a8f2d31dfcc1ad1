"""A team of CPU threads. Each replays its own graph, and they meet at barriers inside it."""

import ctypes
import sys
from dataclasses import dataclass

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)

_give_way = ctypes.CDLL("kernel32").SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
_YIELD = ctypes.cast(_give_way, ctypes.c_void_p).value


@wp.func_native(
    """
#if !defined(__CUDA_ARCH__)
    const auto count = [&](int worker) { return (unsigned*)((char*)arrivals.data + worker * arrivals.strides[0]); };
    const unsigned round = *count(rank) + 1;
    __atomic_store_n(count(rank), round, __ATOMIC_RELEASE);
    for (int other = 0; other < arrivals.shape[0]; ++other)
        // A wait is mostly a few microseconds. A long one may be for a thread that needs this core.
        for (unsigned spins = 0; (int)(__atomic_load_n(count(other), __ATOMIC_ACQUIRE) - round) < 0; ++spins)
            if (spins > 20000) ((void (*)())give_way)();
#endif
"""
)
def _arrive(arrivals: wp.array2d[wp.uint32], rank: int, give_way: wp.uint64) -> None: ...


@wp.kernel
def _barrier(arrivals: wp.array2d[wp.uint32], rank: int, give_way: wp.uint64) -> None:
    _arrive(arrivals, rank, give_way)


@dataclass(frozen=True)
class Worker:
    """One thread of a team."""

    rank: int
    arrivals: wp.array | None  # each worker's count of barriers, on a cache line of its own; None when alone

    @property
    def team_size(self) -> int:
        return 1 if self.arrivals is None else len(self.arrivals)

    @property
    def leads(self) -> bool:
        """Whether this worker is the leader, which does what is not worth sharing."""
        return self.rank == 0

    @property
    def is_last(self) -> bool:
        """Whether this worker has the highest rank, and so is free while the leader is busy."""
        return self.rank == self.team_size - 1

    def wait(self) -> None:
        """Launch a barrier, at which this thread waits for the rest of its team."""
        if self.arrivals is not None:
            wp.launch(_barrier, 1, [self.arrivals, self.rank, _YIELD])


ALONE = Worker(0, None)


def make_team(size: int) -> list[Worker]:
    if size == 1:
        return [ALONE]
    arrivals = wp.zeros((size, 32), dtype=wp.uint32)
    return [Worker(rank, arrivals) for rank in range(size)]
