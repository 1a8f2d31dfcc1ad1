"""The particles as a point cloud."""

import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from stc_mpm_ros.names import WORLD
from stc_mpm_ros.outbox import Outbox
from stc_mpm_sim.scene.scene import Scene
from stc_mpm_sim.viz.colors import piece_colors

FIELDS = ("x", "y", "z", "damage", "piece", "rgb")


def add_cloud(outbox: Outbox, steps: float, scene: Scene, most_points: int) -> None:
    """With `most_points`, it shows the same random sample of the particles each time."""
    count = scene.active.shape[1]
    sampled = np.random.default_rng(0).permutation(count) < (most_points or count)
    message = PointCloud2(
        header=Header(stamp=outbox.stamp, frame_id=WORLD),
        height=1,
        fields=[
            PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, name in enumerate(FIELDS)
        ],
        point_step=4 * len(FIELDS),
        is_dense=True,
    )

    def capture() -> tuple[np.ndarray, ...]:
        return scene.positions[0], scene.damage[0], scene.pieces[0]

    def fill(captured: tuple[np.ndarray, ...]) -> PointCloud2:
        shown = np.flatnonzero((captured[-1] >= 0) & sampled)  # a lost particle is in no piece
        positions, damage, pieces = (values.take(shown, axis=0) for values in captured)
        colors = piece_colors(np.arange(pieces.max(initial=0) + 1)) @ [1 << 16, 1 << 8, 1]  # PCL's packing
        points = np.empty((len(shown), len(FIELDS)), "<f4")
        points[:, :3], points[:, 3] = positions, damage
        points[:, 4], points.view("<u4")[:, 5] = pieces, colors.take(pieces)
        message.width, message.row_step = len(points), points.nbytes
        message.data = array.array("B", points.tobytes())  # `bytes` would be checked one element at a time
        return message

    outbox.every(steps, capture, answered=False).add(PointCloud2, "stc_mpm/particles", fill, depth=2)
