"""A scene's whole state, in memory or in a file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import warp as wp

from stc_mpm_sim.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Snapshot:
    arrays: dict[str, np.ndarray]

    def save(self, path: str | Path) -> None:
        """As NumPy's .npz, under exactly this name."""
        with open(path, "wb") as file:
            np.savez_compressed(file, allow_pickle=False, format_version=FORMAT_VERSION, **self.arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Snapshot":
        """Runs no code from the file."""
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a snapshot, or is damaged") from error
        if (version := arrays.pop("format_version", None)) != FORMAT_VERSION:
            raise InputError(f"{path} has format_version {version}, and this release reads {FORMAT_VERSION}")
        return cls(arrays)


def take_snapshot(changing: dict[str, wp.array], fixed: dict[str, np.ndarray]) -> Snapshot:
    return Snapshot({name: array.numpy().copy() for name, array in changing.items()} | fixed)


def restore_snapshot(snapshot: Snapshot, changing: dict[str, wp.array], fixed: dict[str, np.ndarray]) -> None:
    """Changes nothing unless the snapshot fits, and agrees with all that is `fixed`."""
    if not isinstance(snapshot, Snapshot):
        raise InputError("restore takes a Snapshot; read a file with Snapshot.load")
    saved = snapshot.arrays
    misfits = sorted(saved.keys() ^ (changing.keys() | fixed.keys()))
    misfits = misfits or [name for name, value in fixed.items() if not _same(saved[name], value)]
    misfits = misfits or [name for name, array in changing.items() if not _alike(saved[name], array.numpy())]
    if misfits:
        raise InputError(
            f"the snapshot is of another scene: its {misfits[0]} differs. "
            "Bodies, cell size, tools and the number of worlds must be the same"
        )
    for name, array in changing.items():
        if array.size:
            array.assign(saved[name])


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and first.dtype == second.dtype


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return _alike(first, second) and np.allclose(first, second, rtol=0, atol=1e-7)
