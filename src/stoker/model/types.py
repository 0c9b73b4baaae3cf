"""The protocol of a resource type: a declared schema, some pure facts, and a few verbs.

Types never sleep, retry or touch the store. Methods that are given properties but no context are
pure, and must bear with UNKNOWN anywhere in them: a plan asks before the values exist.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from stoker.hot.problems import Problem
from stoker.hot.scope import select
from stoker.model.context import Cloud, Context, StackFacts
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object, Signal
from stoker.model.schema import Attribute, Schema
from stoker.model.steps import Child, Failure, Nest, Receipt, Steps, nothing

AS_SEEN: Final = "as seen"


@dataclass(frozen=True)
class Created:
    physical_id: str | None
    seen: Json = field(default_factory=dict, repr=False)
    data: Json = field(default_factory=dict, repr=False)  # such as a key that is shown only once


@dataclass(frozen=True)
class Part:
    """An object that another one needs for itself, and that lives no longer than its owner."""

    type: str
    properties: Json  # as a template would give them
    source: str  # the owner's property that counts as changed when the part is made anew


class ResourceType:
    """The docstring of a subclass is the description that users see."""

    name: str = ""
    service: str | None = None  # its type in the catalog; none if no cloud is behind it
    needs_service: str | None = None  # one that it only asks, having none of its own
    extension: str | None = None  # of Neutron, if it needs one
    properties: Schema = {}
    attributes: Mapping[str, Attribute] = {}
    update_policy: Schema = {}
    support: str = "SUPPORTED"  # or DEPRECATED, UNSUPPORTED, HIDDEN
    successor: str | None = None  # the type to use instead
    same_as: str | None = None  # it is only another name for that type
    open_ended: bool = False  # takes any property
    admin_only: bool = False
    keeps_data: bool = False  # if it vanishes, it is not made again empty without being asked
    settles_when_adopted: bool = False  # what it keeps in the store does not come with it
    lands_slowly: bool = False  # its create call takes seconds, and a second one would do harm
    takes_signals: bool = False
    passes_files_on: bool = False  # so a change to the stack's files or environment updates it
    snapshots_on_delete: bool = False  # takes `deletion_policy: Snapshot`
    name_limit: int = 255  # for the generated name
    quota: str | None = None  # the one of which each object takes a unit, as "SERVICE/NAME"
    carries_traffic: bool = False  # so deleting or replacing it interrupts the network
    interrupted_by: Collection[str] = ()  # properties whose change in place does that too

    @property
    def record_type(self) -> str:
        """The `type` of its objects' records."""
        return self.same_as or self.name

    # ---------------------------------------------------------------- the template

    def check(self, properties: Json) -> Iterable[str | Problem]:
        """Faults that the schema cannot express. A Problem's path starts at the properties."""
        return ()

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterable[str | Problem]:
        """Faults that only its stack can tell, or the cloud if that may be asked."""
        return ()

    def normalize(self, properties: Json) -> Json:
        """The one spelling of these properties, so that another spelling is no change."""
        return properties

    def needs(self, properties: Json) -> Iterable[str]:
        """Keys that make this resource wait for every sibling that `offers` one of them.

        Here and in `offers`, names are not looked up, and `get_resource` gives a stand-in text.
        """
        return ()

    def offers(self, properties: Json) -> Iterable[str]:
        return ()

    def calls_back(self, properties: Json) -> bool:
        """Whether a guest or an alarm must be able to reach Stoker."""
        return False

    def caution(self) -> str | None:
        """A warning for whoever uses the type."""
        if self.support not in ("DEPRECATED", "HIDDEN"):
            return None
        return f"{self.name} is deprecated." + (f" Use {self.successor}." if self.successor else "")

    def dead_end(self, name: str, path: Sequence[Any]) -> str | None:
        """Why this path into an attribute can find nothing, if its type already tells that."""
        value_type = self.attributes[name].type if name in self.attributes else "any"
        if value_type == "list" and isinstance(path[0], str):
            return f'"{name}" is a list, so the key "{path[0]}" finds nothing. Use a number.'
        if value_type in ("string", "integer", "number", "boolean") and isinstance(path[0], str):
            return f'"{name}" is a {value_type}, so the key "{path[0]}" finds nothing.'
        return None

    def has_attribute(self, name: str) -> bool:
        return name in self.attributes or name == "show"

    # ---------------------------------------------------------------- the plan

    def parts(self, properties: Json, existing: Mapping[str, Object]) -> Mapping[str, Part]:
        """By a name that stays the same for as long as the part should be kept."""
        return {}

    def adopted_parts(self, properties: Json, seen: Json) -> Mapping[str, str]:
        """The physical ids of the parts that an object already has when it is taken over."""
        return {}

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        """Those of the changed properties that cannot change in place."""
        schema = self.properties
        return [name for name in changed if name in schema and not schema[name].update]

    def outgrown(self, context: Context, wanted: Json) -> Mapping[str, Any]:
        """Values outside its properties that cannot change in place but would, by their names."""
        return {}

    def only_recorded(self, recorded: Object, wanted: Json) -> Collection[str]:
        """Properties whose change in place would need no write to the cloud."""
        return ()

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        """What this change in place does to a running system."""
        switched_off = (
            "admin_state_up" in changed and wanted.get("admin_state_up", True) is not True
        )
        felt = any(name in changed for name in self.interrupted_by)
        return (Disruption.NETWORK,) if felt or (switched_off and self.carries_traffic) else ()

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        """What its replacement does to a running system or, with nothing wanted, its deletion."""
        if self.keeps_data:
            return (Disruption.DATA_LOSS,)
        return (Disruption.NETWORK,) if self.carries_traffic else ()

    def takes_along(self, recorded: Object, wanted: Json | None) -> Collection[str]:
        """The physical ids of other objects that the cloud deletes in such a `loss`."""
        return ()

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        """The quota that one such object takes, without its parts. It may read the cloud."""
        return {self.quota: 1} if self.quota else {}

    def always_replaced(self, properties: Json) -> bool:
        """Whether each of the user's updates replaces it."""
        return False

    def fault(self, seen: Json) -> str | None:
        """Why the observed object is past use, if it is: in ERROR, or being deleted."""
        return None

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        """Properties whose attachments `recorded.seen` lacks. Any update applies them again."""
        return ()

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        """Properties that were changed by hand, with their values in `recorded.seen`."""
        return {}

    def wants(self, properties: Json) -> Collection[str]:
        """What it must have to itself, such as "port/ID". Any holder lets go first."""
        return ()

    def holds(self, recorded: Object) -> Collection[str]:
        """What it has to itself, or may have after a half-applied update."""
        versions = (recorded.properties, *recorded.attempts)
        return {holding for version in versions for holding in self.wants(version)}

    def host(self, properties: Json) -> str | None:
        """The physical id of an object that must still be whole when this one is deleted."""
        return None

    # ---------------------------------------------------------------- observing

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        """The same for all records of one thing, whichever type made them."""
        return self.record_type, recorded.physical_id

    def known_as(self, recorded: Object) -> Collection[str | None]:
        """The physical ids that records of that thing can have."""
        return (recorded.physical_id,)

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        """None only if the service itself says that there is no such thing. Otherwise raise."""
        return recorded.seen

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        """Observations by physical id, in few calls. Those left out are then read singly."""
        return {}

    def find(self, context: Context) -> Sequence[str]:
        """The physical ids of whatever a create of this object made, had its reply been lost."""
        return ()

    # ---------------------------------------------------------------- verbs

    def queue(self, context: Context) -> str | None:
        """Names something that takes one change at a time. It calls no cloud.

        A tree's creates, updates and deletes in one queue run in the order of their arrival.
        """
        return None

    def before_create(self, context: Context) -> Json:
        """Private data that is on disk before the create is sent. It may read the cloud."""
        return {}

    def create(self, context: Context) -> Created:
        """At most one cloud write, which carries the object's marker or its generated name."""
        return Created(context.object.id)

    def settle(self, context: Context) -> Steps:
        """The rest of a create: waiting, tags, attachments.

        It may return AS_SEEN if `context.seen` shows the finished object, which saves a last look.
        """
        return nothing()

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        """Bring the changed properties to their wanted values, from whatever is observed.

        `context.object.properties` and `.attempts` are what may have been applied before.
        """
        return nothing()

    def delete(self, context: Context) -> Steps:
        """The engine then waits until the object is observed to be gone."""
        return nothing()

    def release(self, context: Context, holding: str) -> Steps | None:
        """Let go of a holding, and confirm it. None means that only deletion lets go."""
        return None

    def regain(self, context: Context, holding: str) -> Steps:
        """Take back what `release` gave up."""
        return nothing()

    def lingering(self, recorded: Object, wanted: Json) -> Collection[str]:
        """The holdings that an update would leave it with unasked, as a port keeps its address."""
        return ()

    def exchange(self, context: Context, holding: str) -> Steps:
        """Give up one of those for another that the cloud picks. It may be run again."""
        return nothing()

    def suspend(self, context: Context) -> Steps:
        return nothing()

    def resume(self, context: Context) -> Steps:
        return nothing()

    def audit(self, context: Context) -> Steps:
        """What a stack's check must do besides observing the object."""
        return nothing()

    def snapshot(self, context: Context) -> Steps:
        """Returns the data that `restored` and `delete_snapshot` need, if any."""
        return nothing()

    def delete_snapshot(self, cloud: Cloud, data: Json) -> None:
        return None

    def restored(self, properties: Json, data: Json) -> Json:
        """The properties of an object that is made from a snapshot."""
        return properties

    def exported(self, context: Context) -> Json:
        """Its `resource_data`, in the form that Heat's abandon gives."""
        return dict(context.data)

    def adopted(self, context: Context, resource_data: Json) -> Json:
        """The private data of an object that is taken over: the inverse of `exported`."""
        return resource_data

    # ---------------------------------------------------------------- signals

    def check_signal(self, context: Context, body: Any) -> None:
        """Raise Failure if the body is malformed. It is then refused, and not stored."""

    def signal(self, context: Context, signal: Signal) -> Receipt:
        """Say what a signal changes. It runs on the loop's thread, and calls no cloud."""
        raise Failure(f"{self.name} takes no signals")

    def tend(self, context: Context) -> Steps:
        """Do the work that a signal left, outside any operation of the stack."""
        return nothing()

    # ---------------------------------------------------------------- reading

    def secrets(self, recorded: Object) -> Iterable[str]:
        """What it has generated that must be masked wherever it turns up."""
        made = (recorded.data.get(key) for key, it in self.attributes.items() if it.secret)
        return [value for value in made if isinstance(value, str)]

    def lets_read(self, context: Context, resource: str) -> bool:
        """Whether whoever holds its credential may read that other resource of its stack."""
        return False

    def chosen_password(self, recorded: Object) -> str | None:
        """One that the template gave, which logs in as the object as its derived one does."""
        return None

    def shown_metadata(self, context: Context) -> Json:
        """The resource's metadata as a poll gives it. It evaluates nothing, and calls no cloud."""
        return context.resource.metadata

    def mirrors_metadata(self, properties: Json) -> bool:
        """Whether it keeps a copy of its metadata, so that a change to that needs `update`."""
        return False

    def polls_deployments(self, properties: Json) -> bool:
        """Whether its metadata lists the deployments that are on offer to it."""
        return False

    def reference(self, context: Context) -> Any:
        """What `get_resource` gives."""
        return context.object.physical_id or context.object.resource

    def attribute_names(self, context: Context) -> Iterable[str]:
        """Those that `get_attr` gives when it is asked for all."""
        return [name for name, declared in self.attributes.items() if not declared.hidden]

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if name not in self.attributes:  # "show"
            shown = self.observe(context.cloud, context.object) if self.service else None
            return select(shown, path)
        read = self.attributes[name].read or name
        return select(read(context) if callable(read) else context.seen.get(read), path)


class NestingType(ResourceType):
    """A type whose object is a nested stack. Every update visits it, changed or not.

    The engine deletes, suspends, checks and snapshots the nested stack itself.
    """

    registry: Mapping[str, str] = {}  # entries that it adds to its nested stack's environment

    def goal(self, context: Context, foresee: Callable[[Child], Collection[str]]) -> Child | None:
        """The nested stack as it will be when `update` is done; None if that is not known yet.

        `foresee` answers as the Foresee step does.
        """
        raise NotImplementedError

    def sample(self, context: Context) -> Child | None:
        """A nested stack that shows any fault that the real one would have."""
        return self.goal(context, lambda child: ())

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        if (child := self.goal(context, lambda child: ())) is not None:
            yield Nest(child)

    def member_attribute(self, name: str, path: Sequence[Any]) -> Any:
        """The attribute that reading this one asks of every member, if there is one."""
        return None

    def settle(self, context: Context) -> Steps:
        return self.update(context, ())
