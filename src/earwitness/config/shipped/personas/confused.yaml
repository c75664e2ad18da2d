about: Unsure of what is being asked, and needs to hear it again.
asks_to_repeat: 1
mid_pause_ms: 900
patience: 3
