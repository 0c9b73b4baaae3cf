"""What a resource type's verbs may ask of the engine.

A verb is a generator. It makes its cloud calls directly, and yields a step wherever it must wait
or have something stored. After a crash or a passing cloud error it is started again from the top
with a fresh observation, so it looks before it acts, and repeating it is harmless.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stoker.model.records import Config, Deployment, Json


class Failure(Exception):
    """A verb cannot succeed. The message reaches the user, after `kind` and the resource's path."""

    def __init__(self, message: str, kind: str = "Error", path: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message, self.kind, self.path = message, kind, tuple(path)

    def within(self, resource: str) -> "Failure":
        return Failure(self.message, self.kind, (resource, *self.path))

    def __str__(self) -> str:
        path = ".".join(f"resources.{name}" for name in self.path)
        return ": ".join(part for part in (self.kind, path, self.message) if part)


@dataclass(frozen=True)
class Wait:
    """Observe the object until `until` gives something true, which the yield returns.

    Waiting objects share their observations, and `Context.seen` follows them. `until` may read the
    cloud, and may raise Failure. If the object vanishes, a delete is done and other verbs fail.
    """

    what: str  # completes "waiting for ..."
    until: Callable[[Json], Any]


@dataclass(frozen=True)
class Ask:
    """Run a repeatable cloud call, with retries, and return its result.

    A type with no service of its own runs on the loop's thread, and reaches the cloud only so.
    """

    call: Callable[[], Any]


@dataclass(frozen=True)
class Pause:
    what: str
    until: float  # a time; keep it with Remember if a restart must not start it anew


@dataclass(frozen=True)
class Listen:
    """Wait for signals until `until` gives something true, which the yield returns.

    It is asked again after each signal to the object `on` (by default this one). At `deadline` the
    yield returns None. `overdue` adds to the report if the whole operation runs out of time first.
    """

    what: str
    until: Callable[[], Any]
    on: str | None = None
    deadline: float | None = None
    overdue: Callable[[], str] | None = None
    # Given the reason, the effects to commit if the wait is given up: on a timeout or a cancel.
    abandoned: Callable[[str], Sequence["Effect"]] | None = None


@dataclass(frozen=True)
class Remember:
    """Merge `data` into an object's private data. It is on disk before the next cloud write."""

    data: Json
    on: str | None = None  # another object of the stack
    rouse: bool = False  # then have that object's `tend` verb run


@dataclass(frozen=True)
class Keep:
    """Store a config or a deployment."""

    record: Config | Deployment


@dataclass(frozen=True)
class Discard:
    record: Config | Deployment


@dataclass(frozen=True)
class Note:
    """Tell the user something, in an event of the resource."""

    text: str


@dataclass(frozen=True)
class Made:
    """What a stack's snapshot has begun to make, so that it is deleted even if it is cut short."""

    data: Json  # as the snapshot verb will return it


@dataclass(frozen=True)
class Reapply:
    """Resolve a sibling resource's properties again, with `overrides` on top, and apply them."""

    resource: str
    overrides: Json


@dataclass(frozen=True)
class Child:
    """What a nested stack should be."""

    template: str | Json
    template_name: str | None = None  # none if it was generated, and lives where its parent does
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    used_type: str | None = None  # the registry entry that led here, which the child must not reuse
    timeout_minutes: float | None = None


@dataclass(frozen=True)
class Nest:
    """Bring the object's nested stack to `child`, visiting all its resources or `only` some.

    The yield returns True once it is there, or False as soon as a signal rouses the object.
    """

    child: Child
    only: Sequence[str] | None = None
    adds: bool = False  # the stack is complete but for those, so its others need not be read


@dataclass(frozen=True)
class Inspect:
    """Observe all that is in the nested stack, so that `Member.missing` is up to date."""


@dataclass(frozen=True)
class Foresee:
    """Returns the names of the nested stack's resources that `child` would change."""

    child: Child


Effect = Remember | Keep | Discard | Note | Made
Step = Wait | Ask | Pause | Listen | Nest | Inspect | Foresee | Reapply | Effect
Steps = Generator[Step, Any, Any]


@dataclass(frozen=True)
class Receipt:
    """What became of a signal. The outcome goes into an event, so it holds no secret."""

    outcome: str
    effects: Sequence[Effect] = ()


def nothing() -> Steps:
    """The verb with nothing to do."""
    yield from ()
