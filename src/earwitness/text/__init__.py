"""Words: splitting them, knowing their language, and lining them up with the audio."""
