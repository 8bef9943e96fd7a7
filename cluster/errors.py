"""Errors that a user can mend."""


class ClusterError(OSError):
    """The cluster cannot be reached, or cannot do what was asked. Commands print it without a traceback."""
