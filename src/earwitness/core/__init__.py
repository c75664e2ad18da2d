"""The nouns, the timeline algebra, digests and protocols.

Import from the modules themselves. This file stays empty so that `timing` and `--help`
do not pay for pydantic.
"""
