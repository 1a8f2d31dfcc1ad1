"""A material's `damage` block."""

from dataclasses import dataclass

from stc_mpm_sim.core.errors import InputError, require_choice, require_within

MODELS = ("none", "strain", "phase_field")
SOLVERS = ("multigrid", "two_level", "jacobi")
POLICIES = ("erode", "retain")


@dataclass
class DamageConfig:
    """The fracture energy is the material's toughness. Where two defaults are given, the strain model's is first."""

    model: str | None = None  # none, if the block is empty
    length: float | None = None  # ℓ in m; one cell, or two
    residual_stiffness: float | None = None  # 0.05, or 0.0001
    failure_threshold: float | None = None  # 0.75, or 0.9

    # The strain model's. Its defaults are the STC-MPM paper's, with lengths as in the task `scalpel`, in cells.
    critical_strain: float | None = None  # Green–Lagrange; strength / youngs_modulus
    rate_limit: float = 10.0  # of damage, per second
    zone_radius: float | None = None  # m from a blade's edge within which damage may start; 1.5 cells
    zone_depth: float | None = None  # m from the blade's surface, beyond its contact margin; 1.25 cells
    policy: str = "erode"  # for failed material
    erosion_delay: float | None = None  # s; 0.0005

    # The phase field's. It starts at the material's strength.
    compressive_strength: float | None = None  # Pa; by Amor's split alone, it is about the tensile strength
    solver: str = "multigrid"  # what preconditions conjugate gradients
    patch: float | None = 5.0  # its half-width beyond the tool, in lengths ℓ; null solves the whole body
    viscosity: float = 0.0  # η in Pa·s

    @property
    def retains(self) -> bool:
        return self.model == "strain" and self.policy == "retain"

    def check(self, key: str) -> None:
        if self.model is None:
            if self != DamageConfig():
                raise InputError(f"{key} has settings but no model; set {key}.model to strain or phase_field")
            self.model = "none"
        require_choice(f"{key}.model", self.model, MODELS)
        require_choice(f"{key}.policy", self.policy, POLICIES)
        require_choice(f"{key}.solver", self.solver, SOLVERS)
        if self.policy == "retain" and self.erosion_delay is not None:
            raise InputError(
                f"{key} chooses both policies: failed material is either retained, or eroded after erosion_delay. "
                "Set erosion_delay to null, or policy to erode"
            )
        limits = {
            "length": (1e-9, 1),
            "residual_stiffness": (0, 1),
            "failure_threshold": (0.01, 1),
            "critical_strain": (1e-6, 100),
            "rate_limit": (1e-6, 1e12),
            "zone_radius": (0, 10),
            "zone_depth": (0, 10),
            "erosion_delay": (0, 1e5),
            "compressive_strength": (1, 1e13),
            "patch": (1, 1e6),
            "viscosity": (0, 1e9),
        }
        for name, (low, high) in limits.items():
            if (value := getattr(self, name)) is not None:
                require_within(f"{key}.{name}", value, low, high)
