"""A material's `damage` block."""

from dataclasses import dataclass
from typing import Annotated

from stc_mpm_sim.core.constraints import Fraction, OneOf, within
from stc_mpm_sim.core.errors import InputError

MODELS = ("none", "strain", "phase_field")
SOLVERS = ("multigrid", "two_level", "jacobi")
POLICIES = ("erode", "retain")

Reach = Annotated[float, within(0, 10)]
Strength = Annotated[float, within(1, 1e13)]
Multiple = Annotated[float, within(1, 1e6)]


@dataclass
class DamageConfig:
    """The fracture energy is the material's toughness. Where two defaults are given, the strain model's is first."""

    model: Annotated[str, OneOf(MODELS)] | None = None  # none, if the block is empty
    length: Annotated[float, within(1e-9, 1)] | None = None  # ℓ in m; one cell, or two
    residual_stiffness: Fraction | None = None  # 0.05, or 0.0001
    failure_threshold: Annotated[float, within(0.01, 1)] | None = None  # 0.75, or 0.9

    # The strain model's. Its defaults are the STC-MPM paper's, with lengths as in the task `scalpel`, in cells.
    critical_strain: Annotated[float, within(1e-6, 100)] | None = None  # Green–Lagrange; strength / youngs_modulus
    rate_limit: Annotated[float, within(1e-6, 1e12)] = 10.0  # of damage, per second
    zone_radius: Reach | None = None  # m from a blade's edge within which damage may start; 1.5 cells
    zone_depth: Reach | None = None  # m from the blade's surface, beyond its contact margin; 1.25 cells
    policy: Annotated[str, OneOf(POLICIES)] = "erode"  # for failed material
    erosion_delay: Annotated[float, within(0, 1e5)] | None = None  # s; 0.0005

    # The phase field's. It starts at the material's strength.
    compressive_strength: Strength | None = None  # Pa; by Amor's split alone, it is about the tensile strength
    solver: Annotated[str, OneOf(SOLVERS)] = "multigrid"  # what preconditions conjugate gradients
    patch: Multiple | None = 5.0  # its half-width beyond the tool, in lengths ℓ; null solves the whole body
    viscosity: Annotated[float, within(0, 1e9)] = 0.0  # η in Pa·s

    @property
    def retains(self) -> bool:
        return self.model == "strain" and self.policy == "retain"

    def check(self, key: str) -> None:
        if self.model is None:
            if self != DamageConfig():
                raise InputError(f"{key} has settings but no model; set {key}.model to strain or phase_field")
            self.model = "none"
        if self.policy == "retain" and self.erosion_delay is not None:
            raise InputError(
                f"{key} chooses both policies: failed material is either retained, or eroded after erosion_delay. "
                "Set erosion_delay to null, or policy to erode"
            )
