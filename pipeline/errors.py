"""The error that users are meant to read."""


class MothwatchError(Exception):
    """A problem that the user can mend. Its message names the file or setting, and the cause."""
