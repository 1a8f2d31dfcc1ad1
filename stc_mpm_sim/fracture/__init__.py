"""The cohesive edge, blade faces, lasting cut faces and pieces."""
