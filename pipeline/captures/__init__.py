"""Timestamps, nights, stations, pictures and their quality."""
