"""Cuts that must stop inside the food, at a place that only its force gives away.

An aim is a `body`, a `tool` and a `depth` in m. With a `region`, which is a sphere or a box in the body, the edge is to
stop that far below where the region's top began. With none, the target plane is to be parted that deep, and since soft
food dents, the edge must go deeper.
"""

from stc_mpm_sim.core.arrays import Array, lengths, where_worlds
from stc_mpm_sim.core.errors import InputError, require_choice, require_positive, require_vector
from stc_mpm_sim.geometry.poses import pose_errors
from stc_mpm_sim.managers.context import Context
from stc_mpm_sim.terms.actions import find_cartesian_drive
from stc_mpm_sim.terms.cutting import Coverage, first_top, piece_count
from stc_mpm_sim.terms.landing import Landing
from stc_mpm_sim.terms.rewards import Potential

MOST_ASIDE, MOST_TILT = 0.005, 0.1  # m and rad, of a blade from the target plane and from upright


class Remaining:
    """(worlds,) m that the cut has yet to go. It is negative once it has gone too far."""

    def __init__(self, context: Context, *, body: str, tool: str, depth: float, region: str | None = None) -> None:
        require_vector("the depth of a cut", [depth], 1)
        require_positive("the depth of a cut", depth)
        self.context, self._body, self._tool, self._depth, self._region = context, body, tool, depth, region
        scene = context.scene
        if region is None:
            self._coverage, self._floor = Coverage(context, body=body), scene.floor_under(body)
            return
        require_choice("the region of a cut's aim", region, scene.config.bodies[body].regions)
        placed = [config.bodies[body].regions[region] for config in scene.world_configs]
        key, shapes = f"scene.bodies.{body}.regions.{region}", [one.shape for one in placed]
        if all(shape and shape.sphere for shape in shapes):
            self._key, self._share = f"{key}.shape.sphere", 1.0
            sizes = [shape and shape.sphere for shape in shapes]
        elif all(shape and shape.box for shape in shapes) and not any(any(one.orientation) for one in placed):
            self._key, self._share = f"{key}.shape.box.2", 0.5
            sizes = [shape and shape.box and shape.box[2] for shape in shapes]
        else:
            raise InputError(f"{key} must be a sphere or an upright box for a cut to aim at it")
        self._sizes: Array = context.arrays.take(sizes)
        self._middle = context.arrays.take([*placed[0].position, 1.0])

    def __call__(self) -> Array:
        return self.gap()

    def gap(self) -> Array:
        context, scene = self.context, self.context.scene
        if self._region is None:
            return self._depth - self._coverage() * (first_top(context, body=self._body) - self._floor)
        pose, middle = scene.tool_pose(self._tool), (scene.body_start_pose(self._body) @ self._middle)[:, :3]
        over_middle = ((pose[:, :3, 3] - middle) * pose[:, :3, 2]).sum(axis=1)
        size: Array = context.draws.get(self._key, self._sizes)
        return over_middle - self._share * size + self._depth


class Stopped(Remaining):
    """The cut ends within `tolerance` metres of its aim, with the blade upright in it and the body in one piece."""

    def __init__(
        self,
        context: Context,
        *,
        body: str,
        tool: str,
        depth: float,
        region: str | None = None,
        tolerance: float = 0.002,
    ) -> None:
        require_positive("the tolerance of Stopped", tolerance)
        super().__init__(context, body=body, tool=tool, depth=depth, region=region)
        self._tolerance = tolerance

    def __call__(self) -> Array:
        scene = self.context.scene
        miss = pose_errors(scene.body_start_pose(self._body), scene.tool_pose(self._tool))
        is_true = (lengths(miss[:, :2]) < MOST_ASIDE) & (lengths(miss[:, 3:]) < MOST_TILT)
        is_whole = (piece_count(self.context, body=self._body) == 1) & ~scene.untouched
        return (abs(self.gap()) <= self._tolerance) & is_true & is_whole


class Overshot(Stopped):
    """The cut has gone more than `tolerance` metres too far."""

    def __call__(self) -> Array:
        return self.gap() < -self._tolerance


class Withdrawn:
    """The tool has come back up by `lift` metres from the lowest that it has been, so its cut is over."""

    def __init__(self, context: Context, *, tool: str, lift: float = 0.0003) -> None:
        require_positive("the lift of Withdrawn", lift)
        self._context, self._tool, self._lift = context, tool, lift
        self._lowest = context.arrays.zeros(context.scene.worlds)

    def reset(self, chosen: Array) -> None:
        self._lowest = where_worlds(chosen, self._height(), self._lowest)

    def __call__(self) -> Array:
        height = self._height()
        self._lowest = self._context.xp.minimum(self._lowest, height)
        return height > self._lowest + self._lift

    def _height(self) -> Array:
        return self._context.scene.tool_pose(self._tool)[:, 2, 3]


class NearAim(Potential):
    """Minus the metres between the cut and its aim."""

    def __init__(self, context: Context, *, body: str, tool: str, depth: float, region: str | None = None) -> None:
        super().__init__(context)
        self._remaining = Remaining(context, body=body, tool=tool, depth=depth, region=region)

    def value(self) -> Array:
        return -abs(self._remaining())


class CutAndStop:
    """A script that presses straight down from where the blade starts. It is told how far is left, as no policy is."""

    def __init__(
        self,
        context: Context,
        *,
        body: str,
        tool: str,
        depth: float,
        region: str | None = None,
        speed: float = 0.06,
        robot: str | None = None,
    ) -> None:
        require_positive("script.params.speed", speed)
        self._context, self._stride = context, speed * context.period
        self._remaining = Remaining(context, body=body, tool=tool, depth=depth, region=region)
        self._drive, self._scale = find_cartesian_drive(context, "CutAndStop", robot)
        self._body, self._landing = body, Landing(context, body, robot)

    def __call__(self) -> dict[str, Array]:
        landing, goal = self._landing, self._context.scene.body_start_pose(self._body)
        landing.sense()
        height = landing.settled[:, 2, 3]
        goal[:, 2, 3] = height + (landing.pose[:, 2, 3] - self._remaining() - height).clip(-self._stride, self._stride)
        return {self._drive: (landing.move_to(goal) / self._scale).clip(-1, 1)}
