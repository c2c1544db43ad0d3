"""Mothwatch: from camera-station frames to moth counts and population trends."""
