"""The kinds of sensor that a task file can name: every `SensorConfig` with a `kind` that a file here defines."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Any

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.sensors import Sensor, SensorConfig

for _file in pkgutil.iter_modules([str(Path(__file__).parent)]):
    importlib.import_module(f"{__package__}.{_file.name}")
_Kinds: Any = make_dataclass(
    "_Kinds", [(config.kind, config | None, None) for config in SensorConfig.__subclasses__() if config.kind]
)


@dataclass
class AnySensorConfig(_Kinds, SensorConfig):
    """Exactly one kind of sensor."""

    def _given(self) -> dict[str, SensorConfig]:
        return {own.name: kind for own in fields(self) if (kind := getattr(self, own.name)) is not None}

    def check(self, key: str, robots: Sequence[str]) -> None:
        if len(self._given()) != 1:
            kinds = ", ".join(f"{{{own.name}: {{}}}}" for own in fields(self))
            raise InputError(f"{key} must name one kind of sensor: {kinds}")
        for name, kind in self._given().items():
            kind.check(f"{key}.{name}", robots)

    def build(self, scene: Any) -> Sensor:
        (kind,) = self._given().values()
        return kind.build(scene)


@dataclass
class SensedSceneConfig(SceneConfig):
    """The `scene` block of a task file."""

    sensors: dict[str, AnySensorConfig] = field(default_factory=dict)
