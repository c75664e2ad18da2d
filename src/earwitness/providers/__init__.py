"""Speech recognisers: local Whisper, and any OpenAI-compatible endpoint."""
