"""The one exception that users are meant to see."""


class LedgerhoundError(Exception):
    """A problem that the user can act on. Its message is shown as it is, with no traceback."""
