"""Contact between the material and rigid bodies: colliders, blades and grips."""
