"""One file for each kind of shape that a task file can name. geometry.kinds finds them all."""
