"""What `serve` does by itself. Each function takes tasks, and may be given them again."""
