"""The limits that an operator has set."""

from stoker.app.settings import Settings
from stoker.engine.runtime import Limits


def limits_of(settings: Settings) -> Limits:
    return Limits()
