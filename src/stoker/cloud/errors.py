"""Every way in which a cloud call can go wrong, classified once."""


class CloudError(Exception):
    """The message is the cloud's own. `kind` is its name for the error, where it gives one.

    `retry_after` is the least number of seconds to let pass before asking again.
    """

    def __init__(
        self,
        message: str,
        status: int | None = None,
        kind: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.kind, self.retry_after = status, kind, retry_after


class Refused(CloudError):
    """The cloud did nothing, and asking again would not help."""


class Absent(Refused):
    """The service itself says that there is no such thing."""


class Conflict(Refused):
    """A 409: in use, a duplicate, or over a quota."""


class Busy(CloudError):
    """The cloud did nothing, but may once another change has finished."""


class Unavailable(CloudError):
    """There was no usable answer. A write may or may not have happened."""


class NoSuchName(Refused):
    """A name stands for no object, or for several."""
