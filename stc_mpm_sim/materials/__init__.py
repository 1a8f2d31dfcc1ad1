"""Constitutive laws and presets."""
