"""The models of cutting and damage. They read the grid, and the solver in `mpm` calls them."""
