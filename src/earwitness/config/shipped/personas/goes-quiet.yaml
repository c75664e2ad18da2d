about: Distracted. Leaves one long silence before answering.
long_silence_ms: 7000
