"""The real-time side of a call: frames out, audio in, and when each was heard."""
