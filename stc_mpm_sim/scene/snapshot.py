"""A scene's whole state, in memory or in a file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import warp as wp

from stc_mpm_sim.core.device import element_type
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.model import Model, State

FORMAT_VERSION = 5
# Version 1 had no damage, flow or work: its scenes keep these per world, at zero, and these per particle, empty.
_ADDED_TOTALS = (
    "tool_work",
    "contact_loss",
    "first_damage",
    "first_removal",
    "driven",
    "driven_outside",
    "cracked",
    "solve_log",
)
_ADDED_FIELDS = ("damage", "history", "in_zone", "was_in_patch", "failed_for", "memory", "dissipated", "shed")
_MEMORIES = (
    "last_push",
    "pressed_along",
    "gripped",
    "wedge_drag",
    "onset",
    "slip",
)  # added in version 4, with shapes that only the scene knows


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
        version = str(arrays.pop("format_version", None))
        if version not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(f"{path} has format_version {version}, and this release reads 1 to {FORMAT_VERSION}")
        for upgrade in (_from_version_1, _from_version_2, _from_version_3, _from_version_4)[int(version) - 1 :]:
            arrays = upgrade(arrays)
        return cls(arrays)


def _from_version_1(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    worlds = np.size(arrays.get("time", ()))
    shapes = dict.fromkeys(_ADDED_TOTALS, (worlds,)) | dict.fromkeys(_ADDED_FIELDS, (worlds, 0))
    added: dict[str, tuple[tuple[int, ...], type]] = {
        name: (shape, element_type(State, name)) for name, shape in shapes.items()
    }
    materials = np.shape(arrays.get("materials", ()))  # all Neo-Hookean, with no damage, which is all zeros
    added |= {name: (materials, element_type(Model, name)) for name in ("laws", "damage_laws")}
    added["kind_of_material"] = ((2, *materials), int)
    return arrays | {name: wp.zeros(*layout, device="cpu").numpy() for name, layout in added.items()}


def _from_version_2(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Its arm had position servos only, whose set points were MuJoCo's controls."""
    if np.ndim(ctrl := arrays.get("ctrl", np.zeros(()))) != 2:
        return arrays
    added = {name: np.zeros_like(ctrl) for name in ("feeds", "effort_caps", "setpoint_speeds")}
    added |= {"setpoints": ctrl, "modes": np.zeros(ctrl.shape, np.int32), "holding": np.ones(len(ctrl), np.int32)}
    return (
        arrays
        | added
        | {"external_impulse": np.zeros((len(ctrl), 13)), "grip_anchors": np.zeros((len(ctrl), 7), np.float32)}
    )


def _from_version_3(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Its elastic food was never crushed."""
    if np.size(arrays.get("dissipated", ())) or "radius" not in arrays:
        return arrays
    return arrays | {"dissipated": np.zeros_like(arrays["radius"])}


def _from_version_4(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 4 called F − I the strain."""
    renamed = {"strain": "displacement_gradient"}
    return {renamed.get(name, name): array for name, array in arrays.items()}


def take_snapshot(changing: dict[str, wp.array], fixed: dict[str, np.ndarray]) -> Snapshot:
    return Snapshot({name: array.numpy().copy() for name, array in changing.items()} | fixed)


def restore_snapshot(snapshot: Snapshot, changing: dict[str, wp.array], fixed: dict[str, np.ndarray]) -> None:
    """Changes nothing unless the snapshot fits, and agrees with all that is `fixed`."""
    if not isinstance(snapshot, Snapshot):
        raise InputError("restore takes a Snapshot; read a file with Snapshot.load")
    # Where a snapshot has none of these contacts' memories, the contacts start afresh.
    saved = {name: np.zeros_like(changing[name].numpy()) for name in _MEMORIES} | snapshot.arrays
    misfits = sorted(saved.keys() ^ (changing.keys() | fixed.keys()))
    misfits = misfits or [name for name, value in fixed.items() if not _same(saved[name], value)]
    misfits = misfits or [name for name, array in changing.items() if not _alike(saved[name], array.numpy())]
    if misfits:
        raise InputError(
            f"the snapshot is of another scene: its {misfits[0]} differs. "
            "Bodies, kinds of material, cell size, tools and the number of worlds must be the same"
        )
    for name, array in changing.items():
        if array.size:
            array.assign(saved[name])


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and first.dtype == second.dtype


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return _alike(first, second) and np.allclose(first, second, rtol=0, atol=1e-7)
