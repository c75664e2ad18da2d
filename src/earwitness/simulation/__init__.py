"""Simulated callers: what they say, how they sound, and the agent that they practise on."""
