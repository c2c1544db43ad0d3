"""Training and evaluation of detectors and classifiers."""
