"""The groups into which a robot's geoms are sorted."""

VISUAL_GROUP = 2  # drawn, and never colliding
COLLISION_GROUP = 3
HIDDEN_GROUP = 4  # neither drawn nor colliding
DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's, with which a geom takes its material's colour
