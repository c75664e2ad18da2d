"""Estimates, intervals and tests. The independent unit is the case or the call.

These modules `import scipy` alone. It loads the slow `scipy.special` when that is first used.
"""
