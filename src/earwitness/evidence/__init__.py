"""The evidence archive: its members, their hashes and its signature."""
