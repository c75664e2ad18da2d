"""Templates and charts, and the wording of numbers that the terminal shares with them."""
