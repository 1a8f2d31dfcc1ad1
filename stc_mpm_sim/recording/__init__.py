"""What a run writes, and reading it back."""
