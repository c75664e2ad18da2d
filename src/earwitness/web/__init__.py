"""The dashboard, the labelling room and the JSON API."""
