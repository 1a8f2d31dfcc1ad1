"""Read the force on a wrench topic of a ROS bag. It needs no ROS."""

from pathlib import Path
from typing import Any

import numpy as np

from stc_mpm_sim.core.errors import InputError

STAMPED, PLAIN = "geometry_msgs/msg/WrenchStamped", "geometry_msgs/msg/Wrench"


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix in (".mcap", ".db3", ".bag")


def read_wrenches(path: Path, topic: str | None) -> tuple[str, np.ndarray, np.ndarray]:
    """The topic, which may be left out if the bag has only one; (n,) times in s; and (n, 3) forces.

    The times are the headers' stamps. Where a driver leaves those at zero, they are the times of recording.
    """
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    try:
        # Bags from before ROS 2 Iron do not define their types.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as bag:
            wrenches = [own for own in bag.connections if own.msgtype in (STAMPED, PLAIN) and own.msgcount]
            topic = _chosen_topic(path, sorted({own.topic for own in wrenches}), topic)
            stamps, forces = [], []
            for connection, recorded, data in bag.messages([own for own in wrenches if own.topic == topic]):
                message: Any = bag.deserialize(data, connection.msgtype)
                stamped = connection.msgtype == STAMPED
                force = message.wrench.force if stamped else message.force
                stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec if stamped else 0
                stamps.append((stamp, recorded))
                forces.append((force.x, force.y, force.z))
    except InputError:
        raise
    except Exception as error:  # each of the storage formats raises its own kinds
        raise InputError(f"cannot read {path} as a ROS bag ({error}); give the folder that was recorded") from error
    sent, received = np.array(stamps).T
    nanoseconds = sent if sent.any() else received
    return topic, (nanoseconds - nanoseconds[0]) / 1e9, np.array(forces)


def _chosen_topic(path: Path, topics: list[str], given: str | None) -> str:
    if not topics:
        raise InputError(f"{path} has no messages of the type {STAMPED} or {PLAIN}")
    chosen = [topic for topic in topics if given is None or topic.lstrip("/") == given.lstrip("/")]
    if len(chosen) != 1:
        raise InputError(f"{path}: name the wrench with --topic; it has {', '.join(topics)}")
    return chosen[0]
