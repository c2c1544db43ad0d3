"""The error that users are meant to read."""

import struct

# Pillow has no error of its own for a damaged file, least of all for its EXIF.
PILLOW_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    struct.error,
)


class MothwatchError(Exception):
    """A problem that the user can mend. Its message names the file or setting, and the cause."""
