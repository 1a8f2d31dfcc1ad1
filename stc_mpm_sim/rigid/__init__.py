"""Prescribed and free tools, the arm, and their coupling to the material."""
