"""The cohesive edge, which resists with the toughness of the material that it parts, and the flanks behind it."""
