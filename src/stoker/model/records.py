"""What Stoker remembers about stacks. Times are seconds since the epoch."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

Json = dict[str, Any]


def new_id() -> str:
    return str(uuid.uuid4())


class Action(StrEnum):
    INIT = "INIT"
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    ROLLBACK = "ROLLBACK"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    CHECK = "CHECK"
    SNAPSHOT = "SNAPSHOT"
    RESTORE = "RESTORE"
    ADOPT = "ADOPT"
    SIGNAL = "SIGNAL"  # in events only


class Status(StrEnum):
    IN_PROGRESS = "IN_PROGRESS"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"


class Role(StrEnum):
    PENDING = "pending"  # its create has not finished
    CURRENT = "current"  # at most one for each resource and part
    RETIRED = "retired"  # waiting to be deleted; a rollback may bring it back


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    """Where a resource stood before a move."""

    stack_id: str
    stack_name: str
    resource: str
    path: str  # from the root
    within: tuple[str, ...] = ()  # the types of the nested stacks on that path
    left_at: float  # when the revision that moved it on was made


@dataclass(frozen=True, kw_only=True)
class Revision:
    """One immutable statement of what a stack should be."""

    id: str = field(default_factory=new_id)
    stack_id: str
    template: str | Json
    template_name: str = ""  # if set, paths in the template are relative to it
    environment: Json = field(default_factory=dict, repr=False)  # parameter values included
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    facade: Json = field(default_factory=dict, repr=False)  # what resource_facade gives
    # By resource name: the objects to take over (adopt), or the snapshots to restore from.
    origins: Json = field(default_factory=dict, repr=False)
    # Resources that keep their objects under another name: old path to new, parted by "/".
    moves: dict[str, str] = field(default_factory=dict)
    new_homes: dict[str, str] = field(default_factory=dict)  # by path: nested stacks moved into
    # Of a nested stack: the secrets that its parent put in it. None if that was not recorded.
    hidden: frozenset[str] | None = field(default=None, repr=False)
    restores: str | None = None  # the revision that it goes back to
    author: str = ""
    created_at: float = 0


@dataclass(frozen=True, kw_only=True)
class Operation:
    """What a stack is doing, or did last."""

    id: str = field(default_factory=new_id)
    action: Action
    cause: str  # shared by all that one request sets off in a tree
    deadline: float
    direct: bool = True  # no parent drives it, so after a restart it is resumed by itself
    open: bool = True  # work remains, which can outlast a FAILED status
    roll_back: bool = False  # if it fails
    cancelled: bool = False
    undoes: str | None = None  # the cause that this rolls back
    converge: bool = False  # also revert what was changed by hand
    repair: bool = False  # it mends the present revision, and is no update by a user
    abandon: bool = False  # a delete that leaves the cloud alone
    only: tuple[str, ...] | None = None  # the resources to visit, if not all
    adds: bool = False  # those are all that a complete stack lacks, so it reads no others
    snapshot_id: str | None = None  # that it takes, or restores


@dataclass(frozen=True, kw_only=True)
class Stack:
    id: str
    name: str
    project_id: str
    cloud: str  # a stack is never reconciled against another cloud
    root_id: str
    parent_id: str | None = None
    parent_resource: str | None = None
    depth: int = 0
    revision_id: str
    good_revision_id: str | None = None  # the last one that was reached
    operation: Operation
    status: Status = Status.IN_PROGRESS
    reason: str = ""
    generation: int = 0  # raised by each request, so that an overtaken loop's write is dropped
    description: str = ""
    tags: tuple[str, ...] = ()
    timeout_minutes: int | float | None = None
    disable_rollback: bool = True
    owner: str = ""
    credential: Json = field(default_factory=dict, repr=False)  # on the root, for its whole tree
    created_at: float
    updated_at: float | None = None
    deleted_at: float | None = None

    @property
    def action(self) -> Action:
        return self.operation.action

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def arn(self) -> str:
        return f"arn:openstack:heat::{self.project_id}:stacks/{self.name}/{self.id}"


@dataclass(frozen=True, kw_only=True)
class Resource:
    """A name in a stack. The things that it stands for are objects."""

    stack_id: str
    name: str
    type: str  # as the template wrote it
    action: Action = Action.INIT
    status: Status = Status.COMPLETE
    reason: str = ""
    requires: tuple[str, ...] = ()
    metadata: Json = field(default_factory=dict, repr=False)
    hook: str | None = None  # the hook that it is paused at
    hooks_cleared: tuple[str, ...] = ()  # "CAUSE/HOOK", so that none pauses one request twice
    overrides: Json = field(default_factory=dict)  # properties that a sibling keeps up to date
    former: tuple[Address, ...] = ()  # oldest first
    created_at: float
    updated_at: float | None = None

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"


@dataclass(frozen=True, kw_only=True)
class Object:
    """One physical thing. Deleting it needs this record alone."""

    id: str = field(default_factory=new_id)
    stack_id: str
    resource: str
    owner_id: str | None = None  # a part belongs to one object, as a server's own port does
    part: str = ""
    type: str  # the name of the implementation, whatever the template called it
    role: Role = Role.PENDING
    name: str  # generated, for use where the template gives none
    physical_id: str | None = None
    cause: str = ""  # the request that made it
    restored_by: str = ""  # the last request that took it back to a snapshot
    revision_id: str | None = None  # of a nested stack: its parent's that was last applied to it
    properties: Json = field(default_factory=dict, repr=False)  # as last applied in full
    attempts: tuple[Json, ...] = field(default=(), repr=False)  # those of half-applied updates
    dirty: frozenset[str] = frozenset()  # the properties that those updates were changing
    # The hidden parameters' values in all of those, which stay secret after they have changed.
    hidden: frozenset[str] = field(default=frozenset(), repr=False)
    names: dict[str, str] = field(default_factory=dict)  # "KIND/NAME" to the id that it meant
    seen: Json = field(default_factory=dict, repr=False)  # the latest observation
    data: Json = field(default_factory=dict, repr=False)  # private to its type
    update_policy: Json = field(default_factory=dict)
    deletion_policy: str = "Delete"
    depends_on: tuple[str, ...] = ()  # objects that must outlive it
    released: frozenset[str] = frozenset()  # holdings that it was asked to give to a successor
    vacated: frozenset[str] = frozenset()  # those of them that it is seen to have let go
    external: bool = False  # never written
    doubted: bool = False  # a create was sent whose outcome is not known
    gone: bool = False  # known to be absent
    failed: bool = False  # its last step failed
    condemned: bool = False  # must be replaced, and is never brought back
    restless: bool = False  # a signal gave it work, such as a new size
    waits_for: str = ""  # completes "waiting for ...", while a step of it waits
    waiting_since: float | None = None
    secret: str = field(default="", repr=False)  # signs its guests' credentials
    former: tuple[Address, ...] = ()  # its guests and alarms may still call it by these
    created_at: float = 0

    @property
    def marker(self) -> str:
        """Travels inside the create call, so that the object can be found if the reply is lost."""
        return f"stoker:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    id: str = field(default_factory=new_id)
    stack_id: str
    root_id: str
    resource: str | None = None  # none for the stack's own events
    type: str = "OS::Heat::Stack"
    physical_id: str | None = None
    action: Action
    status: Status
    reason: str
    revision_id: str | None = None  # of a stack's own event: the revision that it is about
    time: float


def stack_event(stack: Stack, time: float) -> Event:
    """The event that announces a stack's present status."""
    return Event(
        stack_id=stack.id,
        root_id=stack.root_id,
        physical_id=stack.id,
        action=stack.action,
        status=stack.status,
        reason=stack.reason,
        revision_id=stack.revision_id,
        time=time,
    )


class SignalKind(StrEnum):
    DATA = "data"  # from a guest or an alarm, for the resource's type to read
    CLEAR_HOOK = "clear_hook"  # body: {"hook"}
    MARK = "mark"  # body: {"unhealthy", "reason"}
    CANCEL = "cancel"  # body: {"operation", "roll_back"}
    SCALE = "scale"  # body: {"size", "remove"}
    HEAL = "heal"  # for a group, to replace its dead members
    STRAY = "stray"  # body: {"object"}, which a deposed node made too late to record
    RECHECK = "recheck"  # a record that the object waits on was changed from outside


@dataclass(frozen=True, kw_only=True)
class Signal:
    """A message for a root's loop. It is stored before it is acknowledged."""

    id: str = field(default_factory=new_id)
    kind: SignalKind = SignalKind.DATA
    root_id: str
    stack_id: str
    resource: str | None = None
    object_id: str | None = None  # the attempt that it is bound to
    ticket: str = ""  # which of that object's requests it answers
    request_id: str | None = None  # the sender's, which tells a repeat
    body: Any = field(default=None, repr=False)
    outcome: str | None = None  # none until the loop has dealt with it
    received_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """A software config: what a guest is to run."""

    id: str = field(default_factory=new_id)
    project_id: str
    name: str | None = None
    group: str | None = None
    config: Any = field(default=None, repr=False)
    inputs: list[Json] = field(default_factory=list, repr=False)
    outputs: list[Json] = field(default_factory=list)
    options: Json | None = field(default=None, repr=False)
    created_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Deployment:
    """A config on offer to one server, and the server's answer."""

    id: str = field(default_factory=new_id)
    project_id: str
    server_id: str
    config_id: str
    object_id: str | None = None  # none if it was made through the API
    action: str = "INIT"
    status: str = "COMPLETE"
    reason: str = ""
    input_values: Json = field(default_factory=dict, repr=False)
    output_values: Json | None = field(default=None, repr=False)
    fetched_at: float | None = None  # when the guest first polled this config
    created_at: float
    updated_at: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    id: str = field(default_factory=new_id)
    stack_id: str
    name: str | None = None
    revision_id: str
    status: Status = Status.IN_PROGRESS
    reason: str = ""
    made: Json = field(default_factory=dict)  # by object id: its type, and the data of its snapshot
    data: Json = field(default_factory=dict, repr=False)  # the stack, in its exported form
    created_at: float
