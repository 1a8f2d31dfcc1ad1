"""Tasks as batched simulations and as gymnasium environments."""
