"""Shapes and meshes, as distance fields and as particles."""
