"""Detector, tracking, part-based classifier, naming and inference back ends."""
