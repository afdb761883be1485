"""What the library raises. Each message is the one that the command would print."""


class Error(Exception):
    """A process, the container engine or a file could not be used."""


class InputError(Error, ValueError):
    """The scenario or an option is bad, and nothing was started."""
