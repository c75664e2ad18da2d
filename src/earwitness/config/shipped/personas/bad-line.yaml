about: On a mobile with a weak signal.
line: {codec: g711, loss: 5%, jitter_ms: 60, snr_db: 25, level_db: -6}
