"""Decoding recordings and finding the speech in them. Nothing here knows any words."""
