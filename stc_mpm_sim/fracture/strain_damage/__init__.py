"""Damage that tensile strain drives in a process zone about a blade's edge."""
