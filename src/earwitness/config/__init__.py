"""`earwitness.yaml`, and the user's own code that it names."""
