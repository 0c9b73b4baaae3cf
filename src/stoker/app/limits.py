"""The limits that an operator has set."""

from stoker.app.settings import Settings
from stoker.model.limits import Limits


def limits_of(settings: Settings) -> Limits:
    """The engine takes them through its Runtime, and templates through `hot.limits.in_force`."""
    return Limits(**settings.limits)
