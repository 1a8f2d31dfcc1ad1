"""The records that make up the energy balance: what the sources give should equal what the sinks take."""

SOURCES = ("tool_work", "gravity_work", "initial_energy")
# The nominal fracture energy is a scale to compare these with, and no part of the balance.
SINKS = ("stored_energy", "kinetic_energy", "constitutive_loss", "removed_energy", "contact_loss")
