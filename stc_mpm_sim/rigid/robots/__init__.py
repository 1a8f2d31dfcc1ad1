"""A robot on the host: its chain, servos, gripper and shapes, from any MJCF or URDF."""
