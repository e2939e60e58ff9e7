"""The failure that a user can mend."""

from hcdmg.presets import ControlError


class UserError(ValueError):
    """Bad input or a missing piece. The message is one line: the cause and, if known, the cure."""


def cause_of(error: Exception) -> str:
    """One line, also for an error that nobody foresaw."""
    if isinstance(error, UserError | ControlError | OSError):
        return str(error)
    return f"internal error, please report it: {type(error).__name__}: {error}"
