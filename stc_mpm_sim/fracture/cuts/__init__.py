"""Cuts as lasting marks on the particles, and the pieces that they separate."""
