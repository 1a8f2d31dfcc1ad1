"""The stress update of a particle: its law, its damage and crushing, and the corrections that flow needs."""
