"""Estimates, each with its n and its 95% interval. The independent unit is the call."""
