"""Sensors, as parts of a scene."""
