"""Why Stoker cannot start. Each message is for the user, and says what to do."""


class CannotStart(Exception):
    pass


class BadSettings(CannotStart):
    pass


class StateInUse(CannotStart):
    """Another process holds the state directory."""
