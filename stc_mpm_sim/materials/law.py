"""What a constitutive law's file defines: a class with its keys and traits, and Warp functions for one particle.

docs/extending.md has an example.
"""

import math
from dataclasses import Field, dataclass, fields
from typing import Annotated, Any, ClassVar, NamedTuple

import warp as wp

from stc_mpm_sim.core.constraints import within

YieldStress = Annotated[float, within(0, math.inf, "Pa")]  # in uniaxial tension, which is √3 times that in shear
MOST_YIELD_SHEAR = wp.constant(1e30)  # Pa


@wp.struct
class Point:
    """A particle in one substep. What a law does not read is compiled away."""

    shear: float  # modulus, in Pa
    bulk: float
    displacement_gradient: wp.mat33  # the trial elastic F − I, in the world's axes
    velocity_gradient: wp.mat33  # 1/s
    start_rotation: wp.quat  # from its body's frame to the world's, at the time when F was I
    substep: float  # s
    substeps: int  # since the reset; it wraps


@wp.struct
class Response:
    displacement_gradient: wp.mat33  # the elastic F − I, after any flow
    stress: wp.mat33  # Kirchhoff's, in Pa, before any damage
    dissipated: float  # J/m³ in this substep
    slip: float  # the plastic shear strain in this substep
    dilation: float  # ln J, with any gap between grains; read only if it slipped
    changed: bool  # if not, only `stress` is read, and the law's state stays as it was


@wp.struct
class Nothing:
    """The parameters or the state of a law that has none. It is never stored."""

    unused: float


@wp.func(inline=True)
def elastic_response(point: Point, stress: wp.mat33) -> Response:
    return Response(point.displacement_gradient, stress, 0.0, 0.0, 0.0, False)


class Shortcut(NamedTuple):
    """A shorter `respond_vectorised`, for substeps in which nothing flows and only the state's first floats change."""

    applies: wp.Function  # (Point, parameters) → whether this is such a substep, for every point of a material
    respond: wp.Function
    changed_floats: int = 0


@dataclass(frozen=True)
class LawFunctions:
    """A law on the device. `parameters` and `state` are Warp structs of floats, vectors and matrices."""

    respond: wp.Function  # (Point, parameters, state) → (Response, the next state), once per substep
    energy: wp.Function  # (Point, parameters, state) → J/m³: (of distortion and expansion, of volumetric compression)
    parameters: Any = Nothing  # of a material in one world
    state: Any = Nothing  # of a particle; all zeros at a reset

    # Each is optional, and has no branches, so that a CPU can do several particles at once.
    respond_vectorised: wp.Function | None = None  # as `respond`, and then whether that holds for this point
    plain_stress: wp.Function | None = None  # (F − I, shear, bulk) → stress, if that is all that the law does

    starts_stressed: bool = False  # `energy` is not zero before it has been deformed
    keeps_strain: bool = False  # it never flows, so its response's F − I is the point's
    shortcuts: tuple[Shortcut, ...] = ()  # the first that applies is taken


class CommonValues(NamedTuple):
    """What every material has, whatever its law."""

    shear_modulus: float  # Pa
    bulk_modulus: float  # Pa
    poisson_ratio: float
    density: float  # kg/m³, with no mass scaling
    damage_model: str | None


class FlowCurve(NamedTuple):
    """The stress of steady simple shear at a rate γ̇ and a pressure p, which limits friction on tools and walls.

    τ = cohesion + consistency × γ̇^power + p × (friction + friction_rise × s/(s + √p)), where s = inertial_scale × γ̇.
    """

    cohesion: float = 0.0  # Pa
    consistency: float = 0.0  # Pa s^power
    power: float = 0.0
    friction: float = 0.0
    friction_rise: float = 0.0
    inertial_scale: float = 0.0  # s √Pa


@dataclass(kw_only=True)
class ConstitutiveLaw:
    """One material's law. The fields that a subclass adds are its keys in a task file's `material`."""

    name: ClassVar[str]  # the value of `law` that chooses it

    # Particles from inside it come to the surface without a cut, so they meet tools as a fluid's do.
    flows: ClassVar[bool] = False
    # A body of it is damped, and stays one piece. The first float of its state is the ln J by which its grains have
    # drawn apart, and pressure is shared by changing that.
    granular: ClassVar[bool] = False
    # Its volume is checked against how closely its particles are packed, and it wets tools if it cannot bear a cell.
    liquid: ClassVar[bool] = False

    common: CommonValues

    @classmethod
    def own_keys(cls) -> dict[str, Field]:
        return {key.name: key for key in fields(cls) if key.name != "common"}

    def functions(self) -> LawFunctions:
        """They may depend on keys that set the size of the state. Equal ones share their compiled kernels."""
        raise NotImplementedError

    def parameters(self, cell_head: float) -> tuple[Any, ...]:
        """In the order of the struct's fields. `cell_head` is gravity times the cell size, in m²/s²."""
        return ()

    def flow_curve(self) -> FlowCurve | None:
        """Of a material that yields by its own law, which is then never crushed; and else None."""
        return None

    def wave_modulus(self) -> float:
        """The greatest stiffness that a wave meets, in Pa. It sets the substep."""
        return self.common.bulk_modulus + 4 / 3 * self.common.shear_modulus

    def check(self, key: str) -> None:
        """Raises InputError for what each key's own range does not catch. `key` is the material's."""


def yield_shear(yield_stress: float) -> float:
    """The √J₂ at which von Mises' solid yields, in Pa. It is finite, so that no flow times it is zero."""
    return min(yield_stress / math.sqrt(3), MOST_YIELD_SHEAR)
