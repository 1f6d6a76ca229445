"""The one error that a person is meant to read."""


class InputError(ValueError):
    """A setting or a file was refused. The message names the cause and stands alone."""
