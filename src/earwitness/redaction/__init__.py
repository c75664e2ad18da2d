"""Personal details, found in a call and replaced by stand-ins of the same form.

`learning` reads the whole call first, so that a detail which is plain in one place is known in all.
`rewriting` then replaces what is known, with `stand_ins` that keep equal things equal.
"""
