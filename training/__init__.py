"""Trains the speech detector's weights. See docs/detector.md."""
