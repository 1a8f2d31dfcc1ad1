"""The kinds of sensor that a task file can name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.scene.config import SceneConfig
from stc_mpm_sim.scene.sensors import Sensor, SensorConfig
from stc_mpm_sim.sensors.force_torque import ForceTorqueConfig


@dataclass
class AnySensorConfig(SensorConfig):
    """A sensor names one kind. A new kind is registered by a field here."""

    force_torque: ForceTorqueConfig | None = None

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
