about: Gives as little as possible, one detail at a time, and only when asked.
terse: true
