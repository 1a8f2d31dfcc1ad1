"""Phase-field fracture, solved on voxels in the undeformed body."""
