"""The processes of one training, as torchrun starts them. One process is a group of one."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import skrl
import torch
from torch import distributed, nn

from stc_mpm_sim.core.arrays import require_cuda_build
from stc_mpm_sim.core.device import find_device, usable_cores


@dataclass
class Ranks:
    rank: int = 0
    count: int = 1
    device: str = "cpu"
    threads: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def xp(self) -> ModuleType:
        """What its batches of worlds compute with. On a CPU, NumPy is the quicker."""
        return np if self.device == "cpu" else torch

    def gather(self, rows: torch.Tensor) -> torch.Tensor:
        """Every rank's rows, joined. Each must give as many."""
        rows = rows.to(self.device).contiguous()
        if self.count == 1:
            return rows
        parts = [torch.empty_like(rows) for _ in range(self.count)]
        distributed.all_gather(parts, rows)
        return torch.cat(parts)

    def share(self, module: nn.Module) -> None:
        """Give every rank the leader's weights and buffers."""
        if self.count > 1:
            for tensor in module.state_dict().values():
                distributed.broadcast(tensor, 0)


@contextmanager
def joined_ranks(device: str | None, threads: int | None) -> Iterator[Ranks]:
    """By default the ranks of one machine share its cores evenly, and take a GPU each."""
    rank, local_rank = (int(os.getenv(name, "0")) for name in ("RANK", "LOCAL_RANK"))
    count, local_count = (int(os.getenv(name, "1")) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    if device in (None, "cuda") and find_device(None).is_cuda:
        device = f"cuda:{local_rank}"
    found = find_device(device)
    if found.is_cuda:
        require_cuda_build(torch)
    ranks = Ranks(rank, count, found.alias, threads or max(1, usable_cores() // local_count))
    torch.set_num_threads(min(ranks.threads, 4))  # the networks are too small for more
    if count == 1:
        yield ranks
        return
    if found.is_cuda:
        torch.cuda.set_device(ranks.device)
    store = _loopback_store(ranks) if count == local_count else None
    distributed.init_process_group("nccl" if found.is_cuda else "gloo", store=store, rank=rank, world_size=count)
    # skrl was imported as if alone, and has no public way to join a group later.
    skrl.config.torch._world_size, skrl.config.torch._is_distributed = count, True
    try:
        yield ranks
    finally:
        distributed.destroy_process_group()


def _loopback_store(ranks: Ranks) -> distributed.Store | None:
    """Keep the ranks of one machine off the network: torch's own store would listen on every interface."""
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
    if os.getenv("TORCHELASTIC_USE_AGENT_STORE") == "True":  # torchrun serves one already
        return None
    port = int(os.environ["MASTER_PORT"])
    listener = socket.create_server(("127.0.0.1", port)).detach() if ranks.leads else None
    return distributed.TCPStore("127.0.0.1", port, ranks.count, ranks.leads, master_listen_fd=listener)
