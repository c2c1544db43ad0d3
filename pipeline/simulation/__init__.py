"""Simulated scenes and nights with known truth."""
