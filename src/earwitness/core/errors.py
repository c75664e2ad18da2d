"""Failures that a user can cure. The command shows their message and no traceback."""


class EarwitnessError(Exception):
    """The base of every error that earwitness raises on purpose."""


class InputError(EarwitnessError):
    """Bad input or usage. The message names the file, the place and the cure."""


class ProviderError(EarwitnessError):
    """A model or a service could not be loaded or reached, or its answer was of no use."""


class StoreError(EarwitnessError):
    """The database or the bucket cannot be reached, or has no room. It is no fault of the input."""
