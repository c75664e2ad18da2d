about: Walking beside traffic, and in a hurry.
line: {noise: street, snr_db: 12}
