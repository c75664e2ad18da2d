"""Estimates, intervals and tests. The independent unit is the case or the call."""
