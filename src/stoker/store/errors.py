"""How the store can fail. No message holds a stored value, or a database's password."""


class StoreUnavailable(Exception):
    """The database cannot be reached, or cannot be written."""


class Deposed(Exception):
    """Another node has taken over the stack, so this one must write nothing more for it."""
