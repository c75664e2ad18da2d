"""Transcripts as teams' own scripts and spreadsheets save them, put into our own JSON."""
