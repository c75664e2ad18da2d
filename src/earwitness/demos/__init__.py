"""Demos run the real pipeline on small synthetic calls that ship in the package."""
