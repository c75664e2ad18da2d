"""One file for each thing that a user does. The command and the Python API call these."""
