"""Abundance, season indices and trends."""
