"""Robots' files: MJCF and URDF into a MuJoCo spec, and a compiled model back into URDF."""
