about: Speaks slowly, takes time to answer, and murmurs along while listening.
speed: 0.75
pause_ms: 2000
backchannels: true
patience: 3
