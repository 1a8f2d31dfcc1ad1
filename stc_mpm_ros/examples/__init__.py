"""Nodes that drive the simulator through its topics alone, as yours would."""
